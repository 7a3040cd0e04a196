"""Times kronika's tokenizer beside Hugging Face's and gigatoken, on the same text and threads, and checks the results.

kronika is timed as a whole process, from reading its files to writing its results as text. The peers are timed on their
fastest library calls alone: Hugging Face's with the lines already in memory and without offsets, and gigatoken's from
the file to an array. Each of gigatoken's runs has a new tokenizer, whose cache of words is as empty as kronika's.
"""

import argparse
import json
import os
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple, TypeVar

import gigatoken
from tokenizers import ByteLevelBPETokenizer, Tokenizer

Result = TypeVar("Result")
SPECIALS = ["<s>", "<pad>", "</s>", "<unk>", "<mask>"]
BATCH_LINES = 4096


class Seconds(NamedTuple):
    wall: float
    processor: float  # of all threads; other load on the machine changes it less


def now() -> Seconds:
    return Seconds(time.perf_counter(), sum(os.times()[:4]))


def best_of(repeats: int, work: Callable[[], Result]) -> tuple[Seconds, Result]:
    timings = []
    for _ in range(repeats):
        start = now()
        result = work()
        end = now()
        timings.append(Seconds(end.wall - start.wall, end.processor - start.processor))
    return min(timings), result


def report(job: str, peer: str, ours: Seconds, theirs: Seconds) -> None:
    for clock, our, their in zip(Seconds._fields, ours, theirs, strict=True):
        print(f"{job:6} {clock:9}  kronika {our:6.2f} s  {peer:10} {their:6.2f} s  {their / max(our, 0.01):5.2f}x")


def compare(arguments: argparse.Namespace, folder: Path) -> None:
    lines = arguments.text.read_text(encoding="utf-8").removesuffix("\n").split("\n")
    megabytes = arguments.text.stat().st_size / 1e6
    print(f"{megabytes:.1f} MB, vocabulary {arguments.vocab_size}, {arguments.threads} threads")

    def kronika(command: str, *flags: object, output: int = subprocess.DEVNULL) -> bytes:
        words = [arguments.program, "tokenizer", command, arguments.text, "--threads", arguments.threads, *flags]
        return subprocess.run([str(word) for word in words], stdout=output, check=True).stdout

    train_flags = ["--vocab-size", arguments.vocab_size, "-o", folder, "--overwrite"]
    ours, _ = best_of(arguments.repeats, lambda: kronika("train", *train_flags))
    trained = Tokenizer.from_file(str(folder / "tokenizer.json"))

    source = gigatoken.TextFileSource([arguments.text], separator="\n")

    if "train" in arguments.jobs:
        paragraphs = [line.strip() for line in lines if line.strip()]

        def train_peer() -> ByteLevelBPETokenizer:
            peer = ByteLevelBPETokenizer()
            peer.train_from_iterator(
                paragraphs, arguments.vocab_size, min_frequency=0, special_tokens=SPECIALS, show_progress=False
            )
            return peer

        theirs, peer = best_of(arguments.repeats, train_peer)
        report("train", "tokenizers", ours, theirs)
        if json.loads(peer.to_str())["model"]["merges"] != json.loads(trained.to_str())["model"]["merges"]:
            raise SystemExit("the merges differ")
        theirs, _ = best_of(arguments.repeats, lambda: gigatoken.train_bpe(source, arguments.vocab_size, SPECIALS))
        report("train", "gigatoken", ours, theirs)

    if "encode" in arguments.jobs:
        batches = [lines[start : start + BATCH_LINES] for start in range(0, len(lines), BATCH_LINES)]
        ours, _ = best_of(arguments.repeats, lambda: kronika("encode", "--tokenizer", folder))
        theirs, encoded = best_of(
            arguments.repeats, lambda: [trained.encode_batch_fast(batch, add_special_tokens=False) for batch in batches]
        )
        report("encode", "tokenizers", ours, theirs)
        expected = [" ".join(map(str, encoding.ids)) for batch in encoded for encoding in batch]
        if kronika("encode", "--tokenizer", folder, output=subprocess.PIPE).decode().splitlines() != expected:
            raise SystemExit("the ids differ")
        fresh = [gigatoken.Tokenizer(folder / "tokenizer.json") for _ in range(arguments.repeats)]
        theirs, rows = best_of(arguments.repeats, lambda: fresh.pop().encode_files(source))
        report("encode", "gigatoken", ours, theirs)
        if [" ".join(map(str, row)) for row in rows.to_list() if row] != list(filter(None, expected)):
            raise SystemExit("gigatoken's ids differ")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("text", type=Path, help="a corpus, not compressed")
    parser.add_argument("--program", type=Path, default=Path("build/bin/kronika"))
    parser.add_argument("--vocab-size", type=int, default=52000)
    parser.add_argument("--threads", type=int, default=len(os.sched_getaffinity(0)))
    parser.add_argument("--repeats", type=int, default=3, help="each side's best time counts")
    parser.add_argument("--jobs", nargs="+", choices=["train", "encode"], default=["train", "encode"])
    arguments = parser.parse_args()
    os.environ["RAYON_NUM_THREADS"] = str(arguments.threads)
    with tempfile.TemporaryDirectory() as scratch:
        compare(arguments, Path(scratch) / "tokenizer")


if __name__ == "__main__":
    main()

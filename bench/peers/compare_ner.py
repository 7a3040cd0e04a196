#!/usr/bin/env python3
"""Times kronika's fine-tuning and tagging beside the PyTorch peer, in words a second on the same sentences.

Neither side's figure includes loading the model. kronika's includes reading, tokenizing and decoding, and the peer's
does not.
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from compare import HERE, find_kronika, precisions


def run(*command: object) -> str:
    return subprocess.run([str(word) for word in command], stdout=subprocess.PIPE, text=True, check=True).stdout


def seconds(*command: object) -> float:
    start = time.perf_counter()
    run(*command)
    return time.perf_counter() - start


def kronika_rates(args: argparse.Namespace, folder: Path) -> dict[str, float]:
    blocks = args.conll.read_text(encoding="utf-8").strip().split("\n\n")[: args.sentences]
    words = sum(len(block.splitlines()) for block in blocks)
    (folder / "all.conll").write_text("\n\n".join(blocks) + "\n\n", encoding="utf-8")
    (folder / "word.txt").write_text("a", encoding="utf-8")
    device = ["--device", args.device]

    training = ["--train", folder / "all.conll", "--epochs", 1, "--ranks", 1]
    run(args.kronika, "finetune", "--model", args.model, *training, *device, "-o", folder / "run")
    ends = [json.loads(line)["time"] for line in (folder / "run/metrics.jsonl").read_text().splitlines()]
    epoch_seconds = (ends[-1] - ends[0]) * len(ends) / (len(ends) - 1)

    tag = [args.kronika, "tag", "--model", folder / "run/model", *device]
    loading_seconds = min(seconds(*tag, folder / "word.txt") for _ in range(2))
    return {"finetune": words / epoch_seconds, "tag": words / (seconds(*tag, folder / "all.conll") - loading_seconds)}


def peer_rate(args: argparse.Namespace, task: str) -> float:
    command = [sys.executable, HERE / "pytorch_ner.py", task, args.model, args.conll, "--peers", "tuned"]
    command += ["--device", args.device, "--sentences", args.sentences, "--precision"]
    return max(float(json.loads(run(*command, each))["words_per_second"]) for each in precisions("tuned", args.device))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("model", help="a model folder or hub name")
    parser.add_argument("conll", type=Path)
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cpu")
    parser.add_argument("--sentences", type=int, default=512, help="at least 32")
    parser.add_argument("--kronika", default=find_kronika(), metavar="PROGRAM")
    args = parser.parse_args()

    with tempfile.TemporaryDirectory() as folder:
        ours = kronika_rates(args, Path(folder))
    print(f"{'words a second':<16}{'kronika':>10}{'tuned':>10}{'ratio':>10}")
    for task, rate in ours.items():
        peer = peer_rate(args, task)
        print(f"{task:<16}{rate:>10,.0f}{peer:>10,.0f}{rate / peer:>9.2f}x", flush=True)


if __name__ == "__main__":
    main()

#!/usr/bin/env python3
"""Times kronika's fine-tuning and tagging beside PyTorch and ONNX Runtime, in words a second on the same sentences.

No figure includes loading the model. kronika's include reading, tokenizing and decoding, and the peers' do not.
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


def finetune(args: argparse.Namespace, corpus: Path) -> float:
    """Returns the seconds of the epoch, and leaves the model beside the corpus."""
    training = ["--train", corpus, "--epochs", 1, "--ranks", 1, "--device", args.device]
    run(args.kronika, "finetune", "--model", args.model, *training, "-o", corpus.parent / "run")
    lines = (corpus.parent / "run/metrics.jsonl").read_text().splitlines()
    ends: list[float] = [json.loads(line)["time"] for line in lines]
    return (ends[-1] - ends[0]) * len(ends) / (len(ends) - 1)


def tagging_seconds(args: argparse.Namespace, corpus: Path, precision: str) -> float:
    word = corpus.with_name("word.txt")
    word.write_text("a", encoding="utf-8")
    model = corpus.parent / "run/model"
    tag = [args.kronika, "tag", "--model", model, "--device", args.device, "--precision", precision]
    loading = min(seconds(*tag, word) for _ in range(2))
    return seconds(*tag, corpus) - loading


def peer_rates(args: argparse.Namespace, script: str, *words: object) -> dict[str, float]:
    lines = run(sys.executable, HERE / script, *words, "--sentences", args.sentences).splitlines()
    return {result["precision"]: result["words_per_second"] for result in map(json.loads, lines)}


def tuned_rate(args: argparse.Namespace, task: str) -> float:
    """In its better precision."""
    words = [task, args.model, args.conll, "--peers", "tuned", "--device", args.device, "--precision"]
    return max(peer_rates(args, "pytorch_ner.py", *words, each)[each] for each in precisions("tuned", args.device))


def report(work: str, ours: float, *peers: float | None) -> None:
    cells = [f"{peer:,.0f} ({ours / peer:.2f}x)" if peer else "-" for peer in peers]
    print(f"{work:<16}{ours:>10,.0f}" + "".join(f"{cell:>20}" for cell in cells), flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("model", help="a model folder or hub name")
    parser.add_argument("conll", type=Path)
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cpu")
    parser.add_argument("--sentences", type=int, default=512, help="at least 32")
    parser.add_argument("--kronika", default=find_kronika(), metavar="PROGRAM")
    args = parser.parse_args()
    on_cpu = args.device == "cpu"

    blocks = args.conll.read_text(encoding="utf-8").strip().split("\n\n")[: args.sentences]
    words = sum(len(block.splitlines()) for block in blocks)
    print(f"{'words a second':<16}{'kronika':>10}{'tuned':>20}{'ONNX Runtime':>20}", flush=True)
    with tempfile.TemporaryDirectory() as folder:
        corpus = Path(folder) / "all.conll"
        corpus.write_text("\n\n".join(blocks) + "\n\n", encoding="utf-8")
        report("finetune", words / finetune(args, corpus), tuned_rate(args, "finetune"), None)
        tuned = tuned_rate(args, "tag")
        onnx = peer_rates(args, "onnx_ner.py", args.model, args.conll) if on_cpu else {}
        for precision in ["fp32", "bf16", "int8"] if on_cpu else ["bf16"]:
            report(f"tag, {precision}", words / tagging_seconds(args, corpus, precision), tuned, onnx.get(precision))


if __name__ == "__main__":
    main()

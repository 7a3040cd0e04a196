#!/usr/bin/env python3
"""Times kronika's training step beside the PyTorch peers, and prints one table.

Every side runs in a process of its own, on the same threads, length, dropout and global batch,
and counts with its best micro-batch size and precision.
"""

import argparse
import json
import os
import re
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

HERE = Path(__file__).resolve().parent
SIDES = ["kronika", "tuned", "stock"]


@dataclass(frozen=True)
class Timing:
    tokens_per_second: int
    precision: str
    micro_batch_size: int


def find_kronika() -> str:
    packed = HERE.parents[1] / "bin/kronika"
    return os.environ.get("KRONIKA") or str(packed if packed.exists() else HERE.parents[1] / "build/bin/kronika")


def granted_cores() -> int:
    grants = [os.environ.get(name, "") for name in ("PBS_NCPUS", "SLURM_CPUS_PER_TASK")]
    return min([len(os.sched_getaffinity(0))] + [int(grant) for grant in grants if grant.isdigit()])


def precisions(side: str, device: str) -> list[str]:
    if device == "cuda":
        return ["bf16"]
    has_bf16 = re.search(r"\b(avx512_|amx_)?bf16\b", Path("/proc/cpuinfo").read_text())
    return ["bf16", "fp32"] if has_bf16 or side == "kronika" else ["fp32"]


def commands(side: str, case: str, args: argparse.Namespace) -> list[list[str]]:
    """Without the options that all sides share."""
    sizes = [str(size) for size in args.micro_batch_sizes]
    if side != "kronika":
        return [[sys.executable, str(HERE / "pytorch_mlm.py"), case, "--peers", side, "--micro-batch-sizes", *sizes]]
    preset, vocabulary = case.split(":")
    command = [args.kronika, "bench", "pretrain", "--json", "--preset", preset, "--vocab-size", vocabulary]
    return [[*command, "--ranks", "1", "--micro-batch-size", size] for size in sizes]


def best_timing(side: str, case: str, args: argparse.Namespace) -> Timing | None:
    shared = ["--device", args.device, "--threads", str(args.threads), "--batch-size", str(args.batch_size)]
    timings = []
    for precision in precisions(side, args.device):
        for command in commands(side, case, args):
            run = subprocess.run([*command, *shared, "--precision", precision], stdout=subprocess.PIPE, check=False)
            figures = json.loads(run.stdout.splitlines()[-1]) if run.returncode == 0 else {}
            if figures.get("tokens_per_second"):
                timings.append(Timing(figures["tokens_per_second"], precision, figures["micro_batch_size"]))
    return max(timings, key=lambda timing: timing.tokens_per_second, default=None)


def row(case: str, timings: dict[str, Timing | None]) -> str:
    cells = [
        f"{timing.tokens_per_second:,} ({timing.precision}, {timing.micro_batch_size})" if timing else "failed"
        for timing in timings.values()
    ]
    ours, *peers = (timing.tokens_per_second if timing else 0 for timing in timings.values())
    ratio = f"{ours / max(peers):.2f}x" if ours and all(peers) else "-"
    return line(case, cells, ratio)


def line(first: str, cells: list[str], last: str) -> str:
    return f"{first:<13}" + "".join(f"{cell:>25}" for cell in cells) + f"{last:>15}"


def parse_case(text: str) -> str:
    if not re.fullmatch(r"[a-z]+:\d+", text):
        raise argparse.ArgumentTypeError(f'"{text}" is not a preset and a vocabulary size, such as big:52000')
    return text


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument(
        "cases", nargs="*", type=parse_case, default=["tiny:12000", "mini:52000", "big:52000"], metavar="PRESET:VOCAB"
    )
    parser.add_argument("--peers", nargs="+", choices=SIDES[1:], default=SIDES[1:])
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cpu")
    parser.add_argument("--threads", type=int, default=granted_cores())
    parser.add_argument("--batch-size", type=int, help="global batch (default: 8 on the CPU, 512 on a GPU)")
    parser.add_argument(
        "--micro-batch-sizes", type=int, nargs="+", help="default: 1 2 4 on the CPU, 64 128 256 on a GPU"
    )
    parser.add_argument("--kronika", default=find_kronika(), metavar="PROGRAM")
    args = parser.parse_args()
    on_gpu = args.device == "cuda"
    args.batch_size = args.batch_size or (512 if on_gpu else 8)
    sizes = args.micro_batch_sizes or ([64, 128, 256] if on_gpu else [1, 2, 4])
    args.micro_batch_sizes = [size for size in sizes if size > 0 and args.batch_size % size == 0]
    if not args.micro_batch_sizes:
        parser.error("no micro-batch size divides the batch size")
    if not Path(args.kronika).is_file():
        parser.error(f"{args.kronika} is missing; run `make`, or name the program with --kronika")
    return args


def main() -> int:
    args = parse_arguments()
    sides = ["kronika", *args.peers]
    print(f"Tokens a second (precision, micro-batch): {args.device}, {args.threads} threads, batch {args.batch_size}")
    print(line("case", sides, "to best peer"), flush=True)
    complete = True
    for case in args.cases:
        timings = {side: best_timing(side, case, args) for side in sides}
        complete &= all(timings.values())
        print(row(case, timings), flush=True)
    return 0 if complete else 1


if __name__ == "__main__":
    sys.exit(main())

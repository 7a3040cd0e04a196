#!/usr/bin/env python3
"""Times kronika's training step beside the PyTorch peers, and prints one table.

Every side runs in a process of its own, on the same threads, length, dropout and global batch,
and counts with its best micro-batch size and precision.
"""

import argparse
import json
import os
import re
import statistics
import subprocess
import sys
from dataclasses import asdict, dataclass
from pathlib import Path

HERE = Path(__file__).resolve().parent
SIDES = ["kronika", "tuned", "stock"]
HEADLINE = [f"{name}:{size}" for name in ("tiny", "mini", "medium", "small", "big") for size in (12000, 26000, 52000)]


@dataclass(frozen=True)
class Timing:
    tokens_per_second: int
    precision: str
    micro_batch_size: int
    peak_megabytes: int  # resident, of the whole process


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


def command_for(side: str, case: str, size: int, precision: str, args: argparse.Namespace) -> list[str]:
    preset, vocabulary = case.split(":")
    words: list[object]
    if side == "kronika":
        words = [args.kronika, "bench", "pretrain", "--json", "--preset", preset, "--vocab-size", vocabulary]
        words += ["--ranks", 1, "--micro-batch-size", size, "--warmup-steps", args.warmup_steps]
    else:
        words = [sys.executable, HERE / "pytorch_mlm.py", case, "--peers", side]
        words += ["--micro-batch-sizes", size, "--warmup", args.warmup_steps]
    words += ["--device", args.device, "--threads", args.threads, "--precision", precision]
    words += ["--batch-size", args.batch_size, "--length", args.length, "--steps", args.steps]
    return [str(word) for word in words]


def measure(side: str, case: str, size: int, precision: str, args: argparse.Namespace) -> Timing | None:
    with subprocess.Popen(command_for(side, case, size, precision, args), stdout=subprocess.PIPE) as process:
        output = process.stdout.read() if process.stdout else b""
        _, status, usage = os.wait4(process.pid, 0)
    rate = json.loads(output.splitlines()[-1])["tokens_per_second"] if status == 0 else None
    if not rate:
        return None
    timing = Timing(rate, precision, size, usage.ru_maxrss * 1024 // 10**6)
    if args.results:
        with args.results.open("a") as results:
            print(json.dumps({"case": case, "side": side, **asdict(timing)}), file=results)
    return timing


def best_timing(side: str, case: str, args: argparse.Namespace) -> Timing | None:
    choices = [args.precision] if args.precision and side == "kronika" else precisions(side, args.device)
    timings = [measure(side, case, size, precision, args) for precision in choices for size in args.micro_batch_sizes]
    return max(filter(None, timings), key=lambda timing: timing.tokens_per_second, default=None)


def cell(timing: Timing | None, args: argparse.Namespace) -> str:
    if not timing:
        return "failed"
    memory = f", {timing.peak_megabytes:,} MB" if args.device == "cpu" else ""
    return f"{timing.tokens_per_second:,} ({timing.precision}, {timing.micro_batch_size}{memory})"


def line(first: str, cells: list[str], last: str) -> str:
    return f"{first:<13}" + "".join(f"{each:>29}" for each in cells) + f"{last:>15}"


def parse_case(text: str) -> str:
    if not re.fullmatch(r"[a-z]+:\d+", text):
        raise argparse.ArgumentTypeError(f'"{text}" is not a preset and a vocabulary size, such as big:52000')
    return text


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument(
        "cases", nargs="*", type=parse_case, default=["tiny:12000", "mini:52000", "big:52000"], metavar="PRESET:VOCAB"
    )
    parser.add_argument("--all", action="store_true", help="the five presets at 12k, 26k and 52k")
    parser.add_argument("--peers", nargs="+", choices=SIDES[1:], default=SIDES[1:])
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cpu")
    parser.add_argument("--threads", type=int, default=granted_cores())
    parser.add_argument("--batch-size", type=int, help="global batch (default: 8 on the CPU, 512 on a GPU)")
    parser.add_argument(
        "--micro-batch-sizes", type=int, nargs="+", help="default: 1 2 4 on the CPU, 64 128 256 on a GPU"
    )
    parser.add_argument("--precision", choices=["bf16", "fp32"], help="kronika's (default: the better one)")
    parser.add_argument("--length", type=int, default=512)
    parser.add_argument("--warmup-steps", type=int, default=2)
    parser.add_argument("--steps", type=int, default=3, help="timed ones, whose median counts")
    parser.add_argument("--results", type=Path, metavar="FILE", help="add every timing to it as a line of JSON")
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
    details = "precision, micro-batch, peak memory" if args.device == "cpu" else "precision, micro-batch"
    print(f"Tokens a second ({details}): {args.device}, {args.threads} threads, batch {args.batch_size}")
    print(line("case", sides, "to best peer"), flush=True)
    cases = HEADLINE if args.all else args.cases
    ratios = []
    for case in cases:
        timings = [best_timing(side, case, args) for side in sides]
        ours, *peers = (timing.tokens_per_second if timing else 0 for timing in timings)
        if all(timings):
            ratios.append(ours / max(peers))
        ratio = f"{ratios[-1]:.2f}x" if all(timings) else "-"
        print(line(case, [cell(timing, args) for timing in timings], ratio), flush=True)
    if len(ratios) < len(cases):
        return 1
    print(f"Geometric mean: {statistics.geometric_mean(ratios):.2f}x")
    return 0


if __name__ == "__main__":
    sys.exit(main())

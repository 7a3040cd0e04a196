#!/usr/bin/env python3
"""Runs clang-tidy on everything that a build compiles as C++, which takes in the simulator's build of the kernels."""

import argparse
import json
import re
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]


def host_commands(build: Path) -> dict[str, dict[str, str]]:
    """One entry of the compilation database for each source file."""
    entries = json.loads((build / "compile_commands.json").read_text())
    return {
        entry["file"]: entry
        for entry in entries
        if not re.search(r"\bnvcc ", entry["command"]) and Path(entry["file"]).stat().st_size > 0
    }


def tidy(entry: dict[str, str], database: str) -> bool:
    compiler = Path(entry["command"].split()[0])
    # A unity build includes its sources, so the filter must let them through like headers.
    command = [
        "clang-tidy",
        "--quiet",
        f"-p={database}",
        f"--config-file={ROOT / '.clang-tidy'}",
        f"--header-filter=^{re.escape(str(ROOT))}/[a-z]",
        "--extra-arg=-Wno-unknown-warning-option",
        f"--extra-arg=-idirafter{compiler.parents[1] / 'include'}",  # conda's GCC looks there unasked
        entry["file"],
    ]
    result = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, check=False)
    if result.returncode != 0:
        print(result.stdout, flush=True)
    return result.returncode == 0


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="a configured build folder")
    parser.add_argument("--only", default="", metavar="REGEX", help="check only the paths that match")
    parser.add_argument("--jobs", type=int, default=1)
    args = parser.parse_args()

    commands = host_commands(args.build)
    files = [file for file in commands if re.search(args.only, file)]
    files.sort(key=lambda file: "/Unity/" not in file)  # the slowest first
    with tempfile.TemporaryDirectory() as database, ThreadPoolExecutor(args.jobs) as pool:
        Path(database, "compile_commands.json").write_text(json.dumps(list(commands.values())))
        passed = sum(pool.map(lambda file: tidy(commands[file], database), files))
    print(f"{passed} of {len(files)} translation units are clean")
    return 0 if files and passed == len(files) else 1


if __name__ == "__main__":
    sys.exit(main())

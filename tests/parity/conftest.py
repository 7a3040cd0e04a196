import os
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]


@pytest.fixture(scope="session")
def kronika():
    """Runs the program with the given arguments and returns its standard output. A failure fails the test."""
    program = os.environ.get("KRONIKA", ROOT / "build/bin/kronika")

    def run(*arguments):
        result = subprocess.run([program, *map(str, arguments)], capture_output=True, encoding="utf-8", check=False)
        assert result.returncode == 0, result.stderr
        return result.stdout

    return run


@pytest.fixture(scope="session")
def demo_text():
    return ROOT / "examples/demo/chronicle.txt"


@pytest.fixture(scope="session")
def novels():
    """The folder of the Czech novels of ELTeC, which are not a part of the repository."""
    folder = ROOT.parent / "shared/data/eltec-cze"
    if not folder.exists():
        pytest.skip("the novels are not here")
    return folder

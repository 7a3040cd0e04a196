import itertools
import os
import re
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[1]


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


@pytest.fixture(scope="session")
def nested_model(kronika, tmp_path_factory):
    """A very small model that has learnt a few nested names by heart."""
    folder = tmp_path_factory.mktemp("nested")
    people = ["<P<pf Jan> <ps Novák>>", "<P<pf Marie> <ps Tichá>>", "<P<pf Jan> <ps Tichá>>"]
    places = ["<gu Praze>", "<gu Brně>"]
    lines = []
    for person, place, verb in itertools.product(people, places, ["žije", "je", "byl"]):
        lines += [f"{person} {verb} v {place} .", f"V {place} {verb} {person} .", f"Dnes {verb} {person} doma ."]
    (folder / "train.txt").write_text("\n".join(lines) + "\n")
    (folder / "text.txt").write_text(re.sub(r"<\w+ ?|>", "", "\n\n".join(lines * 5)))
    cpu = ["--device", "cpu", "--threads", 1]
    kronika("tokenizer", "train", folder / "text.txt", "--vocab-size", 400, "-o", folder / "tok")
    kronika("prepare", folder / "text.txt", "--tokenizer", folder / "tok", "--length", 32, "-o", folder / "data")
    size = ["--layers", 1, "--hidden-size", 64, "--batch-size", 8]
    kronika("pretrain", "--data", folder / "data", *size, "--steps", 2, *cpu, "-o", folder / "base")
    recipe = ["--epochs", 40, "--batch-size", 6, "--learning-rate", 3e-3]
    kronika(
        "finetune",
        "--model",
        folder / "base/model",
        "--train",
        folder / "train.txt",
        *recipe,
        *cpu,
        "-o",
        folder / "czech-names",
    )
    return folder / "czech-names/model"

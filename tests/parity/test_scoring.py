"""`kronika score` against seqeval, in both its modes, and nervaluate."""

import json
import random
from pathlib import Path

import pytest
from nervaluate import Evaluator
from seqeval.metrics import classification_report
from seqeval.metrics.sequence_labeling import get_entities
from seqeval.scheme import BILOU, IOB2, IOBES

DATA = Path(__file__).resolve().parents[3] / "shared/data"
SCHEMES = {"BI": IOB2, "BIES": IOBES, "BILU": BILOU}


def random_tags(generator, prefixes, types, length):
    return [
        "O" if generator.random() < 0.3 else f"{generator.choice(prefixes)}-{generator.choice(types)}"
        for _ in range(length)
    ]


def disturbed(generator, sentences, prefixes, types, share):
    return [
        [random_tags(generator, prefixes, types, 1)[0] if generator.random() < share else tag for tag in sentence]
        for sentence in sentences
    ]


def scored(kronika, folder, gold, predicted, *options):
    for name, sentences in (("gold", gold), ("predicted", predicted)):
        text = "".join("".join(f"w{'x' * (i % 7)}\t{tag}\n" for i, tag in enumerate(tags)) + "\n" for tags in sentences)
        (folder / name).write_text(text, encoding="utf-8")
    return json.loads(kronika("score", folder / "gold", folder / "predicted", "--json", "--bootstrap", 0, *options))


def measures(entry):
    return pytest.approx([entry["precision"], entry["recall"], entry["f1"]], abs=1e-12)


def check_seqeval(ours, gold, predicted, **mode):
    report = classification_report(gold, predicted, output_dict=True, zero_division=0, **mode)
    del report["weighted avg"]
    entries = {**ours["types"], "micro avg": ours, "macro avg": {**ours["macro"], "gold": ours["gold"]}}
    assert entries.keys() == report.keys()
    for name, theirs in report.items():
        assert [theirs["precision"], theirs["recall"], theirs["f1-score"]] == measures(entries[name]), name
        assert theirs["support"] == entries[name]["gold"], name


def check_nervaluate(ours, gold, predicted):
    def spans(sentences):
        return [[{"label": label, "start": s, "end": e} for label, s, e in get_entities(tags)] for tags in sentences]

    results = Evaluator(spans(gold), spans(predicted), tags=list(ours["types"]), loader="dict").evaluate()["overall"]
    for kind, matches in ours["matches"].items():
        theirs = results["ent_type" if kind == "type" else kind]
        for count in ("correct", "incorrect", "partial", "missed", "spurious"):
            assert matches[count] == getattr(theirs, count), (kind, count)
        assert [theirs.precision, theirs.recall, theirs.f1] == measures(matches), kind


def check_all(kronika, folder, gold, predicted, prefixes):
    strict = scored(kronika, folder, gold, predicted, "--strict")
    check_seqeval(strict, gold, predicted, mode="strict", scheme=SCHEMES[prefixes])
    ours = scored(kronika, folder, gold, predicted)
    assert strict["left_out"]["gold"] == ours["gold"] - strict["gold"]

    # seqeval's default mode knows E and S, but not their other names L and U.
    def renamed(sentences):
        return [[{"L": "E", "U": "S"}.get(tag[0], tag[0]) + tag[1:] for tag in tags] for tags in sentences]

    check_seqeval(ours, renamed(gold), renamed(predicted))
    check_nervaluate(ours, renamed(gold), renamed(predicted))


@pytest.mark.parametrize("prefixes", SCHEMES)
@pytest.mark.parametrize("seed", range(3))
def test_random_tags(kronika, tmp_path, prefixes, seed):
    generator = random.Random(seed)
    types = ["PER", "LOC-ORG", "x"][: seed + 1]
    weighted = prefixes + "II"
    gold = [random_tags(generator, weighted, types, generator.randint(1, 20)) for _ in range(300)]
    check_all(kronika, tmp_path, gold, disturbed(generator, gold, weighted, types, 0.3), prefixes)


@pytest.mark.parametrize(
    ("corpus", "column"),
    [
        ("poner/poner_test.conll", 1),
        ("chnec1.0/CHNEC_v0.1_test.conll", 3),
        ("cnec2.0-konkol/etest.conll", -1),
        ("germeval2014/NER-de-dev.tsv", 2),
    ],
)
def test_real_corpora(kronika, tmp_path, corpus, column):
    if not DATA.exists():
        pytest.skip("the public corpora are not here")
    blocks = (DATA / corpus).read_text(encoding="utf-8").strip().split("\n\n")
    gold = [[line.split()[column] for line in block.split("\n") if line and line[0] != "#"] for block in blocks]
    types = sorted({tag[2:] for tags in gold for tag in tags if tag != "O"})
    check_all(kronika, tmp_path, gold, disturbed(random.Random(0), gold, "BI", types, 0.05), "BI")

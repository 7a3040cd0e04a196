import json
from pathlib import Path

import pytest
import torch
import transformers

ROOT = Path(__file__).resolve().parents[2]

TEXT = "Starosta Josef Novák jel do Prahy za Marií"


def word_probabilities(folder, words):
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    model, report = transformers.AutoModelForTokenClassification.from_pretrained(folder, output_loading_info=True)
    assert not report["missing_keys"]
    inputs = tokenizer(words, is_split_into_words=True, return_tensors="pt")
    firsts = [inputs.word_to_tokens(index).start for index in range(len(words))]
    with torch.no_grad():
        return model(**inputs).logits[0, firsts].softmax(-1), model.config


def tag(kronika, folder, text, tmp_path):
    (tmp_path / "page.txt").write_text(text, encoding="utf-8")
    flags = ["--device", "cpu", "--precision", "fp32", "--format", "jsonl"]
    return json.loads(kronika("tag", "--model", folder, tmp_path / "page.txt", *flags))["entities"]


def expect_the_same_scores(entities, folder, text):
    """An entity's score is the mean probability of its words' tags."""
    probabilities, config = word_probabilities(folder, text.split())
    assert entities
    for entity in entities:
        first, count = len(text[: entity["start"]].split()), len(entity["text"].split())
        tags = [config.label2id[f"{'I' if i else 'B'}-{entity['label']}"] for i in range(count)]
        assert entity["score"] == pytest.approx(
            probabilities[range(first, first + count), tags].mean().item(), abs=1e-4
        )


def test_the_export_runs_in_the_pipeline(kronika, demo_text, tmp_path):
    kronika("tokenizer", "train", demo_text, "--vocab-size", 700, "-o", tmp_path / "tok")
    kronika("prepare", demo_text, "--tokenizer", tmp_path / "tok", "--length", 32, "-o", tmp_path / "data")
    flags = ["--layers", 2, "--hidden-size", 64, "--batch-size", 8, "--steps", 20, "--device", "cpu"]
    kronika("pretrain", "--data", tmp_path / "data", *flags, "-o", tmp_path / "run")
    flags = ["--train", ROOT / "examples/demo/entities.txt", "--batch-size", 4, "--epochs", 30, "--device", "cpu"]
    kronika("finetune", "--model", tmp_path / "run/model", *flags, "-o", tmp_path / "ner")

    folder = tmp_path / "ner/model"
    ours = tag(kronika, folder, TEXT, tmp_path)
    expect_the_same_scores(ours, folder, TEXT)
    pipeline = transformers.pipeline("token-classification", str(folder), aggregation_strategy="first", device="cpu")
    theirs = {(found["entity_group"], TEXT[found["start"] : found["end"]].strip()) for found in pipeline(TEXT)}
    assert ("p", "Josef Novák") in theirs & {(entity["label"], entity["text"]) for entity in ours}


def test_a_published_model_tags_as_in_transformers(kronika, tmp_path):
    text = "Wolfgang Karadzic of the United Nations lives in New York"
    try:
        transformers.AutoConfig.from_pretrained("dslim/bert-base-NER")
    except OSError:
        pytest.skip("the hub cannot be reached")
    ours = tag(kronika, "dslim/bert-base-NER", text, tmp_path)
    assert [entity["text"] for entity in ours] == ["Wolfgang Karadzic", "United Nations", "New York"]
    expect_the_same_scores(ours, "dslim/bert-base-NER", text)

"""Model folders in each layout that is published, and the BERT recipe."""

import json
import math
import os
import shutil
from pathlib import Path

import gradients
import pytest
import torch
import transformers

PROBE = Path(os.environ.get("KRONIKA", Path(__file__).parents[2] / "build/bin/kronika")).with_name("gradient_probe")
ON_CPU = ["--device", "cpu", "--precision", "fp32", "--threads", 1]


@pytest.fixture(scope="module")
def wordpiece(kronika, demo_text, tmp_path_factory):
    folder = tmp_path_factory.mktemp("wordpiece") / "tok"
    kronika("tokenizer", "train", demo_text, "--kind", "wordpiece", "--vocab-size", 600, "-o", folder)
    return folder


def assert_same_logits(kronika, model, folder, tokenizer_folder):
    """Log-probabilities are the logits less one constant."""
    tokenizer = transformers.AutoTokenizer.from_pretrained(tokenizer_folder)
    text = f"Starosta obce {tokenizer.mask_token} Novák"
    inputs = tokenizer(text, return_tensors="pt")["input_ids"]
    with torch.no_grad():
        expected = model.eval()(inputs)[0][inputs == tokenizer.mask_token_id][0].log_softmax(0)
    ours = json.loads(kronika("fill-mask", "--model", folder, text, "--top", 500, "--json", *ON_CPU))
    actual = torch.tensor([math.log(guess["probability"]) for guess in ours])
    torch.testing.assert_close(actual, expected[[guess["id"] for guess in ours]], rtol=0, atol=1e-4)


def save_safetensors(model, folder):
    model.save_pretrained(folder)


def save_sharded_safetensors(model, folder):
    model.save_pretrained(folder, max_shard_size="200KB")
    assert (folder / "model.safetensors.index.json").exists()


def save_zip(model, folder):
    spare = {"position_ids": torch.arange(160).expand(1, -1), "mask": torch.ones(3, dtype=torch.bool)}
    torch.save(model.state_dict() | spare, folder / "pytorch_model.bin")


def save_sharded_zip(model, folder):
    state = model.state_dict()
    places = {name: f"pytorch_model-{index % 2}.bin" for index, name in enumerate(state)}
    for file in set(places.values()):
        torch.save({name: state[name] for name in state if places[name] == file}, folder / file)
    (folder / "pytorch_model.bin.index.json").write_text(json.dumps({"weight_map": places}))


def save_views_of_one_storage(model, folder):
    state = model.state_dict()
    parts = torch.cat([tensor.flatten() for tensor in state.values()]).split([t.numel() for t in state.values()])
    views = {name: part.view(state[name].shape) for name, part in zip(state, parts, strict=True)}
    torch.save(views, folder / "pytorch_model.bin")


def save_as_converted_from_tensorflow(model, folder):
    """The format before zip, with transposed storages, gamma and beta, no tied decoder and no model_type."""
    state = {
        name.replace("Norm.weight", "Norm.gamma").replace("Norm.bias", "Norm.beta"): tensor.t().contiguous().t()
        for name, tensor in model.state_dict().items()
        if "decoder" not in name
    }
    torch.save(state, folder / "pytorch_model.bin", _use_new_zipfile_serialization=False)
    config = json.loads((folder / "config.json").read_text())
    (folder / "config.json").write_text(json.dumps({key: config[key] for key in config if key != "model_type"}))


def save_only_the_decoders_twins(model, folder):
    twins = ("word_embeddings.weight", "lm_head.bias", "predictions.bias")
    torch.save({k: v for k, v in model.state_dict().items() if not k.endswith(twins)}, folder / "pytorch_model.bin")


@pytest.mark.parametrize(
    ("model_type", "save", "dtype"),
    [
        ("bert", save_safetensors, torch.float32),
        ("xlm-roberta", save_sharded_safetensors, torch.bfloat16),
        ("camembert", save_zip, torch.float32),
        ("bert", save_zip, torch.float16),
        ("roberta", save_sharded_zip, torch.bfloat16),
        ("roberta", save_views_of_one_storage, torch.float32),
        ("bert", save_as_converted_from_tensorflow, torch.float32),
        ("roberta", save_as_converted_from_tensorflow, torch.float16),
        ("roberta", save_only_the_decoders_twins, torch.float32),
    ],
)
def test_each_layout_gives_the_logits_of_transformers(kronika, wordpiece, tmp_path, model_type, save, dtype):
    model = gradients.make_model(model_type, 64, 2).to(dtype)
    model.config.pad_token_id = transformers.AutoTokenizer.from_pretrained(wordpiece).pad_token_id
    folder = shutil.copytree(wordpiece, tmp_path / "model")
    model.config.save_pretrained(folder)
    save(model, folder)
    reference = type(model)(model.config).float()
    reference.load_state_dict(model.state_dict())
    assert_same_logits(kronika, reference, folder, wordpiece)


def test_next_sentence_loss_and_gradients():
    model = gradients.make_model("bert", 64, 2, next_sentence=True)
    expected = gradients.train_reference(model, 3)
    actual = gradients.train_kronika(model, PROBE, 3, "cpu", "fp32")
    torch.testing.assert_close(actual.losses, expected.losses, rtol=0, atol=1e-4)
    assert max(gradients.relative_errors(actual.gradients, expected.gradients).values()) < 1e-4


def test_the_bert_recipe(kronika, wordpiece, demo_text, tmp_path):
    kronika("prepare", demo_text, "--tokenizer", wordpiece, "--length", 32, "-o", tmp_path / "data")

    def pretrain(name, *flags):
        recipe = ["--batch-size", 7, "--steps", 4, "--whole-word-masking", "--next-sentence", *ON_CPU]
        kronika("pretrain", "--data", tmp_path / "data", *recipe, *flags, "-o", tmp_path / name)
        return [json.loads(line) for line in (tmp_path / name / "metrics.jsonl").read_text().splitlines()]

    last = pretrain("whole", "--layers", 2, "--hidden-size", 32)[-1]
    masked_loss = last["validation_loss"] - last["validation_next_sentence_loss"]
    assert last["validation_next_sentence_loss"] == pytest.approx(math.log(2), abs=0.1)
    assert last["validation_perplexity"] == pytest.approx(math.exp(masked_loss), rel=1e-4)

    divided = pretrain("divided", "--layers", 2, "--hidden-size", 32, "--ranks", 2, "--micro-batch-size", 3)[-1]
    for key in ("loss", "gradient_norm", "validation_loss", "validation_next_sentence_loss"):
        assert divided[key] == pytest.approx(last[key], rel=1e-4)

    folder = tmp_path / "whole/model"
    assert pretrain("again", "--from", folder)[0]["validation_loss"] == pytest.approx(last["validation_loss"], rel=1e-5)
    model, report = transformers.AutoModelForPreTraining.from_pretrained(folder, output_loading_info=True)
    assert model.config.architectures == [type(model).__name__] == ["BertForPreTraining"]
    assert not any(report.values()), report
    assert_same_logits(kronika, model, folder, folder)

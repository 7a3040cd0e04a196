#!/usr/bin/env python3
"""NER tagging throughput of ONNX Runtime on the CPU, one JSON line per precision.

The graph is written directly in the fused operators that ONNX Runtime's optimizer aims for, so that no pattern can be
missed, and its fp32 logits are checked against Transformers'. int8 is its dynamic quantisation, by output channel.
Sentences are batched as for the `tuned` peer of pytorch_ner.py, and the rates leave out the same work.
"""

import argparse
import json
import tempfile
import time
from pathlib import Path
from typing import Any

import onnx
import onnxruntime
import torch
from onnx import TensorProto, helper, numpy_helper
from onnxruntime.quantization import quantize_dynamic
from pytorch_ner import LABELS, WARMUP_BATCHES, read_sentences, tagging_batches
from torch import Tensor
from transformers import AutoModelForTokenClassification, AutoTokenizer

FUSED = "com.microsoft"


class Graph:
    def __init__(self) -> None:
        self.nodes: list[onnx.NodeProto] = []
        self.weights: list[TensorProto] = []

    def name(self, value: str | Tensor) -> str:
        if isinstance(value, str):
            return value
        self.weights.append(numpy_helper.from_array(value.detach().numpy(), f"weight{len(self.weights)}"))
        return self.weights[-1].name

    def add(self, operator: str, *inputs: str | Tensor, **attributes: Any) -> str:
        output = f"value{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, list(map(self.name, inputs)), [output], output, **attributes))
        return output


def export(model: Any, path: Path) -> None:
    """The graph starts from the word embeddings, whose lookup is left to the caller."""
    graph, config = Graph(), model.config

    def add_and_norm(x: str, residual: str, block: Any) -> str:
        product, norm = graph.add("MatMul", x, block.dense.weight.T), block.LayerNorm
        inputs = [product, residual, norm.weight, norm.bias, block.dense.bias]
        return graph.add("SkipLayerNormalization", *inputs, domain=FUSED, epsilon=config.layer_norm_eps)

    x = "embedded"
    for layer in model.base_model.encoder.layer:
        parts = [getattr(layer.attention.self, name) for name in ("query", "key", "value")]
        weight, bias = torch.cat([part.weight for part in parts]).T, torch.cat([part.bias for part in parts])
        context = graph.add("Attention", x, weight, bias, "lengths", domain=FUSED, num_heads=config.num_attention_heads)
        x = add_and_norm(context, x, layer.attention.output)
        up = layer.intermediate.dense
        x = add_and_norm(
            graph.add("BiasGelu", graph.add("MatMul", x, up.weight.T), up.bias, domain=FUSED), x, layer.output
        )
    logits = graph.add("Add", graph.add("MatMul", x, model.classifier.weight.T), model.classifier.bias)

    describe = helper.make_tensor_value_info
    inputs = [
        describe("embedded", TensorProto.FLOAT, ["batch", "length", config.hidden_size]),
        describe("lengths", TensorProto.INT32, ["batch"]),
    ]
    outputs = [describe(logits, TensorProto.FLOAT, ["batch", "length", LABELS])]
    whole = helper.make_graph(graph.nodes, "tagger", inputs, outputs, graph.weights)
    versions = [helper.make_opsetid("", 17), helper.make_opsetid(FUSED, 1)]
    onnx.save(helper.make_model(whole, opset_imports=versions, ir_version=8), path)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("model", help="a model folder or hub name")
    parser.add_argument("conll", type=Path)
    parser.add_argument("--precisions", nargs="+", choices=["fp32", "int8"], default=["fp32", "int8"])
    parser.add_argument("--sentences", type=int, default=512, help="how many of the file's sentences to use")
    args = parser.parse_args()
    torch.set_grad_enabled(False)

    sentences = read_sentences(args.conll, args.sentences)
    tokenizer = AutoTokenizer.from_pretrained(args.model, add_prefix_space=True)
    model = AutoModelForTokenClassification.from_pretrained(
        args.model, num_labels=LABELS, ignore_mismatched_sizes=True, dtype=torch.float32
    ).eval()
    rows = tokenizer(sentences, is_split_into_words=True, truncation=True).input_ids
    batches = [tokenizer.pad({"input_ids": part}, return_tensors="pt") for part in tagging_batches(rows, "cpu")]
    feeds = [
        {
            "embedded": model.base_model.embeddings(batch.input_ids).numpy(),
            "lengths": batch.attention_mask.sum(1).int().numpy(),
        }
        for batch in batches
    ]
    expected = model(**batches[0]).logits
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = torch.get_num_threads()

    with tempfile.TemporaryDirectory() as folder:
        paths = {precision: Path(folder) / f"{precision}.onnx" for precision in ("fp32", "int8")}
        export(model, paths["fp32"])
        for precision in args.precisions:
            if precision == "int8":
                # The reduced range costs no time. Without it, sums saturate on processors that lack VNNI.
                extra = {"DefaultTensorType": TensorProto.FLOAT}
                quantize_dynamic(paths["fp32"], paths["int8"], per_channel=True, reduce_range=True, extra_options=extra)
            session = onnxruntime.InferenceSession(paths[precision], options, providers=["CPUExecutionProvider"])
            logits = [session.run(None, feed)[0] for feed in feeds[:WARMUP_BATCHES]]
            error = (torch.from_numpy(logits[0]) - expected)[batches[0].attention_mask.bool()].abs().max()
            if precision == "fp32" and error > 1e-2:
                raise SystemExit(f"the logits differ from Transformers' by {error}")
            start = time.perf_counter()
            for feed in feeds:
                session.run(None, feed)[0].argmax(-1)
            rate = sum(map(len, sentences)) / (time.perf_counter() - start)
            result = {"peer": "onnxruntime", "case": "tag", "precision": precision, "words_per_second": round(rate)}
            print(json.dumps(result), flush=True)


if __name__ == "__main__":
    main()

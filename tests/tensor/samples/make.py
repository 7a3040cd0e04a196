#!/usr/bin/env python3
"""Writes the files beside it: one state dict in each format, for the tests and as the fuzzer's seeds."""

from collections import OrderedDict
from pathlib import Path

import torch
from safetensors.torch import save_file

HERE = Path(__file__).parent

matrix = torch.arange(6.0).view(2, 3)
state = OrderedDict(
    matrix=matrix,
    transposed=matrix.T,
    row=matrix[1],
    half=torch.nn.Parameter(matrix.half()),
    brain=matrix.bfloat16()[:, ::2],
    positions=torch.arange(3).expand(1, -1),
    flags=matrix > 2,
)
vars(state)["_metadata"] = {"": {"version": 1}}
torch.save(state, HERE / "zip.bin")
torch.save(state, HERE / "legacy.bin", _use_new_zipfile_serialization=False)
torch.save(dict(state), HERE / "protocol4.bin", _use_new_zipfile_serialization=False, pickle_protocol=4)
save_file({name: tensor.detach().contiguous().clone() for name, tensor in state.items()}, HERE / "sample.safetensors")

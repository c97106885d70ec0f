"""Writing the fitted network as the ONNX graphs that ship."""

import shutil
from pathlib import Path
from tempfile import TemporaryDirectory

import torch
from huggingface_hub import hf_hub_download
from onnxruntime.quantization import QuantType, quantize_dynamic

from fitting.model import BASE_MODEL, NARROW, WIDE, Network
from reach_router.matching.network.pieces import WEIGHTS
from reach_router.matching.network.schemas import (
    MEMBER_MATCHES,
    SLOT_FEATURE_SIZES,
    SLOT_MATCHES,
    TOOL_MATCHES,
)
from reach_router.matching.network.words import FEATURE_SIZES

# Each input's shape. A name is an axis of any length.
_MEANINGS, _STATES, _MASK = ("rows", "words", WIDE), ("rows", "words", NARROW), ("rows", "words")
_SCHEMA = [("rows", "pieces", WIDE + NARROW), ("rows", "pieces")]
_INPUTS = {
    "encoder": [(1, "pieces")],
    "request": [(1, "pieces", WIDE), (1, "words", "pieces"), (1, "words", len(FEATURE_SIZES))],
    "schema": [(1, "pieces", WIDE)],
    "tool": [_MEANINGS, _STATES, _MASK, *_SCHEMA, ("rows", "words", TOOL_MATCHES), ("rows", 2)],
    "slot": [
        _MEANINGS, _STATES, _MASK, *_SCHEMA, ("rows", len(SLOT_FEATURE_SIZES)),
        ("rows", "words", TOOL_MATCHES + SLOT_MATCHES), ("rows", "rows"),
    ],
    "member": [_MEANINGS, _STATES, *_SCHEMA, ("rows", "words", MEMBER_MATCHES)],
}  # fmt: skip
_WHOLE_NUMBERS = {"encoder": [0], "request": [2], "tool": [4], "slot": [4, 5], "member": [3]}
_LENGTHS = {"rows": 3, "words": 9, "pieces": 11}
# The heads keep their floats: with int8, one tool's score would depend on which others are scored beside it.
_QUANTIZED = {"encoder": ["MatMul", "Gather"], "request": ["Gather"]}


def export(network: Network) -> None:
    WEIGHTS.mkdir(exist_ok=True)
    shutil.copyfile(hf_hub_download(BASE_MODEL, "vocab.txt"), WEIGHTS / "vocabulary.txt")
    for name in _INPUTS:
        with TemporaryDirectory() as scratch:
            graph = Path(scratch, "graph.onnx")
            _trace(getattr(network, name).eval(), name, graph)
            if name in _QUANTIZED:
                options = {"MatMulConstBOnly": True}
                # Without VNNI, a processor overflows on full-range int8 weights.
                quantize_dynamic(
                    graph,
                    graph,
                    _QUANTIZED[name],
                    per_channel=True,
                    reduce_range=True,
                    weight_type=QuantType.QInt8,
                    extra_options=options,
                )
            shutil.copyfile(graph, WEIGHTS / f"{name}.onnx")


def _trace(module: torch.nn.Module, name: str, path: Path) -> None:
    shapes = _INPUTS[name]
    samples = tuple(
        torch.ones(
            [_LENGTHS.get(axis, axis) for axis in shape],
            dtype=torch.int64 if at in _WHOLE_NUMBERS.get(name, ()) else torch.float32,
        )
        for at, shape in enumerate(shapes)
    )
    axes = {
        f"input{at}": {place: axis for place, axis in enumerate(shape) if isinstance(axis, str)}
        for at, shape in enumerate(shapes)
    }
    torch.onnx.export(
        module, samples, path, input_names=list(axes), dynamic_axes=axes, opset_version=17, dynamo=False
    )

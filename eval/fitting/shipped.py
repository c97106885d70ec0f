"""Reading the ONNX graphs that ship back into the network, so that a fit can go on from them."""

import numpy as np
import onnx
import torch
from numpy.typing import NDArray
from onnx.numpy_helper import to_array

from fitting.model import FROZEN_LAYERS, Network
from reach_router.matching.network.pieces import WEIGHTS

# Exporting folds a head's `scale` into the constant that it is multiplied by.
_SCALED_BY = {"tool": 10, "member": 2}
_NEVER_TUNED = ("embeddings.", *(f"layers.{number}." for number in range(FROZEN_LAYERS)))


def shipped_network() -> Network:
    """What was never tuned comes from the base model, which has it unrounded."""
    network = Network()
    for name, module in network.named_children():
        stored = _weights(onnx.load(WEIGHTS / f"{name}.onnx").graph)
        if name in _SCALED_BY:
            [folded] = (value for key, value in stored.items() if key.startswith("onnx::Mul_"))
            stored["scale"] = folded / _SCALED_BY[name]
        for key, weight in module.named_parameters():
            if not key.startswith(_NEVER_TUNED):
                weight.data = torch.tensor(stored[key]).reshape(weight.shape).contiguous()
    return network


def _weights(graph: onnx.GraphProto) -> dict[str, NDArray[np.float32]]:
    """By their names in torch. A matrix has lost its name, and is found by the bias that follows it."""
    stored = {one.name: to_array(one) for one in graph.initializer}
    for key in [key.removesuffix("_quantized") for key in stored if key.endswith("_quantized")]:
        steps = stored[f"{key}_quantized"].astype(np.float32) - stored[f"{key}_zero_point"]
        stored[key] = stored[f"{key}_quantized"] = steps * stored[f"{key}_scale"]
    matrix_behind: dict[str, str] = {}
    for node in graph.node:
        matrix = next((matrix_behind[key] for key in node.input if key in matrix_behind), None)
        if node.op_type.startswith("MatMul") and node.input[1] in stored:
            matrix = node.input[1]
        if matrix and (bias := next((key for key in node.input if key.endswith(".bias")), None)):
            stored[bias.removesuffix("bias") + "weight"] = stored[matrix].T
        elif matrix:
            matrix_behind |= dict.fromkeys(node.output, matrix)
    return stored

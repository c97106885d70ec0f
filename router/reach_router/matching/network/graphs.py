"""The network's ONNX graphs, each loaded when it is first run."""

from functools import cache
from typing import Any

import onnxruntime
from numpy.typing import NDArray

from reach_router.matching.network.pieces import WEIGHTS
from reach_router.matching.retrieval.encoding import Vectors


def run(name: str, *inputs: NDArray[Any]) -> list[Vectors]:
    outputs: list[Vectors] = _graph(name).run(None, {f"input{at}": array for at, array in enumerate(inputs)})
    return outputs


@cache
def _graph(name: str) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = 4
    # Its fused layer norm is slower than the two operations that it replaces.
    return onnxruntime.InferenceSession(
        str(WEIGHTS / f"{name}.onnx"),
        options,
        ["CPUExecutionProvider"],
        disabled_optimizers={"SkipLayerNormFusion"},
    )

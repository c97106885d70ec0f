"""An encoder exported to ONNX, which needs no torch."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
from tokenizers import Encoding as Pieces
from tokenizers import Tokenizer

from reach_router.matching.retrieval.encoding import Role, Vectors
from reach_router.matching.retrieval.windows import LONGEST_WINDOW, WindowedEncoder

# The default model's operations, fused. It holds no weights, so the other file gives the shape, type and
# offset of each in the published model.
FUSED_GRAPH, FUSED_PLACES = (Path(__file__).with_name(name) for name in ("fused.onnx", "fused.json"))
_INPUTS: dict[str, Callable[[Any], Any]] = {
    "input_ids": np.asarray,
    "attention_mask": np.ones_like,
    "token_type_ids": np.zeros_like,
}


def read_config(folder: Path, name: str) -> dict[str, Any]:
    """One of the optional files that sentence-transformers saves beside a model."""
    path = folder / name
    return dict(json.loads(path.read_bytes())) if path.is_file() else {}


class OnnxEncoder(WindowedEncoder):
    """Runs an ONNX model on one thread."""

    def __init__(
        self,
        fingerprint: str,
        folder: Path,
        graph: Path,
        prompts: dict[Role, str],
        *,
        is_default: bool = False,
    ) -> None:
        window = read_config(folder, "sentence_bert_config.json").get("max_seq_length") or LONGEST_WINDOW
        tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
        super().__init__(fingerprint, tokenizer, min(window, LONGEST_WINDOW), prompts)
        pooling = read_config(folder, "1_Pooling/config.json")
        self._pools_first = pooling.get("pooling_mode") == "cls" or pooling.get("pooling_mode_cls_token")
        self._session = _session(graph, is_default)
        self._inputs = [node.name for node in self._session.get_inputs()]
        self._outputs = [self._session.get_outputs()[0].name]

    def _run(self, prompt: str, text: str, pieces: Pieces) -> tuple[Vectors, Vectors]:
        ids = np.array([pieces.ids], dtype=np.int64)
        feed = {name: _INPUTS[name](ids) for name in self._inputs}
        output = self._session.run(self._outputs, feed)[0]
        states = output[0].astype(np.float32, copy=False)
        return states[0] if self._pools_first else states.sum(axis=0), states


def _session(graph: Path, is_default: bool) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1  # on a short text, more threads only wait for each other
    options.log_severity_level = 4  # failures are raised, and need not be printed too
    if not is_default:
        return onnxruntime.InferenceSession(str(graph), options, ["CPUExecutionProvider"])
    published, places = graph.read_bytes(), json.loads(FUSED_PLACES.read_bytes())
    arrays = [np.ndarray(shape, dtype, published, offset).copy() for shape, dtype, offset in places.values()]
    weights = list(map(onnxruntime.OrtValue.ortvalue_from_numpy, arrays))
    options.add_external_initializers(list(places), weights)  # which the session copies
    # The further fusions are slower than what they replace.
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_BASIC
    return onnxruntime.InferenceSession(str(FUSED_GRAPH), options, ["CPUExecutionProvider"])

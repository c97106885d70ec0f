"""An encoder exported to ONNX, which needs no torch."""

import json
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
from tokenizers import Encoding as Pieces
from tokenizers import Tokenizer

from reach_router.matching.retrieval.encoding import Role, Vectors
from reach_router.matching.retrieval.windows import LONGEST_WINDOW, WindowedEncoder


def read_config(folder: Path, name: str) -> dict[str, Any]:
    """One of the optional files that sentence-transformers saves beside a model."""
    path = folder / name
    return dict(json.loads(path.read_bytes())) if path.is_file() else {}


class OnnxEncoder(WindowedEncoder):
    """Runs an ONNX model on one thread."""

    def __init__(self, fingerprint: str, folder: Path, graph: Path, prompts: dict[Role, str]) -> None:
        window = read_config(folder, "sentence_bert_config.json").get("max_seq_length") or LONGEST_WINDOW
        tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
        super().__init__(fingerprint, tokenizer, min(window, LONGEST_WINDOW), prompts)
        pooling = read_config(folder, "1_Pooling/config.json")
        self._pools_first = pooling.get("pooling_mode") == "cls" or pooling.get("pooling_mode_cls_token")
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1  # on a short text, more threads only wait for each other
        options.log_severity_level = 4  # failures are raised, and need not be printed too
        self._session = onnxruntime.InferenceSession(str(graph), options, ["CPUExecutionProvider"])
        self._inputs = [node.name for node in self._session.get_inputs()]
        self._outputs = [self._session.get_outputs()[0].name]

    def _run(self, prompt: str, text: str, pieces: Pieces) -> tuple[Vectors, Vectors]:
        ids = np.array([pieces.ids], dtype=np.int64)
        feed = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        output = self._session.run(self._outputs, {name: feed[name] for name in self._inputs})[0]
        states = output[0].astype(np.float32, copy=False)
        return states[0] if self._pools_first else states.sum(axis=0), states

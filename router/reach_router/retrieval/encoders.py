"""Loading the encoder that the settings name."""

from functools import cache
from pathlib import Path

import numpy as np
import onnxruntime
from huggingface_hub import hf_hub_download
from tokenizers import Tokenizer

from reach_router.retrieval.encoding import Encoder, Encoding, Role
from reach_router.settings import EncoderSettings


class OnnxEncoder:
    def __init__(self, model: str) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        self.fingerprint = model
        self._session = onnxruntime.InferenceSession(
            hf_hub_download(model, "onnx/model_quantized.onnx"), options
        )
        self._tokenizer = Tokenizer.from_file(hf_hub_download(model, "tokenizer.json"))
        self._tokenizer.no_padding()
        self._tokenizer.enable_truncation(256)

    def encode(self, text: str, role: Role = "query") -> Encoding:
        pieces = self._tokenizer.encode(text)
        ids = np.array([pieces.ids], dtype=np.int64)
        feed = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        states = self._session.run(None, feed)[0][0]
        mean = states.mean(axis=0)
        return Encoding(mean / np.linalg.norm(mean), states[1:-1], pieces.offsets[1:-1])


@cache
def load_encoder(settings: EncoderSettings, folder: Path | None = None) -> Encoder:
    return OnnxEncoder(settings.model)

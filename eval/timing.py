"""Timing work in passes of the bare encoder, so that figures carry from one machine to another."""

import statistics
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from time import perf_counter
from typing import NamedTuple

import numpy as np
import onnxruntime
from huggingface_hub import hf_hub_download
from tokenizers import Tokenizer

from reach_router.core.parallel import core_count
from reach_router.matching.retrieval.encoders import DEFAULT_REVISION

MODEL = "Xenova/all-MiniLM-L6-v2"
TEN_WORDS = "please show me all the open orders from last week"


class BareEncoder:
    """The default model on one thread, with none of Reach's code."""

    def __init__(self) -> None:
        tokenizer, graph = (
            Path(hf_hub_download(MODEL, name, revision=DEFAULT_REVISION, local_files_only=True))
            for name in ("tokenizer.json", "onnx/model_quantized.onnx")
        )
        self._tokenizer = Tokenizer.from_file(str(tokenizer))
        self._tokenizer.no_padding()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        self._session = onnxruntime.InferenceSession(str(graph), options, ["CPUExecutionProvider"])

    def __call__(self, text: str) -> np.ndarray:
        ids = np.array([self._tokenizer.encode(text).ids], dtype=np.int64)
        feed = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        vector = self._session.run(None, feed)[0][0].mean(axis=0)
        return vector / np.linalg.norm(vector)


class PassTimes(NamedTuple):
    """How long some work takes, in passes of the bare encoder."""

    median: float
    p99: float
    pass_ms: float


def seconds_on_all_cores(texts: Sequence[str]) -> float:
    with ThreadPoolExecutor(core_count()) as pool:
        encoder, started = BareEncoder(), perf_counter()
        for _ in pool.map(encoder, texts):
            pass
    return perf_counter() - started


def in_passes(
    texts: Sequence[str],
    works: Mapping[str, Callable[[str], object]],
    in_a_row: int = 1,
    unit_text: str | None = None,
) -> dict[str, PassTimes]:
    """The works and the bare encoder take turns. With one text a turn, none finds the CPU's caches warm.

    The encoder reads the same texts, or `unit_text` each time.
    """
    bare = BareEncoder()
    turns = [*works.items(), ("", lambda text: bare(unit_text or text))]
    seconds: dict[str, list[float]] = {name: [] for name, _ in turns}
    for first in range(0, len(texts), in_a_row):
        for name, work in turns:
            for text in texts[first : first + in_a_row]:
                started = perf_counter()
                work(text)
                seconds[name].append(perf_counter() - started)
    unit = statistics.median(seconds.pop(""))
    return {
        name: PassTimes(*(np.percentile(times, [50, 99]) / unit), 1000 * unit)
        for name, times in seconds.items()
    }

"""Fine-tuning an encoder. Importing this module needs the `models` extra, and takes seconds."""

import json
import logging
import math
import random
import warnings
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import torch
from onnxruntime.quantization import quantize_dynamic
from sentence_transformers import SentenceTransformer
from transformers.utils.logging import disable_progress_bar

from reach_router.catalog.tool import Tool
from reach_router.core.errors import ModelError
from reach_router.core.progress import track
from reach_router.core.settings import DEFAULT_MODEL
from reach_router.language.text import Text
from reach_router.matching.retrieval.sources import gather
from reach_router.matching.retrieval.windows import LONGEST_WINDOW

_LENGTH_JITTER = 0.8, 1.2  # so that each epoch batches other texts together
_LARGEST_GRADIENT = 1.0
_TRAINABLE_DEFAULT = "sentence-transformers/all-MiniLM-L6-v2"  # the default's weights, before quantization
_EPOCHS = 6
_MOST_STEPS = 1_000
_BATCH = 16
_LEARNING_RATE = 1e-4
_SHARPNESS = 10.0
_WORD_DROPOUT = 0.15
_PLAIN_MODULES = (["Transformer", "Pooling"], ["Transformer", "Pooling", "Normalize"])


class Trainee:
    """An encoder that is being fine-tuned."""

    def __init__(self, name: str, prompt: str | None) -> None:
        disable_progress_bar()
        self._model = _load(_TRAINABLE_DEFAULT if name == DEFAULT_MODEL else name)
        self._prompt = (self._model.prompts.get("query") or "") if prompt is None else prompt
        # Word vectors stay as they are, or the words of the examples would drift from all the others.
        self._model.requires_grad_(False)
        self._weights = [weight for key, weight in self._model.named_parameters() if "embedding" not in key]
        if not self._weights:
            raise ModelError(f"the model {name!r} has only word vectors, and no layers to tune")
        self._original = self._trained = [
            weight.requires_grad_().detach().clone() for weight in self._weights
        ]

    def train(self, tools: Sequence[Tool]) -> None:
        """Draw each text towards the centre of its tool's texts, and away from the other centres."""
        torch.manual_seed(0)
        chance = random.Random(0)
        texts, targets = _labelled_texts(tools)
        vectors = self._model.encode(texts, prompt=self._prompt, convert_to_tensor=True)
        vectors = _unit(vectors.clone())  # a copy is out of inference mode
        sums = torch.zeros(len(tools), vectors.shape[1]).index_add(0, targets, vectors)
        batches = _batches(texts, chance)
        optimizer = torch.optim.AdamW(self._weights, lr=_LEARNING_RATE, fused=True)
        schedule = torch.optim.lr_scheduler.LambdaLR(
            optimizer, lambda step: min(10 * (step + 1) / len(batches), 1 - step / len(batches))
        )
        self._model.train()
        for rows in track(batches, "Training"):
            features = self._model.preprocess([self._prompt + _thinned(texts[row], chance) for row in rows])
            found = _unit(self._model(features)["sentence_embedding"])
            # A text is left out of its own centre, as a new request would be.
            own = (found * _unit(sums[targets[rows]] - vectors[rows])).sum(1, keepdim=True)
            closeness = (found @ _unit(sums).T).scatter(1, targets[rows, None], own)
            torch.nn.functional.cross_entropy(_SHARPNESS * closeness, targets[rows]).backward()
            torch.nn.utils.clip_grad_norm_(self._weights, _LARGEST_GRADIENT)
            optimizer.step()
            optimizer.zero_grad()
            schedule.step()
            sums.index_add_(0, targets[rows], found.detach() - vectors[rows])
            vectors[rows] = found.detach()
        self._model.eval()
        self._trained = [weight.detach().clone() for weight in self._weights]

    def save(self, folder: Path, share: float) -> None:
        """A blend with `share` of the trained weights, which generalizes better than they do alone."""
        with torch.no_grad():
            for weight, original, trained in zip(self._weights, self._original, self._trained, strict=True):
                weight.copy_(original.lerp(trained, share))
        model = self._model
        model.save(str(folder), create_model_card=False)
        modules = [type(module).__name__ for module in model]
        if modules in _PLAIN_MODULES and model[1].pooling_mode in ("mean", "cls"):
            _convert(model, folder)


def _load(name: str) -> SentenceTransformer:
    try:
        model = SentenceTransformer(name, device="cpu")
    # The hub, transformers and torch share no exception class but this one.
    except Exception as error:
        cause = (str(error).strip() or type(error).__name__).splitlines()[0].rstrip(".")
        remedy = "encoder.model must be a sentence-transformers model with its weights, not only ONNX"
        raise ModelError(f"cannot load {name!r} for tuning: {cause}; {remedy}") from error
    return model.float()


def _convert(model: SentenceTransformer, folder: Path) -> None:
    """Replace the weights by int8 ONNX, so that routing is as quick as before and needs no torch."""
    names = ["input_ids", "attention_mask"]
    sample = model.preprocess(["a few words"])
    logging.disable(logging.WARNING)  # the exporters advise on options that do not apply
    try:
        with TemporaryDirectory() as scratch, warnings.catch_warnings(action="ignore"):
            graph = Path(scratch, "model.onnx")
            torch.onnx.export(
                _States(model[0].auto_model).eval(),
                tuple(sample[name] for name in names),
                str(graph),
                input_names=names,
                dynamic_axes={name: {1: "pieces"} for name in names},
                dynamo=False,
            )
            quantize_dynamic(graph, folder / "model_quantized.onnx", per_channel=True, reduce_range=True)
    finally:
        logging.disable(logging.NOTSET)
    for weights in folder.glob("*.safetensors"):
        weights.unlink()
    window = {"max_seq_length": min(model.max_seq_length, LONGEST_WINDOW)}
    (folder / "sentence_bert_config.json").write_text(json.dumps(window), encoding="utf-8")


class _States(torch.nn.Module):  # type: ignore[misc]
    def __init__(self, transformer: Any) -> None:
        super().__init__()
        self.transformer = transformer

    def forward(self, input_ids: Any, attention_mask: Any) -> Any:
        return self.transformer(input_ids=input_ids, attention_mask=attention_mask)[0]


def _labelled_texts(tools: Sequence[Tool]) -> tuple[list[str], Any]:
    """Examples, names and descriptions as routing encodes them, and the place of each one's tool."""
    pairs = [
        (text, place)
        for place, tool in enumerate(tools)
        for text in dict.fromkeys(Text(source.text).plain for source in gather(tool, ()).positives)
    ]
    return [text for text, _ in pairs], torch.tensor([place for _, place in pairs])


def _batches(texts: Sequence[str], chance: random.Random) -> list[list[int]]:
    """Texts of about one length go together, since padding costs as much as words."""
    batches = []
    for _ in range(min(_EPOCHS, math.ceil(_MOST_STEPS * _BATCH / len(texts)))):
        rows = sorted(range(len(texts)), key=lambda row: len(texts[row]) * chance.uniform(*_LENGTH_JITTER))
        epoch = [rows[start : start + _BATCH] for start in range(0, len(rows), _BATCH)]
        batches += chance.sample(epoch, len(epoch))
    return batches[:_MOST_STEPS]


def _thinned(text: str, chance: random.Random) -> str:
    words = text.split()
    return " ".join([word for word in words if chance.random() > _WORD_DROPOUT] or words)


def _unit(vectors: Any) -> Any:
    return torch.nn.functional.normalize(vectors, dim=-1)

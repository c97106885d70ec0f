"""Fine-tuning an encoder. Importing this module needs the `models` extra, and takes seconds."""

import json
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

from reach_router.progress import track

_EPOCHS = 6
_MOST_STEPS = 1_000
_BATCH = 16
_LEARNING_RATE = 1e-4
_SHARPNESS = 20.0
_WORD_DROPOUT = 0.1
_SHARE_KEPT = 0.6  # of the way from the original weights to the trained ones
_LONGEST_TEXT = 128
_PLAIN_MODULES = (["Transformer", "Pooling"], ["Transformer", "Pooling", "Normalize"])


def train(model: SentenceTransformer, texts: Sequence[str], labels: Sequence[int], prompt: str) -> None:
    """Draw each text towards the centre of its tool's texts, and away from the other centres."""
    torch.manual_seed(0)
    chance = random.Random(0)
    targets = torch.tensor(labels)
    vectors = model.encode(list(texts), prompt=prompt, convert_to_tensor=True, normalize_embeddings=True)
    vectors = vectors.clone()  # out of inference mode
    sums = torch.zeros(max(labels) + 1, vectors.shape[1]).index_add(0, targets, vectors)
    # Word vectors stay as they are, or the words of the examples would drift from all the others.
    weights = [weight for name, weight in model.named_parameters() if "embeddings" not in name]
    model.requires_grad_(False)
    originals = [weight.requires_grad_().detach().clone() for weight in weights]
    batches = _batches(texts, chance)
    optimizer = torch.optim.AdamW(weights, lr=_LEARNING_RATE, fused=True)
    schedule = torch.optim.lr_scheduler.LambdaLR(
        optimizer, lambda step: min(10 * (step + 1) / len(batches), 1 - step / len(batches))
    )
    model.train()
    for rows in track(batches, "Training"):
        features = model.preprocess([prompt + _thinned(texts[row], chance) for row in rows])
        found = _unit(model(features)["sentence_embedding"])
        # A text is left out of its own centre, as a new request would be.
        own = _unit(sums[targets[rows]] - vectors[rows])
        closeness = (found @ _unit(sums).T).scatter(1, targets[rows, None], (found * own).sum(1, True))
        torch.nn.functional.cross_entropy(_SHARPNESS * closeness, targets[rows]).backward()
        torch.nn.utils.clip_grad_norm_(weights, 1.0)
        optimizer.step()
        optimizer.zero_grad()
        schedule.step()
        sums.index_add_(0, targets[rows], found.detach() - vectors[rows])
        vectors[rows] = found.detach()
    model.eval()
    with torch.no_grad():
        for weight, original in zip(weights, originals, strict=True):
            weight.lerp_(original, 1 - _SHARE_KEPT)


def save(model: SentenceTransformer, folder: Path) -> None:
    """As int8 ONNX where Reach can pool it, so that routing stays as quick and needs no torch."""
    model.save(str(folder), create_model_card=False)
    if [type(module).__name__ for module in model] not in _PLAIN_MODULES:
        return
    if model[1].pooling_mode not in ("mean", "cls"):
        return
    names = ["input_ids", "attention_mask"]
    sample = model.preprocess(["a few words"])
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
    for weights in folder.glob("*.safetensors"):
        weights.unlink()
    (folder / "sentence_bert_config.json").write_text(json.dumps({"max_seq_length": model.max_seq_length}))


class _States(torch.nn.Module):  # type: ignore[misc]
    def __init__(self, transformer: Any) -> None:
        super().__init__()
        self.transformer = transformer

    def forward(self, input_ids: Any, attention_mask: Any) -> Any:
        return self.transformer(input_ids=input_ids, attention_mask=attention_mask)[0]


def _batches(texts: Sequence[str], chance: random.Random) -> list[list[int]]:
    """Texts of about one length go together, since padding costs as much as words."""
    batches = []
    for _ in range(min(_EPOCHS, math.ceil(_MOST_STEPS * _BATCH / len(texts)))):
        rows = sorted(range(len(texts)), key=lambda row: len(texts[row]) * chance.uniform(0.8, 1.2))
        epoch = [rows[start : start + _BATCH] for start in range(0, len(rows), _BATCH)]
        batches += chance.sample(epoch, len(epoch))
    return batches[:_MOST_STEPS]


def _thinned(text: str, chance: random.Random) -> str:
    words = text.split()[:_LONGEST_TEXT]
    return " ".join([word for word in words if chance.random() > _WORD_DROPOUT] or words)


def _unit(vectors: Any) -> Any:
    return torch.nn.functional.normalize(vectors, dim=-1)

"""Fitting the network: first its heads on the frozen encoder, then all of it."""

import sys
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from random import Random
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional as fn

from fitting.model import HAS_BFLOAT, NARROW, PRECISION, WIDE, Network
from fitting.samples import NO_TOOL, UNKNOWN, Pieces, RequestArrays, Samples, ToolArrays

Batch = tuple[list[ToolArrays], list[RequestArrays]]

_BATCH = 44
BATCHES_A_STEP = 2  # each on a thread of its own, since their matrices are too small to share out
_NEIGHBOURS = 24
_HEAD_RATE, _ENCODER_RATE = 2e-3, 1e-4
_WEIGHTS = {"roles": 5.0, "tool": 1.0, "unserved": 6.0, "places": 0.7, "members": 1.0}
_MASK, _MASKED_SHARE = 103, 0.03
_SAVE_EVERY = 300
_NEVER = -1e4


def batches(copies: Sequence[Samples], chance: Random) -> Iterator[Batch]:
    """Requests of like length for one catalogue. They share the cost of encoding its schemas."""
    for copy in copies:
        samples = sorted(copy.samples, key=lambda sample: len(sample.pieces[0]) + 4 * chance.random())
        count = max(1, round(len(samples) / _BATCH))
        for number in range(count if samples else 0):
            yield copy.tools, samples[number * len(samples) // count : (number + 1) * len(samples) // count]


def _padded(arrays: Sequence[Any], length: int, axis: int = 0) -> NDArray:
    """Each array, lengthened with zeros along one axis, and all of them stacked."""
    shape = list(np.shape(arrays[0]))
    shape[axis] = length
    stacked = np.zeros((len(arrays), *shape), dtype=np.asarray(arrays[0]).dtype)
    for row, array in enumerate(arrays):
        stacked[(row, *map(slice, np.shape(array)))] = array
    return stacked


def _joined(arrays: Sequence[Any], length: int) -> Tensor:
    """Arrays by row and word, as one."""
    wide = [np.pad(array, ((0, 0), (0, length - array.shape[1]), (0, 0))) for array in arrays]
    return torch.from_numpy(np.concatenate(wide)).to(PRECISION)


class BatchLosses:
    """The losses of one batch, and counts of what it got right."""

    def __init__(self, network: Network, batch: Batch, cache: dict[Any, Tensor] | None) -> None:
        """With a `cache`, the encoder is frozen, and a schema's text is encoded only once."""
        self._network, self._cache = network, cache
        self._tools, self._samples = batch
        self.losses: dict[str, Tensor] = {}
        self.counts: Counter[str] = Counter()
        self._length = max(len(sample.features) for sample in self._samples)
        self._read_requests()
        if self._tools:
            self._choose_tools()
        if bound := [number for number, sample in enumerate(self._samples) if sample.places]:
            self._find_values(bound)

    def _stack(self, name: str) -> Tensor:
        return torch.from_numpy(_padded([getattr(sample, name) for sample in self._samples], self._length))

    def _encode(self, ids: Tensor) -> Tensor:
        with torch.set_grad_enabled(self._cache is None and self._network.training):
            return self._network.encoder(ids, padded=True)

    def _read_requests(self) -> None:
        longest = max(len(sample.pieces[0]) for sample in self._samples)
        ids = torch.from_numpy(_padded([sample.pieces[0] for sample in self._samples], longest))
        owners = torch.from_numpy(_padded([np.add(sample.pieces[1], 1) for sample in self._samples], longest))
        if self._network.training:
            ids = ids.masked_fill((torch.rand(ids.shape) < _MASKED_SHARE) & (owners > 0), _MASK)
        pooling = (owners[:, None] == torch.arange(1, self._length + 1)[:, None]).float()
        self._mask = pooling.amax(-1).to(PRECISION)
        pooling /= pooling.sum(-1, keepdim=True).clamp(min=1)
        self._meanings, self._states, roles = self._network.request(
            self._encode(ids), pooling, self._stack("features")
        )
        allowed, mask = self._stack("roles"), self._mask.bool()
        chances = torch.logsumexp(roles.float().log_softmax(-1).masked_fill(~allowed, _NEVER), -1)
        self.losses["roles"] = -chances[mask].mean()
        meant = allowed[..., 4:].any(-1).any(-1)
        found = ((roles.argmax(-1) >= 4) & mask).any(-1)
        self.counts.update(stopped=int((meant & found).sum()), of_stopped=int(meant.sum()))
        self.counts.update(passed=int((~meant & ~found).sum()), of_passed=int((~meant).sum()))

    def _schemas(self, texts: list[Pieces]) -> tuple[Tensor, Tensor]:
        keys = [tuple(ids) for ids, _ in texts]
        known = {} if self._cache is None else self._cache
        wanted = sorted(set(keys) - known.keys(), key=len)
        half = len(wanted) // 2 if len(wanted) > 24 else 0  # short texts apart, for less padding
        for some in filter(None, (wanted[:half], wanted[half:])):
            states = self._encode(torch.from_numpy(_padded(some, len(some[-1])))).to(PRECISION)
            known |= {key: own[: len(key)] for key, own in zip(some, states.unbind(), strict=True)}
        distinct = {key: row for row, key in enumerate(dict.fromkeys(keys))}
        states = torch.nn.utils.rnn.pad_sequence([known[key] for key in distinct], batch_first=True)
        parts = torch.from_numpy(_padded([parts for _, parts in texts], states.shape[1]))
        return self._network.schema(states).to(PRECISION).index_select(
            0, torch.tensor([distinct[key] for key in keys])
        ), parts

    def _choose_tools(self) -> None:
        samples, count = self._samples, len(self._tools)
        pieces, parts = self._schemas([tool.text for tool in self._tools])
        matches = torch.from_numpy(_padded([sample.tool_matches for sample in samples], self._length, 1))
        shares = torch.from_numpy(np.array([sample.shares for sample in samples]))
        nearest = torch.tensor([sample.nearest for sample in samples])
        right = torch.tensor([sample.tool for sample in samples])
        rows = torch.arange(len(samples))
        # Every tool has a cosine. Only the right one and its closest rivals are worth the head.
        kept = (parts > 0)[..., None]
        whole = fn.normalize((self._meanings * self._mask[..., None]).sum(1), dim=-1)
        cosines = (whole @ fn.normalize((pieces[..., :WIDE] * kept).sum(1), dim=-1).T).float()
        order = (
            cosines.detach()
            + 0.1 * shares[..., 0]
            + 0.05 * torch.rand(cosines.shape)
            + 9 * fn.one_hot(nearest, count)
        )
        chosen = order.topk(min(count, 6)).indices
        request, tool = rows.repeat_interleave(chosen.shape[1]), chosen.flatten()
        fits, _, unserved = self._network.tool(
            self._meanings.index_select(0, request),
            self._states.index_select(0, request),
            self._mask[request],
            pieces.index_select(0, tool),
            parts[tool],
            matches[request, tool].to(PRECISION),
            shares[request, tool],
        )
        fits = fn.pad(fits.float().reshape(chosen.shape), (0, 1))  # the last is no tool
        known, has_tool = right != UNKNOWN, right >= 0
        target = torch.where(right == NO_TOOL, chosen.shape[1], 0)
        loss = fn.cross_entropy(fits[known], target[known], reduction="sum", label_smoothing=0.01)
        loss -= 0.3 * fits[has_tool, 1:].log_softmax(-1)[:, -1].sum()  # without its tool, a request has none
        loss += 0.3 * fn.cross_entropy(20 * cosines[has_tool], right[has_tool], reduction="sum")
        self.losses["tool"] = loss / len(samples)
        own = unserved.float().reshape(*chosen.shape, -1, 2)[:, 0]
        self.losses["unserved"] = fn.binary_cross_entropy_with_logits(
            own, self._stack("unserved"), reduction="none"
        )[self._mask.bool()].mean()
        self.counts.update(top1=int((fits[has_tool, :-1].argmax(-1) == 0).sum()), of_top1=int(has_tool.sum()))
        near = right == NO_TOOL
        self.counts.update(
            near=int((fits[near].argmax(-1) == chosen.shape[1]).sum()), of_near=int(near.sum())
        )

    def _find_values(self, bound: list[int]) -> None:
        samples, length = [self._samples[number] for number in bound], self._length
        tools = [self._tools[sample.nearest] for sample in samples]
        request = torch.tensor(
            [number for number, tool in zip(bound, tools, strict=True) for _ in tool.slots]
        )
        shared = [
            np.broadcast_to(one.tool_matches[one.nearest], (len(one.places), *one.tool_matches.shape[1:]))
            for one in samples
        ]
        matches = torch.cat(
            [_joined(shared, length), _joined([one.slot_matches for one in samples], length)], -1
        )
        others = (request[:, None] == request).to(PRECISION) - torch.eye(len(request)).to(PRECISION)
        meanings, mask = self._meanings.index_select(0, request), self._mask[request]
        words, logits = self._network.slot(
            meanings,
            self._states.index_select(0, request),
            mask,
            *self._schemas([text for tool in tools for text in tool.slots]),
            torch.from_numpy(np.concatenate([tool.features for tool in tools])),
            matches,
            others,
        )
        logits = logits.float()
        places = [found for sample in samples for found in sample.places.values()]
        many = torch.tensor([flag for tool in tools for flag in tool.many])
        wrong = self._place_values(logits, self._stack("edges")[request], places, many)
        firsts = np.cumsum([0, *(len(tool.slots) for tool in tools)])
        if owners := [
            first + row for first, tool in zip(firsts, tools, strict=False) for row, _ in tool.members
        ]:
            owner = torch.tensor(owners)
            scores = self._network.member(
                meanings.index_select(0, owner),
                words.index_select(0, owner),
                *self._schemas([text for tool in tools for _, text in tool.members]),
                _joined([one.member_matches for one in samples], length),
            )
            starts = np.cumsum([0, *(len(tool.members) for tool in tools)])[:-1].repeat(np.diff(firsts))
            self._name_members(scores.float(), logits[..., 3], owner, places, starts, wrong)
        self.counts.update(calls=len(bound) - len(set(request[wrong].tolist())), of_calls=len(bound))

    def _place_values(self, logits: Tensor, edges: Tensor, places: list[Any], many: Tensor) -> Tensor:
        """Each value against every other place, and against none. Returns the slots that are wrong."""
        at = torch.arange(self._length)
        sums = fn.pad(logits[..., 1].cumsum(1), (1, 0))
        inside = (sums[:, None, 1:] - sums[:, :-1, None]) * (at - at[:, None] + 1).clamp(min=1) ** -0.5
        allowed = edges[:, :, None, 0] & edges[:, None, :, 1] & (at >= at[:, None])
        scores = (logits[:, :, None, 0] + logits[:, None, :, 2] + inside).masked_fill(~allowed, _NEVER)
        gold, touching = torch.zeros_like(allowed), torch.zeros_like(allowed)
        for row, found in enumerate(places):
            for first, last, _ in found or ():
                gold[row, first, last] = touching[row, : last + 1, first:] = True
        known, stated = torch.tensor([found is not None for found in places]), gold.flatten(1).any(1)
        rest = fn.softplus(scores.masked_fill(gold, _NEVER).flatten(1).logsumexp(1))
        apart = fn.softplus(scores.masked_fill(touching, _NEVER).flatten(1).logsumexp(1))
        loss = fn.softplus(rest[:, None, None] - scores)[gold].sum() + apart[known & (many | ~stated)].sum()
        self.losses["places"] = loss / len(self._samples)
        best, where = scores.flatten(1).max(1)
        return known & torch.where(
            stated, ~gold.flatten(1).gather(1, where[:, None])[:, 0] | (best < 0), best > 0
        )

    def _name_members(
        self, scores: Tensor, none: Tensor, owner: Tensor, places: list[Any], starts: Any, wrong: Tensor
    ) -> None:
        with_members = set(owner.tolist())
        labelled = [
            (row, *place) for row, found in enumerate(places) if row in with_members for place in found or ()
        ]
        if not labelled:
            return
        rows, firsts, lasts = torch.tensor([place[:3] for place in labelled]).T
        at = torch.arange(self._length)
        within = ((at >= firsts[:, None]) & (at <= lasts[:, None])) / (lasts - firsts + 1)[:, None]
        with torch.autocast("cpu", enabled=False):
            logits = (within @ scores.T).masked_fill(owner != rows[:, None], _NEVER)
        logits = torch.cat([logits, (within * none[rows]).sum(1, keepdim=True)], 1)
        target = torch.tensor(
            [len(owner) if member is None else starts[row] + member for row, _, _, member in labelled]
        )
        self.losses["members"] = fn.cross_entropy(logits, target, reduction="sum") / len(self._samples)
        self.counts.update(members=int((logits.argmax(1) == target).sum()), of_members=len(target))


def validate(network: Network, held_out: list[Batch]) -> str:
    network.eval()
    counts: Counter[str] = Counter()
    with torch.no_grad(), torch.autocast("cpu", enabled=HAS_BFLOAT):
        for batch in held_out:
            counts += BatchLosses(network, batch, None).counts
    names = (name[3:] for name in counts if name.startswith("of_"))
    return " ".join(f"{name} {100 * counts[name] / counts[f'of_{name}']:.1f}" for name in names)


def _optimizers(network: Network, *, frozen: bool) -> list[torch.optim.Optimizer]:
    """Muon takes the heads' square matrices, which start from nothing, there in fewer steps than Adam."""
    encoder = [weight for weight in network.encoder.parameters() if weight.requires_grad]
    heads = {name: weight for name, weight in network.named_parameters() if not name.startswith("encoder.")}
    square = {name for name, weight in heads.items() if weight.dim() == 2 and min(weight.shape) >= NARROW}
    rate = _HEAD_RATE if frozen else _HEAD_RATE / 2
    rest = [
        {"params": [heads[name] for name in heads if name not in square]},
        {"params": encoder, "lr": _ENCODER_RATE},
    ]
    return [
        torch.optim.AdamW(rest, rate, weight_decay=0.05, fused=True),
        torch.optim.Muon([heads[name] for name in sorted(square)], rate, adjust_lr_fn="match_rms_adamw"),
    ]


def _steps(all_batches: list[Batch]) -> Iterator[list[Batch]]:
    """Neighbours of like size go together, so that no thread waits long for another."""
    for first in range(0, len(all_batches), _NEIGHBOURS):
        near = sorted(all_batches[first : first + _NEIGHBOURS], key=_size)
        yield from (near[at : at + BATCHES_A_STEP] for at in range(0, len(near), BATCHES_A_STEP))


def _size(batch: Batch) -> int:
    tools, samples = batch
    texts = {tuple(ids) for tool in tools for ids, _ in (tool.text, *tool.slots)}
    return sum(map(len, texts)) + sum(len(sample.pieces[0]) for sample in samples)


def _learn_from(network: Network, cache: dict[Any, Tensor] | None, batch: Batch) -> dict[str, float]:
    """Adds the batch's gradients to the network's."""
    with torch.autocast("cpu", enabled=HAS_BFLOAT):
        losses = BatchLosses(network, batch, cache).losses
    sum(_WEIGHTS[name] * loss for name, loss in losses.items()).backward()
    return {name: loss.item() for name, loss in losses.items()}


def train(
    network: Network, all_batches: list[Batch], held_out: list[Batch], saved: Path, *, frozen: bool
) -> None:
    """Goes on from `saved` if an earlier run was stopped."""
    optimizers = _optimizers(network, frozen=frozen)
    rates = [group["lr"] for optimizer in optimizers for group in optimizer.param_groups]
    done = 0
    if saved.exists():
        state = torch.load(saved)
        done = state["done"]
        network.load_state_dict(state["network"])
        for optimizer, own in zip(optimizers, state["optimizers"], strict=True):
            optimizer.load_state_dict(own)
    groups = [group for optimizer in optimizers for group in optimizer.param_groups]
    steps = list(_steps(all_batches))
    learn = partial(_learn_from, network, {} if frozen else None)
    totals: Counter[str] = Counter()
    started = time.monotonic()
    with ThreadPoolExecutor(BATCHES_A_STEP) as pool:
        for number, step in enumerate(steps[done:], done + 1):
            network.train()
            for group, rate in zip(groups, rates, strict=True):
                group["lr"] = rate * min(number / 60, 1, 0.02 + 1.5 * (1 - number / len(steps)))
            for losses in pool.map(learn, step):
                totals.update({name: loss / _SAVE_EVERY / len(step) for name, loss in losses.items()})
            torch.nn.utils.clip_grad_norm_(network.parameters(), 5.0 * len(step))
            for optimizer in optimizers:
                optimizer.step()
            network.zero_grad()
            if number % _SAVE_EVERY == 0 or number == len(steps):
                states = [one.state_dict() for one in optimizers]
                torch.save({"done": number, "network": network.state_dict(), "optimizers": states}, saved)
                shown = " ".join(f"{name} {total:.2f}" for name, total in totals.items())
                progress = f"{number}/{len(steps)} {time.monotonic() - started:.0f} s"
                print(f"{progress}: {shown}; held out: {validate(network, held_out)}", file=sys.stderr)
                totals.clear()

"""The network, in torch. It ships as ONNX, one graph for each module here."""

import torch
from torch import Tensor, nn
from torch.nn import functional as fn

from reach_router.matching.network.pieces import DESCRIPTION, NAME, PARAMETERS
from reach_router.matching.network.roles import Role
from reach_router.matching.network.schemas import (
    MEMBER_MATCHES,
    SLOT_FEATURE_SIZES,
    SLOT_MATCHES,
    TOOL_MATCHES,
)
from reach_router.matching.network.words import FEATURE_SIZES

BASE_MODEL = "sentence-transformers/all-MiniLM-L6-v2"
WIDE, NARROW, FEATURES, HEADS = 384, 128, 48, 12
FROZEN_LAYERS = 2
# A processor without instructions for bfloat16 only imitates it, which is slower than float32.
HAS_BFLOAT = bool(torch.cpu.get_capabilities().get("avx512_bf16"))
PRECISION = torch.bfloat16 if HAS_BFLOAT else torch.float32
_SHARPNESS = 12  # of attention by cosine


def unit(vectors: Tensor) -> Tensor:
    return fn.normalize(vectors, dim=-1)


def mean(vectors: Tensor, mask: Tensor) -> Tensor:
    return (vectors * mask[..., None]).sum(-2) / mask.sum(-1, keepdim=True).clamp(min=1)


def peak(vectors: Tensor, mask: Tensor) -> Tensor:
    return (vectors + (mask[..., None] - 1) * 100).amax(-2)


class Linear(nn.Linear):
    """In bfloat16, torch compiles a kernel for each shape. Padding the rows leaves it few to compile."""

    def forward(self, inputs: Tensor) -> Tensor:
        if not torch.is_autocast_enabled("cpu"):
            return super().forward(inputs)
        rows = inputs.flatten(0, -2).bfloat16()
        step = 64 if len(rows) < 2_048 else 512
        padded = super().forward(fn.pad(rows, (0, 0, 0, -len(rows) % step)))
        return padded[: len(rows)].reshape(*inputs.shape[:-1], -1)


def product(left: Tensor, right: Tensor) -> Tensor:
    """In float32, for the same reason: these have a new shape in every batch."""
    with torch.autocast("cpu", enabled=False):
        return left.float() @ right.float()


class TunedEncoder(nn.Module):
    """MiniLM without dropout, which on a processor costs a quarter of a step."""

    def __init__(self) -> None:
        from transformers import AutoModel

        super().__init__()
        base = AutoModel.from_pretrained(BASE_MODEL)
        self.embeddings, self.layers = base.embeddings, base.encoder.layer
        for module in self.layers.modules():
            if isinstance(module, nn.Linear):
                module.__class__ = Linear
        self.embeddings.requires_grad_(False)
        self.layers[:FROZEN_LAYERS].requires_grad_(False)

    def forward(self, ids: Tensor, padded: bool = False) -> Tensor:
        tables = self.embeddings
        places = tables.position_embeddings.weight[: ids.shape[1]] + tables.token_type_embeddings.weight[0]
        states = tables.LayerNorm(tables.word_embeddings(ids) + places)
        rows = _Unpadded(ids) if padded else None
        states = rows.pack(states) if rows else states
        for layer in self.layers:
            own, out = layer.attention.self, layer.attention.output
            parts = (part(states) for part in (own.query, own.key, own.value))
            query, key, value = (
                (rows.unpack(part) if rows else part)
                .reshape(ids.shape[0], -1, HEADS, WIDE // HEADS)
                .transpose(1, 2)
                for part in parts
            )
            # By hand, since torch's own attention is several times slower on a processor in bfloat16.
            scores = product(query * (WIDE // HEADS) ** (-0.5), key.transpose(2, 3))
            mixed = (
                (product(torch.softmax(scores + rows.padding if rows else scores, -1), value))
                .transpose(1, 2)
                .flatten(2)
            )
            states = out.LayerNorm(states + out.dense(rows.pack(mixed) if rows else mixed))
            states = layer.output.LayerNorm(
                states + layer.output.dense(fn.gelu(layer.intermediate.dense(states)))
            )
        return rows.unpack(states) if rows else states


class _Unpadded:
    """The pieces of a batch in one row without the padding, which only attention needs."""

    def __init__(self, ids: Tensor) -> None:
        self.padding = (ids == 0)[:, None, None] * -1e4
        self._shape, self._kept = ids.shape, ids.flatten().nonzero()[:, 0]

    def pack(self, states: Tensor) -> Tensor:
        return states.flatten(0, 1).index_select(0, self._kept)

    def unpack(self, states: Tensor) -> Tensor:
        blank = states.new_zeros(self._shape.numel(), WIDE)
        return blank.index_copy_(0, self._kept, states).unflatten(0, self._shape)


class Features(nn.Module):
    """Embeds several categorical features as one vector."""

    def __init__(self, sizes: tuple[int, ...]) -> None:
        super().__init__()
        self.register_buffer("starts", torch.tensor([0, *sizes[:-1]]).cumsum(0))
        self.table = nn.Embedding(sum(sizes), FEATURES)
        nn.init.normal_(self.table.weight, std=0.1)
        self.widen = Linear(FEATURES, NARROW)

    def forward(self, features: Tensor) -> Tensor:
        return self.widen(self.table(features + self.starts).sum(-2)) * 3


class Block(nn.Module):
    """Mixes each word with its neighbours at one distance, and with the whole request."""

    def __init__(self, distance: int) -> None:
        super().__init__()
        self.distance = distance
        self.norm = nn.LayerNorm(NARROW)
        self.near, self.whole = Linear(3 * NARROW, NARROW), Linear(NARROW, NARROW)
        self.out = Linear(NARROW, NARROW)

    def forward(self, states: Tensor, mask: Tensor) -> Tensor:
        own, far = self.norm(states) * mask[..., None], self.distance
        framed = fn.pad(own, (0, 0, far, far))
        near = self.near(torch.cat([framed[:, : -2 * far], own, framed[:, 2 * far :]], -1))
        return states + self.out(fn.relu(near + self.whole(peak(own, mask))[:, None] * 0.5))


def narrow(inputs: int, outputs: int) -> nn.Module:
    return nn.Sequential(Linear(inputs, NARROW), nn.ReLU(), Linear(NARROW, outputs))


class RequestHead(nn.Module):
    """Each word's meaning, its state for the other heads, and its role."""

    def __init__(self) -> None:
        super().__init__()
        self.read, self.features = Linear(WIDE, NARROW), Features(FEATURE_SIZES)
        self.drop = nn.Dropout(0.15)
        self.blocks = nn.ModuleList(map(Block, (1, 2, 4)))
        self.norm, self.roles = nn.LayerNorm(NARROW), narrow(NARROW + WIDE, len(Role))

    def forward(self, pieces: Tensor, pooling: Tensor, features: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        mask = (pooling.sum(-1) > 0).to(pieces.dtype)
        meanings = product(pooling, pieces)
        scaled = self.drop(unit(meanings) * 12)
        states = self.read(scaled) + self.features(features)
        for block in self.blocks:
            states = block(states, mask)
        states = self.norm(states)
        return meanings, states, self.roles(torch.cat([states, scaled], -1))


def _nearest_by_part(cosines: Tensor, parts: Tensor, wanted: tuple[int, ...]) -> Tensor:
    """For each word, its best cosine with each part of a schema's text."""
    best = [(cosines * (parts == part).to(cosines.dtype)[:, None]).amax(-1) for part in wanted]
    return torch.stack(best, -1) * 4


class ToolHead(nn.Module):
    """Whether the request is for a tool, and which of its words the tool cannot serve."""

    def __init__(self) -> None:
        super().__init__()
        self.join = Linear(3 * NARROW, NARROW)
        self.matches, self.block = Linear(TOOL_MATCHES + 3, NARROW), Block(1)
        self.answered, self.how_near = Linear(2 * NARROW, NARROW), Linear(1, NARROW)
        self.norm, self.unserved = nn.LayerNorm(NARROW), Linear(NARROW, 2)
        self.fit = narrow(4 * NARROW + 3, 1)
        self.scale = nn.Parameter(torch.tensor(1.0))

    def forward(
        self,
        meanings: Tensor,
        states: Tensor,
        mask: Tensor,
        pieces: Tensor,
        parts: Tensor,
        matches: Tensor,
        shares: Tensor,
    ) -> tuple[Tensor, Tensor, Tensor]:
        """A row of each input for each pair of a request and a tool."""
        wide, own = pieces[..., :WIDE], pieces[..., WIDE:]
        kept = (parts > 0).to(states.dtype)
        cosines = product(unit(meanings), wide.transpose(1, 2))
        heard = product(torch.softmax(_SHARPNESS * cosines + (kept[:, None] - 1) * 100, -1), own)
        nearest = _nearest_by_part(cosines, parts, (NAME, DESCRIPTION, PARAMETERS))
        words = self.join(torch.cat([states, heard, states * heard], -1)) + self.matches(
            torch.cat([matches * 2, nearest], -1)
        )
        words = self.norm(self.block(words, mask))

        back = cosines.transpose(1, 2) + (mask[:, None] - 1) * 100
        said = product(torch.softmax(_SHARPNESS * back, -1), states)
        answered = fn.relu(
            self.answered(torch.cat([own, own * said], -1)) + self.how_near(back.amax(-1, keepdim=True) * 4)
        )
        sides = [mean(answered, (parts == part).to(states.dtype)) for part in (NAME, DESCRIPTION)]
        cosine = (unit(mean(meanings, mask)) * unit(mean(wide, kept))).sum(-1)
        summary = torch.cat([peak(words, mask), mean(words, mask), *sides, shares, cosine[:, None]], -1)
        return self.fit(summary)[:, 0] + 10 * self.scale * (cosine - 0.3), cosine, self.unserved(words)


class SlotHead(nn.Module):
    """For each slot and word: that its value starts there, goes on, ends, and is no member of its enum."""

    def __init__(self) -> None:
        super().__init__()
        self.features = Features(SLOT_FEATURE_SIZES)
        self.name, self.join = Linear(2 * NARROW, NARROW), Linear(4 * NARROW, NARROW)
        self.matches = Linear(TOOL_MATCHES + SLOT_MATCHES + 3, NARROW)
        self.first, self.last = nn.ModuleList(map(Block, (1, 2))), nn.ModuleList(map(Block, (1, 3)))
        self.claim, self.rivals = Linear(NARROW, 4), Linear(NARROW + 4, NARROW)
        self.norm, self.out = nn.LayerNorm(NARROW), Linear(NARROW, 4)
        nn.init.constant_(self.out.bias, -1.0)

    def forward(
        self,
        meanings: Tensor,
        states: Tensor,
        mask: Tensor,
        pieces: Tensor,
        parts: Tensor,
        features: Tensor,
        matches: Tensor,
        others: Tensor,
    ) -> tuple[Tensor, Tensor]:
        """A row of each input for each slot. `others` marks, for each, the other slots of its call."""
        wide, own = pieces[..., :WIDE], pieces[..., WIDE:]
        kept, named = (parts > 0).to(states.dtype), (parts == NAME).to(states.dtype)
        slot = (self.name(torch.cat([mean(own, named), mean(own, kept)], -1)) + self.features(features))[
            :, None
        ]
        cosines = product(unit(meanings), wide.transpose(1, 2))
        heard = product(torch.softmax(_SHARPNESS * cosines + (kept[:, None] - 1) * 100, -1), own)
        overall = product(unit(meanings), unit(mean(wide, kept))[..., None]) * 4
        found = torch.cat([matches * 2, _nearest_by_part(cosines, parts, (NAME, DESCRIPTION)), overall], -1)
        words = self.join(torch.cat([states, states * slot, slot.expand_as(states), states * heard], -1))
        words = words + self.matches(found) * 2
        for block in self.first:
            words = block(words, mask)
        claims = (product(others, torch.sigmoid(self.claim(words)).flatten(1))).reshape(words.shape[0], -1, 4)
        usual = (product(others / others.sum(-1, keepdim=True).clamp(min=1), words.flatten(1))).reshape(
            words.shape
        )
        words = words + self.rivals(torch.cat([usual, claims.clamp(max=2)], -1))
        for block in self.last:
            words = block(words, mask)
        words = self.norm(words)
        return words, self.out(words) * 2


class MemberHead(nn.Module):
    """For each member of an enum, and each word: how far the word stands for it."""

    def __init__(self) -> None:
        super().__init__()
        self.join, self.matches = Linear(3 * NARROW, NARROW), Linear(MEMBER_MATCHES + 3, NARROW)
        self.out = Linear(NARROW, 1)
        self.scale = nn.Parameter(torch.tensor(1.0))

    def forward(
        self, meanings: Tensor, words: Tensor, pieces: Tensor, parts: Tensor, matches: Tensor
    ) -> Tensor:
        wide, kept = pieces[..., :WIDE], (parts > 0).to(words.dtype)
        member = mean(pieces[..., WIDE:], kept)[:, None]
        overall = product(unit(meanings), unit(mean(wide, kept))[..., None]) * 4
        nearest = _nearest_by_part(product(unit(meanings), wide.transpose(1, 2)), parts, (NAME, DESCRIPTION))
        hidden = self.join(torch.cat([words, words * member, member.expand_as(words)], -1))
        hidden = fn.relu(hidden + self.matches(torch.cat([matches * 2, nearest, overall], -1)))
        return (self.out(hidden) * 2 + 2 * self.scale * overall)[..., 0]


class SchemaHead(nn.Module):
    """Each piece of a schema's text: its direction, and beside it a narrow state."""

    def __init__(self) -> None:
        super().__init__()
        self.read = Linear(WIDE, NARROW)

    def forward(self, pieces: Tensor) -> Tensor:
        wide = unit(pieces)
        return torch.cat([wide, self.read(wide * 12)], -1)


class Network(nn.Module):
    """The encoder and all its heads, as they are trained."""

    def __init__(self) -> None:
        super().__init__()
        self.encoder = TunedEncoder()
        self.request, self.schema = RequestHead(), SchemaHead()
        self.tool, self.slot, self.member = ToolHead(), SlotHead(), MemberHead()

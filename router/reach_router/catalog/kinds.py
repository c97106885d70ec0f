"""What kind of thing a parameter or a field identifies, as far as names tell."""

from functools import cache, lru_cache
from typing import NamedTuple

from reach_router.catalog.schema import Schema, resolve, types_of
from reach_router.catalog.tool import Tool
from reach_router.language.actions import action_kinds
from reach_router.language.glossary import glossed
from reach_router.language.lexicon import is_light, section
from reach_router.language.words import WORDS_KEPT, split_name, stem, stems

ID = "id"


class Kind(NamedTuple):
    """`customer_id`, `customerIds` and the `id` of `customer.get` are all (customer, id)."""

    noun: str  # singular
    key: str  # "id", "code" or the like; empty where the value is its own name, as a path is

    def __str__(self) -> str:
        return f"{self.noun} {self.key}".strip()


@cache
def reference_words(name: str) -> frozenset[str]:
    return frozenset(section("references")[name])


def singular(noun: str) -> str:
    if noun.endswith("ies"):
        return noun[:-3] + "y"
    if noun.endswith(("sses", "xes", "ches", "shes")):
        return noun[:-2]
    return noun if noun.endswith(("ss", "us", "is")) and noun != "skus" else noun.removesuffix("s")


def kind_of(name: str, tool: Tool) -> Kind:
    """Of one of the tool's parameters, or of a field of its reply."""
    *before, last = split_name(name).split() or [name]
    last = singular(last) or last
    key = ID if last in reference_words("id") else last if last in reference_words("key") else ""
    if not key:
        return Kind(last, "")
    return Kind(singular(before[-1]) if before else noun_of(tool), key)


def is_an_ids_name(name: str) -> bool:
    """Whatever its tool. A key or a code may be a secret, and does not count."""
    return singular(split_name(name).rpartition(" ")[2]) in reference_words("id") | reference_words(
        "self_naming"
    )


def noun_of(tool: Tool) -> str:
    """What the tool is about: "deal" for `crm.list_customer_deals`, `deal.set_stage` and `getDealById`."""
    nouns = _nouns(tool.id)
    described = [leaf.description for name, leaf in tool.leaves.items() if name in reference_words("id")]
    said = set(stems(glossed(" ".join(described))))
    fields = {singular(name) for name in tool.leaves}
    ranked = sorted(nouns, key=lambda noun: (stem(noun) not in said, noun in fields))
    return next(iter(ranked), tool.id)


def verbs_of(tool: Tool) -> frozenset[str]:
    """The kinds of action that its id names."""
    return frozenset(kind for word in split_name(tool.id).split() for kind in action_kinds(stem(word)))


@lru_cache(maxsize=WORDS_KEPT)
def _nouns(tool_id: str) -> tuple[str, ...]:
    """The words of an id that may name a thing, the likeliest first."""
    group, _, name = tool_id.replace("/", ".").rpartition(".")
    own = split_name(name).split()
    own = own[: next((at for at, word in enumerate(own) if at and word in ("by", "for", "of", "to")), None)]
    # "Issue" and "contact" are verbs too, but not beside a plainer one.
    verbs = [word for word in own if word in reference_words("verbs")]
    verbs = verbs or [word for word in own[:1] + own[-1:] if action_kinds(stem(word))] or own[: bool(group)]
    idle = {*reference_words("id"), *reference_words("generic"), *verbs[:1]}
    said = [word for word in reversed([*split_name(group).split(), *own]) if word not in idle]
    said = [word for word in said if not is_light(word) and not word.isdigit()] or said
    return tuple(map(singular, said))


def row_schema(tool: Tool) -> tuple[Schema, bool]:
    """By its `outputSchema`, the fields of what a tool returns, and whether it returns a list of such."""
    root = tool.output_schema or {}
    whole = resolve(root, root)
    fields = {name: resolve(part, root) for name, part in whole.get("properties", {}).items()}
    is_envelope = not any(kind_of(name, tool) == Kind(noun_of(tool), ID) for name in fields)
    for part in (whole, *(fields.values() if is_envelope else ())):
        if "array" in types_of(part) and (inner := resolve(part.get("items"), root).get("properties")):
            return {name: resolve(one, root) for name, one in inner.items()}, True
    return fields, False

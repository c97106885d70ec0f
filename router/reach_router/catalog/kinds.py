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


def noun_of(tool: Tool) -> str:
    """What the tool is about: "deal" for `crm.list_customer_deals`, `deal.set_stage` and `getDealById`."""
    return _noun(tool.id, tool.description)


def verbs_of(tool: Tool) -> frozenset[str]:
    """The kinds of action that its id names."""
    return frozenset(kind for word in split_name(tool.id).split() for kind in action_kinds(stem(word)))


@lru_cache(maxsize=WORDS_KEPT)
def _noun(tool_id: str, description: str) -> str:
    described = set(stems(glossed(description)))
    *groups, own = (split_name(part).split() for part in tool_id.replace("/", ".").split("."))
    cut = next((at for at, word in enumerate(own) if at and word in ("by", "for", "of", "to")), len(own))
    verb = next((word for word in own[:1] + own[cut - 1 : cut] if action_kinds(stem(word))), None)
    idle = reference_words("id") | reference_words("generic") | {verb}
    grouped = [word for group in groups for word in group if word not in idle]
    named = [word for word in own[:cut] if word not in idle and not is_light(word)]
    # In `deal.set_stage` the group is the thing, and in `crm.get_deal` it is not. The description tells.
    is_list = "read" in action_kinds(stem(verb or "")) and any(word != singular(word) for word in named[-1:])
    if is_list:
        likeliest = named[::-1]
    elif grouped and len(own) == 1:
        likeliest = grouped[::-1]
    else:
        likeliest = [*(word for word in grouped[::-1] if stem(word) in described), *named, *grouped[::-1]]
        likeliest.sort(key=lambda word: verb is None and word in own[:1] and len(named) > 1)
    return singular(next(iter(likeliest), split_name(tool_id)))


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

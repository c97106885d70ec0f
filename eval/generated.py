"""Catalogues and tables of any size, for timing. Requests are worded unlike the examples."""

import random
from itertools import product
from typing import Any

_ACTIONS = {
    "get": ("show", "look up", "fetch", "pull up"),
    "list": ("list", "browse", "enumerate", "go through"),
    "create": ("create", "add", "open", "set up"),
    "update": ("update", "edit", "change", "amend"),
    "delete": ("delete", "remove", "erase", "drop"),
    "approve": ("approve", "accept", "authorize", "sign off"),
    "export": ("export", "download", "dump", "extract"),
    "archive": ("archive", "shelve", "retire", "file away"),
    "share": ("share", "send", "forward", "circulate"),
    "print": ("print", "print out", "make a printout of", "get a hard copy of"),
}
_THINGS = """invoice contract ticket report schedule budget shipment account permit claim survey license
    policy warranty receipt manual quote forecast audit roster certificate lease proposal inventory
    reservation subscription refund campaign complaint inspection booking grant payslip timesheet
    checklist blueprint memo agenda voucher catalogue""".split()  # noqa: SIM905
_TRADES = """dental marine retail airline hotel railway pharmacy mining library museum farm bakery legal
    insurance school garage fitness cinema plumbing forestry telecom banking veterinary solar
    textile""".split()  # noqa: SIM905
_EXAMPLES = (
    "{verb} the {trade} {thing} {number}",
    "please {verb} {trade} {thing} number {number}",
    "can you {verb} {thing} {number} for the {trade} team",
    "I need to {verb} our {trade} {thing} {number}",
    "{verb} {thing} {number} in {trade}",
)
_REQUESTS = (
    "could you {verb} that {trade} {thing}, id {number}",
    "we want to {verb} the {thing} {number} from the {trade} side",
    "kindly {verb} my {trade} {thing} {number} for me",
)
_KINDS = list(product(_TRADES, _THINGS, _ACTIONS))
MOST_TOOLS = len(_KINDS)


def _sentence(form: str, kind: tuple[str, str, str], chance: random.Random) -> str:
    trade, thing, action = kind
    verb = chance.choice(_ACTIONS[action])
    return form.format(verb=verb, trade=trade, thing=thing, number=chance.randrange(1_000, 999_999))


def tools(count: int, examples: int = 10, *, free_text: bool = False) -> list[dict[str, Any]]:
    """Each takes an id and, with `free_text`, an optional region."""
    chance = random.Random(0)
    optional = {"region": {"type": "string"}} if free_text else {}
    return [
        {
            "tool": f"{trade}.{thing}.{action}",
            "description": f"{action.title()} a {trade} {thing}",
            "effect": "read" if action in ("get", "list") else "write",
            "parameters": {
                "type": "object",
                "properties": {f"{thing}Id": {"type": "string"}, **optional},
                "required": [f"{thing}Id"],
            },
            "examples": [
                _sentence(_EXAMPLES[turn % len(_EXAMPLES)], (trade, thing, action), chance)
                for turn in range(examples)
            ],
        }
        for trade, thing, action in _KINDS[:count]
    ]


def requests(count: int, tools: int) -> list[tuple[str, str]]:
    """Each with its tool."""
    chance = random.Random(1)
    kinds = chance.choices(_KINDS[:tools], k=count)
    return [(_sentence(chance.choice(_REQUESTS), kind, chance), ".".join(kind)) for kind in kinds]


def rules(count: int, tools: int) -> list[dict[str, Any]]:
    found = []
    for number in range(count):
        trade, thing, action = _KINDS[number % tools]
        verbs = "|".join(_ACTIONS[action])
        sentence = f"({verbs}) [the] {trade} {thing} {{{thing}Id}} at desk {number} [in {{region}}]"
        found.append({"tool": f"{trade}.{thing}.{action}", "sentences": [sentence]})
    return found


def rule_hits(count: int, rules: int, tools: int) -> list[str]:
    chance = random.Random(2)
    return [
        _sentence(f"{{verb}} the {{trade}} {{thing}} {{number}} at desk {rule}", _KINDS[rule % tools], chance)
        + chance.choice(["", f" in zone{rule}"])
        for rule in chance.choices(range(rules), k=count)
    ]


def synonyms(count: int, tools: int) -> list[dict[str, Any]]:
    return [
        {
            "tool": ".".join(_KINDS[number % tools]),
            "parameter": "region",
            "value": f"R{number}",
            "phrases": [f"zone{number}"],
        }
        for number in range(count)
    ]

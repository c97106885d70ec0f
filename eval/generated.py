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


# A start, and a part that is repeated up to the length. `{}` counts up, so that no cache helps.
LONG_REQUESTS = {
    "prose": ("show orders of user 7. ", "We talked on the phone for a while, and it was fine. "),
    "one word": ("show order ", "a"),
    "typos": ("show ", "ordr{}x custmer shiped "),
    "one number": ("refund ", "9"),
    "numbers": ("refund order ", "1{} "),
    "number words": ("refund ", "nine hundred and ninety "),
    "a list": ("check stock of ", "PEN-{}, "),
    "dates": ("orders of user 7 ", "from March 3 to next Friday at 3pm 01/02/2026 "),
    "demands": ("", "cancel order 88{} and "),
    "negations": ("cancel order 731906 ", "if not, no, sorry, don't, unless "),
    "quotes": ("open a ticket ", '"a{}" \'b '),
    "brackets": ("open a ticket ", '{{"a":[('),
    "addresses": ("open a ticket for ", "a.b-c@d.e/"),
    "a rule's start": ("find overdue orders of ", "last month and "),
    "spaces": ("show order 880123", " \t\n"),
    "marks": ("show order e", "\u0301\u200d😀"),
    "ligatures": ("show order ", "\ufdfa\u337f"),  # of 18 letters and of 4
    "Chinese prose": ("查询用户 7 的订单", "我们昨天在电话里聊了很久感觉还不错"),
    "Chinese numerals": ("退款", "九千九百九十九万"),
    "Chinese dates": ("用户7的订单", "上个月三号到下周五下午三点"),
    "Chinese demands": ("", "取消订单88{}，然后"),
    "both languages": ("", "查order {}的status不要refund"),
}


def long_request(shape: str, length: int) -> str:
    start, repeated = LONG_REQUESTS[shape]
    return (start + "".join(map(repeated.format, range(length))))[:length]

"""How much of an agent's traffic Reach comes to settle by itself, when nobody sends feedback.

The wordings are the complete requests of `servers`, drawn by Zipf's law. Each time, one gets other values,
and at random a courtesy or other punctuation. There is no LLM. The labels stand in for an agent that uses
the MCP tools: it says yes if the call that it is asked about is right, and otherwise makes the call itself.
"""

import argparse
import json
import random
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import datetime
from functools import partial
from pathlib import Path
from statistics import mean
from typing import Any, NamedTuple
from unittest.mock import patch

from suites.servers import servers
from suites.suite import SuitePart
from table import data_folder, print_header, print_row

from reach_router import Caller, Router
from reach_router.core.progress import track
from reach_router.evaluation.dataset import Case
from reach_router.interfaces.agents.toolkit import Toolkit

REQUESTS, STEP, WINDOW = 3_000, 600, 300
# Who calls, and whether anything is learned.
RUNS = {"admin": ("admin", True), "another role": ("agent", True), "no learning": ("admin", False)}
ECHO = {"outputSchema": None, "execution": {"type": "python", "function": "builtins:dict"}}
FRAMES = {
    True: [
        "{}",
        "{}",
        "{}",
        "please {}",
        "{} please",
        "can you {}?",
        "{}, thanks",
        "hey, {}",
        "{} for me",
        "now {}",
    ],
    False: ["{}", "{}", "请{}", "麻烦{}", "{}，谢谢"],
}


class AgentTurn(NamedTuple):
    """What came of an agent's first `ask` for one request."""

    settled: bool  # the first `ask` ran the right call
    wrong: bool  # or another


def stands_once(value: Any, text: str) -> re.Pattern[str] | None:
    pattern = re.compile(rf"(?<![\w.-]){re.escape(str(value))}(?![\w-]|\.\w)", re.ASCII)
    return pattern if type(value) in (str, int) and len(pattern.findall(text)) == 1 else None


def kind_of(name: str, value: str) -> tuple[str, bool, bool]:
    return name, value.isascii(), " " in value


def varied(case: Case, pool: dict[Any, list[str]], choices: set[str], chance: random.Random) -> Case:
    """With values that other requests give the same parameter, and other digits."""
    text, arguments = case.text, dict(case.arguments or {})
    for name, value in arguments.items():
        if name in choices or not (place := stands_once(value, text)):
            continue
        if isinstance(value, int):
            other = chance.randint(value // 2 + 1, value) if value > 3 else value
        else:
            drawn = chance.choice(pool[kind_of(name, value)])
            other = re.sub(r"(?<=\d)\d", lambda _: str(chance.randrange(10)), drawn)
        if str(other) not in text:
            text, arguments[name] = place.sub(lambda _, other=other: str(other), text), other
    is_one_sentence = not re.search(r"[.?!。？]( |$)|[\"”]", text)
    frame = chance.choice(FRAMES[text.isascii()]) if is_one_sentence else "{}"
    return case.model_copy(update={"text": frame.format(text), "arguments": arguments})


def traffic(parts: Sequence[SuitePart], count: int) -> Iterator[tuple[int, Case]]:
    chance, pools = random.Random(0), [defaultdict(list) for _ in parts]
    wordings = [
        (n, case) for n, part in enumerate(parts) for case in part.cases if case.tool and not case.missing
    ]
    for number, case in wordings:
        for name, value in case.arguments.items():
            if isinstance(value, str) and stands_once(value, case.text):
                pools[number][kind_of(name, value)].append(value)
    chance.shuffle(wordings)
    weights = [1 / (rank + 10) for rank in range(len(wordings))]  # so that no one wording decides the result
    for number, case in chance.choices(wordings, weights, k=count):
        tool = next(tool for tool in parts[number].catalogue if tool["name"] == case.tool)
        properties = tool["inputSchema"].get("properties", {})
        choices = {
            name
            for name, schema in properties.items()
            if re.search('"enum"|"format"|ref"', json.dumps(schema))
        }
        yield number, varied(case, pools[number], choices, chance)


def converse(toolkit: Toolkit, caller: Caller, case: Case) -> AgentTurn:
    def is_right(reply: dict[str, Any]) -> bool:
        return reply.get("tool") == case.tool and case.tally(reply.get("arguments", {})).exact

    first = reply = toolkit.use("ask", {"text": case.text}, caller).content
    if "question" in reply and is_right(reply):
        reply = toolkit.use("ask", {"text": "yes", "after": reply["request_id"]}, caller).content
    if not (reply["ok"] and is_right(reply)):
        toolkit.use("call", {"tool": case.tool, "arguments": case.arguments}, caller)
    return AgentTurn(first["ok"] and is_right(first), first["ok"] and not is_right(first))


def replay(parts: Sequence[SuitePart], requests: Sequence[tuple[int, Case]], name: str) -> list[AgentTurn]:
    role, learns = RUNS[name]
    options = {"policy": [{"role": "agent", "tools": ["*"]}], "settings": {"templates": {"enabled": learns}}}
    toolkits = [Toolkit(Router([tool | ECHO for tool in part.catalogue], **options)) for part in parts]
    outcomes = []
    for number, case in track(requests, name):
        with as_of(toolkits[number].router, case.now):
            outcomes.append(converse(toolkits[number], Caller("agent", roles=[role]), case))
    return outcomes


def as_of(router: Router, now: datetime | None) -> Any:
    """An agent cannot say what time it is, and the labels' dates count from one moment."""
    return patch.object(router, "ask", partial(router.ask, now=now))


def percent(flags: Iterator[bool]) -> float:
    return 100.0 * mean(flags)


def plot(runs: dict[str, list[AgentTurn]], file: Path) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(7, 4), layout="constrained")
    axes = figure.subplots()
    for name, outcomes in runs.items():
        ends = range(100, len(outcomes) + 1, 25)
        shares = [percent(one.settled for one in outcomes[max(0, end - WINDOW) : end]) for end in ends]
        axes.plot(ends, shares, label=name)
    axes.set(xlabel="requests", ylabel=f"settled locally, percent of the last {WINDOW}", ylim=(0, 100))
    axes.set_title("Five MCP servers, no LLM. The agent only answers and calls", size=10)
    axes.grid(alpha=0.3)
    axes.legend(loc="lower right")
    figure.savefig(file, dpi=110)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=data_folder, required=True, help="the folder that holds servers/")
    parser.add_argument("--requests", type=int, default=REQUESTS, metavar="N")
    parser.add_argument("--plot", type=Path, metavar="FILE", help="needs the `notebooks` extra")
    options = parser.parse_args()
    parts = servers(options.data)
    requests = list(traffic(parts, options.requests))
    runs = {name: replay(parts, requests, name) for name in RUNS}
    print_header(["Requests", *(f"{name}: {figure}" for name in runs for figure in AgentTurn._fields)])
    for start in range(0, len(requests), STEP):
        columns = (
            column
            for outcomes in runs.values()
            for column in zip(*outcomes[start : start + STEP], strict=True)
        )
        print_row([f"{start + 1:,} to {min(start + STEP, len(requests)):,}", *map(percent, columns)])
    if options.plot:
        plot(runs, options.plot)


if __name__ == "__main__":
    main()

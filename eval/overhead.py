"""What the executor adds to a read, with policy and audit, beside one bare pass of the encoder."""

import json
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from reach_router import Caller, Router
from reach_router.retrieval.encoders import load_encoder
from reach_router.settings import Settings

_ROUNDS, _CALLS = 20, 100
_REQUEST = "show me the paid orders of user {} from last week"
_TOOL = {
    "tool": "echo",
    "description": "Return the arguments",
    "effect": "read",
    "parameters": {"type": "object", "properties": {"n": {"type": "integer"}, "phone": {"type": "string"}}},
    "execution": {"type": "python", "function": "builtins:dict"},
}
_GRANT = {
    "role": "clerk",
    "tools": ["echo"],
    "when": "args.n >= 0",
    "mask": ["phone"],
    "rate": "1000000/hour",
}


def _ms(step: Callable[[int], object], number: int) -> float:
    started = time.perf_counter()
    step(number)
    return 1000 * (time.perf_counter() - started)


def main() -> int:
    encoder, clerk = load_encoder(Settings().encoder), Caller(roles=["clerk"])

    def encode(number: int) -> None:
        encoder.encode(_REQUEST.format(number), "query")

    def call(number: int) -> None:
        assert router.call("echo", {"n": number, "phone": "555"}, caller=clerk).data["phone"] == "***"

    passes: list[float] = []
    calls: list[float] = []
    with tempfile.TemporaryDirectory() as folder:
        for name, content in {"index": _TOOL, "rules": {"policy": [_GRANT]}}.items():
            Path(folder, name).mkdir()
            Path(folder, name, "echo.json").write_text(json.dumps(content))
        with Router.load(folder) as router:
            for first in range(0, _ROUNDS * _CALLS, _CALLS):  # in turns, so that both meet the same load
                passes += [_ms(encode, number) for number in range(first, first + _CALLS)]
                calls += [_ms(call, number) for number in range(first, first + _CALLS)]
    one_pass, one_call = statistics.median(passes), statistics.median(calls)
    print(f"median read {one_call:.2f} ms, encoder pass {one_pass:.2f} ms: {one_call / one_pass:.2f} passes")
    return 0 if one_call <= one_pass else 1


if __name__ == "__main__":
    sys.exit(main())

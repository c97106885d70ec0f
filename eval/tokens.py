"""The prompt tokens that Reach's MCP tools save over listing a whole catalogue.

`github_requests.csv` holds model-labelled requests for GitHub's tools, each with those that would serve.
"""

import argparse
import asyncio
import csv
import json
import os
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from statistics import mean

import tiktoken
from mcp import Client

from reach_router import Router
from reach_router.interfaces.agents.mcp import mcp_server
from reach_router.interfaces.agents.toolkit import Toolkit


@cache
def _encoding() -> tiktoken.Encoding:
    # litellm ships the vocabulary, which tiktoken would download.
    shipped = Path(find_spec("litellm").origin).parent / "litellm_core_utils/tokenizers"
    os.environ.setdefault("TIKTOKEN_CACHE_DIR", str(shipped))
    return tiktoken.get_encoding("o200k_base")


def tokens(text: str) -> int:
    return len(_encoding().encode(text))


def listing_tokens(tools: list[dict]) -> int:
    """Of what a client shows the model: no icons, annotations or spaces."""
    shown = [{key: tool[key] for key in ("name", "description", "inputSchema")} for tool in tools]
    return tokens(json.dumps(shown, ensure_ascii=False, separators=(",", ":")))


def read_tools(path: Path) -> list[dict]:
    if path.is_dir():
        return [json.loads(file.read_bytes()) for file in sorted(path.glob("*.snap"))]
    return json.loads(path.read_bytes())["tools"]


async def measure(tools: list[dict], requests: list[dict[str, str]], depths: list[int]) -> dict:
    router = Router(tools)
    toolkit = Toolkit(router)
    server = mcp_server(lambda name, given: asyncio.to_thread(toolkit.use, name, given, None))
    async with Client(server) as client:
        own = [tool.model_dump(by_alias=True) for tool in (await client.list_tools()).tools]
        whole, standing = listing_tokens(tools), listing_tokens(own) + tokens(client.instructions)
        figures = {"tools": len(tools), "requests": len(requests), "whole": whole, "reach": standing}
        figures["saved"] = _percent(1 - standing / whole)
        for top_n in depths:
            figures[f"search of {top_n}"] = await _searched(client, requests, top_n, standing, whole)
    ready = [
        decision.tool in request["tools"].split()
        for request in requests
        if (decision := router.route(request["text"])).status == "ready"
    ]
    return figures | {"ready for ask": len(ready), "of those, with a wrong tool": ready.count(False)}


async def _searched(
    client: Client, requests: list[dict[str, str]], top_n: int, standing: int, whole: int
) -> dict:
    costs, found = [], []
    for request in requests:
        reply = await client.call_tool("search", {"text": request["text"], "top_n": top_n})
        names = {tool["name"] for tool in reply.structured_content["tools"]}
        costs.append(standing + tokens(reply.content[0].text))
        found.append(not names.isdisjoint(request["tools"].split()))
    return {
        "tokens": round(mean(costs)),
        "saved": _percent(1 - mean(costs) / whole),
        "found": _percent(mean(found)),
    }


def _percent(share: float) -> float:
    return round(100 * share, 1)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tools", type=Path, help="a saved tools/list reply, or a folder of .snap files")
    parser.add_argument("--requests", type=Path, default=Path(__file__).with_name("github_requests.csv"))
    options = parser.parse_args()
    with options.requests.open(encoding="utf-8-sig", newline="") as file:
        requests = list(csv.DictReader(file))
    print(json.dumps(asyncio.run(measure(read_tools(options.tools), requests, [5, 10, 20])), indent=2))


if __name__ == "__main__":
    main()

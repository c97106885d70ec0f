"""What long requests and large replies cost the other callers of a server."""

import argparse
import json
import re
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import count
from pathlib import Path
from threading import Event, Thread

from servers import copy_of_shop, new_key, serving
from serving import REQUESTS

LEAST_SHARE = 0.5
MOST_ADDED_MB = 300
_NUMBERS = count(1_000_000)


def post(url: str, key: str, path: str, body: dict) -> tuple[int, int]:
    """The status, and the size of the reply."""
    with closing(HTTPConnection(url.removeprefix("http://"), timeout=600)) as connection:
        connection.request("POST", path, json.dumps(body), {"Authorization": f"Bearer {key}"})
        response = connection.getresponse()
        return response.status, len(response.read())


def routing(url: str, key: str, stop: Event, chars: int = 0) -> list[float]:
    """One client, until `stop`. Gives the seconds of each request that was served."""
    served = []
    with suppress(OSError):  # the server has been stopped under a request that waited
        while not stop.is_set():
            number, started = next(_NUMBERS), time.perf_counter()
            text = REQUESTS[number % len(REQUESTS)].replace("#", str(number))
            text = (f"{text}, " * chars)[:chars] if chars else text
            if post(url, key, "/v1/route", {"text": text})[0] == 200 and not stop.is_set():
                served.append(time.perf_counter() - started)
    return served


def long_requests(seconds: int) -> bool:
    with copy_of_shop() as project, serving(project) as (server, url), ThreadPoolExecutor(12) as pool:
        keys = [new_key(project, f"agent-{n}") for n in range(12)]

        def rate(seconds: int) -> float:
            stop = Event()
            clients = [pool.submit(routing, url, key, stop) for key in keys[:4]]
            time.sleep(seconds)
            stop.set()
            return sum(len(client.result()) for client in clients) / seconds

        rate(3)
        alone, stop = rate(seconds), Event()
        hogs = [pool.submit(routing, url, key, stop, 8_000) for key in keys[4:]]
        crowded = rate(seconds)
        stop.set()
        server.kill()
        long = sum(len(hog.result()) for hog in hogs)
    print(f"four clients alone: {alone:.0f}/s; beside eight of 8,000 characters: {crowded:.0f}/s")
    print(f"share {crowded / alone:.0%}; long requests served: {long}")
    return crowded >= LEAST_SHARE * alone and long > 0


class _LargeReply(BaseHTTPRequestHandler):
    body = json.dumps(
        [{"id": n, "name": f"user {n}", "phone": f"555{n:07}", "amount": n / 4} for n in range(113_000)]
    ).encode()

    def do_GET(self) -> None:
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(self.body)

    def log_message(self, *_: object) -> None:
        pass


def _memory_mb(pid: int, field: str) -> float:
    return int(re.search(rf"{field}:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[1]) / 1e3


def large_replies(_seconds: int) -> bool:
    """Through a mask, which copies every row. It reads /proc, so it needs Linux."""
    with copy_of_shop() as project, ThreadingHTTPServer(("127.0.0.1", 0), _LargeReply) as rows:
        Thread(target=rows.serve_forever, daemon=True).start()
        tool = {
            "tool": "order.dump",
            "description": "Dump all rows",
            "effect": "read",
            "parameters": {"properties": {"n": {"type": "integer"}}},
            "execution": {"type": "http", "url": f"http://127.0.0.1:{rows.server_port}"},
        }
        (project / "index/dump.json").write_text(json.dumps(tool))
        key, other, stop = new_key(project, "reader", "support"), new_key(project, "other"), Event()
        with serving(project) as (server, url), ThreadPoolExecutor(7) as pool:
            post(url, key, "/v1/ask", {"text": "show order 880123"})
            bystander = pool.submit(routing, url, other, stop)
            time.sleep(3)
            Path(f"/proc/{server.pid}/clear_refs").write_text("5")  # resets the peak
            before, started = _memory_mb(server.pid, "VmRSS"), time.perf_counter()
            calls = [{"tool": "order.dump", "arguments": {"n": n}} for n in range(6)]
            replies = list(pool.map(lambda call: post(url, key, "/v1/tools/execute", call), calls))
            took, added = time.perf_counter() - started, _memory_mb(server.pid, "VmHWM") - before
            stop.set()
            slowest = max(bystander.result())
    print(f"six replies of {len(_LargeReply.body) / 1e6:.1f} MB: {replies}, in {took:.1f} s")
    print(f"memory added at the peak: {added:.0f} MB; another client's slowest request: {slowest:.2f} s")
    return added < MOST_ADDED_MB and all(status == 200 for status, _ in replies)


def main() -> None:
    measures = {"long-requests": long_requests, "large-replies": large_replies}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("measure", choices=measures)
    parser.add_argument("--seconds", type=int, default=20, help="of each rate that is measured")
    options = parser.parse_args()
    sys.exit(0 if measures[options.measure](options.seconds) else "the figure was not met")


if __name__ == "__main__":
    main()

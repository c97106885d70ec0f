"""The service of the fault benchmark. It prints its port, and counts all that it receives."""

import asyncio
import random
import socket
import struct
from collections import Counter

from aiohttp import web

FAULTS = ("drop", "delay", "reset", "reject")
FAULT_SHARE = 0.2
DELAY_SECONDS = 1.0
WORKERS = 32
WORK_SECONDS = 0.1


class FaultyService:
    """Answers calls or fails them, and counts what it received and applied."""

    def __init__(self) -> None:
        self._random = random.Random(0)
        self._workers = asyncio.Semaphore(WORKERS)
        self._counts: dict[str, Counter[str]] = {
            name: Counter() for name in ("received", "applied", "faults")
        }

    async def counts(self, request: web.Request) -> web.Response:
        return web.json_response(self._counts)

    async def serve(self, request: web.Request) -> web.Response:
        mode, name = request.match_info["mode"], request.match_info["name"]
        self._counts["received"][name] += 1
        fault = {"down": "reset", "stuck": "hang"}.get(mode)
        if mode == "flaky" and self._random.random() < FAULT_SHARE:
            fault = self._random.choice(FAULTS)
        self._counts["faults"][fault or "none"] += 1
        if fault == "reject":
            return web.Response(status=self._random.choice([429, 503]), headers={"Retry-After": "0"})
        # The worst case for a caller: the write is done, and only its reply goes astray.
        if request.method != "GET" and mode != "down":
            self._counts["applied"][name] += 1
        if fault in ("drop", "reset"):
            _hang_up(request, reset=fault == "reset")
        elif fault:
            await asyncio.sleep(DELAY_SECONDS if fault == "delay" else 3600)
        elif mode == "steady":
            async with self._workers:
                await asyncio.sleep(WORK_SECONDS)
        return web.json_response({"name": name})


def _hang_up(request: web.Request, *, reset: bool) -> None:
    if request.transport:
        if reset:
            linger = struct.pack("ii", 1, 0)
            request.transport.get_extra_info("socket").setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, linger)
        request.transport.abort()


def main() -> None:
    service, app = FaultyService(), web.Application()
    app.add_routes([web.get("/counts", service.counts), web.route("*", "/{mode}/{name}", service.serve)])
    listener = socket.create_server(("127.0.0.1", 0))
    print(listener.getsockname()[1], flush=True)
    web.run_app(app, sock=listener, print=None, access_log=None)


if __name__ == "__main__":
    main()

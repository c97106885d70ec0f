"""Running the application under uvicorn."""

import asyncio
import ctypes
import logging
import platform
import signal
import socket
from ipaddress import ip_address
from pathlib import Path
from typing import TYPE_CHECKING

import uvicorn
from fastapi import FastAPI

from reach_router.core.errors import InputError
from reach_router.interfaces.server.app import create_app
from reach_router.interfaces.server.protocol import Protocol
from reach_router.interfaces.server.state import Server
from reach_router.interfaces.server.telemetry.logs import log_as_json
from reach_router.interfaces.server.telemetry.spans import export_spans
from reach_router.router import Router
from reach_router.storage import keys

if TYPE_CHECKING:
    from reach_router.interfaces.server.grpc.service import GrpcListener

_BACKLOG = 2_048
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3  # of malloc.h
_KEEP_ALIVE_SECONDS = 75  # longer than a load balancer's, so that it is the one to close

logger = logging.getLogger("reach_router")


class Listener(uvicorn.Server):
    """uvicorn's server, tied to the start and shutdown of Reach's, and of its gRPC listener."""

    def __init__(self, app: FastAPI, grpc_port: int | None = None) -> None:
        self.server: Server = app.state.server
        self.grpc_url: str | None = None
        self._app, self._grpc_port = app, grpc_port
        self._grpc: GrpcListener | None = None
        config = uvicorn.Config(
            app,
            http=Protocol,
            ws="none",
            lifespan="on",
            log_config=None,
            access_log=False,
            proxy_headers=False,
            server_header=False,
            backlog=_BACKLOG,
            timeout_keep_alive=_KEEP_ALIVE_SECONDS,
            timeout_graceful_shutdown=self.server.settings.server.shutdown_seconds,
        )
        super().__init__(config)

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        if sockets and not ip_address(sockets[0].getsockname()[0]).is_unspecified:
            self.server.url = url_of(sockets[0])
        if sockets and self._grpc_port is not None:
            from reach_router.interfaces.server.grpc.service import GrpcListener

            self._grpc = GrpcListener(self._app, self.server, self.server_state.tasks)
            self.grpc_url = self._grpc.listen(sockets[0].getsockname()[0], self._grpc_port)
        await super().startup(sockets)
        if self._grpc and self.started:
            await self._grpc.start()
            logger.info("serving gRPC at %s", self.grpc_url, extra={"facts": {"grpc_url": self.grpc_url}})

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        self.server.closing.set()
        stopping = [self._grpc.stop(self.config.timeout_graceful_shutdown or 0)] if self._grpc else []
        await asyncio.gather(*stopping, super().shutdown(sockets))


def listen(host: str, port: int) -> socket.socket:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        bound = socket.create_server((host, port), family=family, backlog=_BACKLOG)
    except (OSError, TypeError) as error:
        raise InputError(f"cannot listen on {host}, port {port}: {error}") from None
    # Connections inherit it. Without uvloop nothing else sets it, and each reply would wait for an ACK.
    bound.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return bound


def url_of(bound: socket.socket) -> str:
    host, port = bound.getsockname()[:2]
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def run(project: Path, host: str, port: int, grpc_port: int | None = None) -> None:
    for stop in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stop, _exit)  # uvicorn raises the signal again, once it has shut down
    _return_large_blocks()
    log_as_json()
    export_spans()
    with Router.load(project) as router, listen(host, port) as bound:
        listener = Listener(create_app(router), grpc_port)
        router.project.check_storage()  # so that a fault is reported now, and not to a caller
        if not any(key.state == "active" for key in keys.listed(router.project.database)):
            logger.warning("there is no key yet: make one with `reach keys create AGENT --role ROLE`")
        logger.info(
            "serving %s tools at %s",
            len(router.tools),
            url_of(bound),
            extra={"facts": {"url": url_of(bound)}},
        )
        listener.run([bound])


def _return_large_blocks() -> None:
    """Once glibc has freed one large block it keeps the next, for each thread, which doubles the peak."""
    if platform.libc_ver()[0] == "glibc":
        libc = ctypes.CDLL(None)
        libc.mallopt(_M_MMAP_THRESHOLD, 2**20)
        libc.mallopt(_M_TRIM_THRESHOLD, 2**22)


def _exit(*_: object) -> None:
    raise SystemExit(0)

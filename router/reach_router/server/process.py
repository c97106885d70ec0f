"""Running the application under uvicorn."""

import logging
import socket
from pathlib import Path

import uvicorn
from fastapi import FastAPI

from reach_router.errors import InputError
from reach_router.router import Router
from reach_router.server.app import create_app
from reach_router.server.state import Server

_BACKLOG = 2_048
_KEEP_ALIVE_SECONDS = 75  # longer than a load balancer's, so that it is the one to close

logger = logging.getLogger("reach_router")


class Listener(uvicorn.Server):
    def __init__(self, app: FastAPI) -> None:
        self.server: Server = app.state.server
        config = uvicorn.Config(
            app,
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

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        self.server.closing.set()
        await super().shutdown(sockets)


def listen(host: str, port: int) -> socket.socket:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        return socket.create_server((host, port), family=family, backlog=_BACKLOG)
    except (OSError, TypeError) as error:
        raise InputError(f"cannot listen on {host}, port {port}: {error}") from None


def url_of(bound: socket.socket) -> str:
    host, port = bound.getsockname()[:2]
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def run(project: Path, host: str, port: int) -> None:
    logging.basicConfig(level=logging.INFO)
    app = create_app(Router.load(project))
    with listen(host, port) as bound:
        logger.info("serving %s", url_of(bound))
        Listener(app).run([bound])

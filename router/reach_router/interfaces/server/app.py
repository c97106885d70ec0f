"""The ASGI application: its routes, and what runs beside them."""

from collections.abc import AsyncIterator, Callable
from contextlib import AbstractAsyncContextManager, AsyncExitStack, asynccontextmanager
from importlib.metadata import version
from typing import Any

from fastapi import APIRouter, FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException

from reach_router.interfaces.server import mcp
from reach_router.interfaces.server.console import routes as console
from reach_router.interfaces.server.gate import AdmissionMiddleware
from reach_router.interfaces.server.replies import Error, refusal_for
from reach_router.interfaces.server.routes import (
    approvals,
    audit,
    jobs,
    plans,
    registry,
    requests,
    status,
    tools,
)
from reach_router.interfaces.server.state import Server
from reach_router.interfaces.server.telemetry.observer import Observer
from reach_router.router import Router

ROUTES: list[APIRouter] = [
    requests.api,
    tools.api,
    registry.api,
    approvals.api,
    plans.api,
    jobs.api,
    audit.api,
    status.api,
    console.api,
]
# Each is entered before the first request, and left after the last.
LIFESPANS: list[Callable[[FastAPI, Server], AbstractAsyncContextManager[object]]] = [
    mcp.serving,
    jobs.working,
]
# What can be read without a key. A closing `*` makes a prefix.
PUBLIC = [
    "/healthz",
    *console.PUBLIC,
]


class _App(FastAPI):
    def openapi(self) -> dict[str, Any]:
        # The gate checks keys, so no route declares them.
        document = super().openapi()
        document["components"]["securitySchemes"] = {"key": {"type": "http", "scheme": "bearer"}}
        document["security"] = [{"key": []}]
        return document


def create_app(router: Router) -> FastAPI:
    server = Server(router)

    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[None]:
        async with AsyncExitStack() as stack:
            stack.callback(server.close)
            server.start()
            for running in LIFESPANS:
                await stack.enter_async_context(running(app, server))
            yield

    app = _App(
        title="Reach",
        version=version("reach-router"),
        lifespan=lifespan,
        docs_url=None,  # both pages load their scripts from outside
        redoc_url=None,
        responses={"default": {"model": Error, "description": "A refusal or a failure."}},
        exception_handlers={HTTPException: _refuse, RequestValidationError: _refuse},
        generate_unique_id_function=lambda route: route.name,
        telemetry={"tracing": False, "metrics": False, "logs": False},
    )
    app.state.server = server
    for routes in ROUTES:
        app.include_router(routes)
    app.add_middleware(AdmissionMiddleware, server=server, public=PUBLIC)
    app.add_middleware(Observer, metrics=server.metrics)
    return app


async def _refuse(request: Request, error: Exception) -> Response:
    response = refusal_for(error).response()
    response.headers.update(getattr(error, "headers", None) or {})
    return response

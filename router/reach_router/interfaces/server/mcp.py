"""MCP over streamable HTTP. It keeps no session, so each request may go to any server."""

from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from dataclasses import dataclass
from typing import Any

from fastapi import FastAPI
from mcp.server.streamable_http_manager import StreamableHTTPASGIApp, StreamableHTTPSessionManager
from mcp.server.transport_security import TransportSecuritySettings
from starlette.routing import Route
from starlette.types import Receive, Scope, Send

from reach_router.core.decision import Caller, Decision
from reach_router.interfaces.agents.conversation import Conversation
from reach_router.interfaces.agents.mcp import mcp_server
from reach_router.interfaces.agents.questions import MOST_OPEN, OPEN_SECONDS
from reach_router.interfaces.agents.reminders import Reminders
from reach_router.interfaces.agents.replies import AgentReply
from reach_router.interfaces.agents.toolkit import Toolkit
from reach_router.interfaces.server.exchange import current
from reach_router.interfaces.server.state import Server, caller
from reach_router.storage import questions


@dataclass(frozen=True)
class StoredQuestions:
    """Open questions and conversations in the database, where every server finds them."""

    server: Server

    def keep(self, decision: Decision, owner: Caller) -> None:
        questions.keep(self.server.project.database, decision, owner, OPEN_SECONDS, MOST_OPEN)

    def take(self, request_id: str, caller: Caller) -> Decision | None:
        usable = request_id.isalnum()  # PostgreSQL raises on a NUL
        return questions.take(self.server.project.database, request_id, caller) if usable else None

    def remember(self, conversation: Conversation, owner: Caller) -> None:
        written = conversation.model_dump(mode="json", exclude_defaults=True)
        questions.remember(self.server.project.database, written, owner, OPEN_SECONDS, MOST_OPEN)

    def recall(self, caller: Caller) -> Conversation:
        return Conversation.model_validate(questions.recall(self.server.project.database, caller) or {})


class _Endpoint(StreamableHTTPASGIApp):
    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        current.get().route = "/mcp"  # for logs and metrics; only FastAPI's own routes name themselves
        await super().__call__(scope, receive, send)


@asynccontextmanager
async def serving(app: FastAPI, server: Server) -> AsyncIterator[None]:
    reminders = Reminders()

    async def use(name: str, given: Mapping[str, Any]) -> AgentReply:
        exchange = current.get()
        # No idempotency key: an MCP client sends the same headers with every call.
        toolkit = Toolkit(
            server.router,
            StoredQuestions(server),
            traceparent=exchange.traceparent,
            hops=exchange.hops,
            context=exchange.context,
        )
        reply = await server.run(toolkit.use, name, given, caller())
        if reply.result:
            exchange.note(reply.result)
        return reminders.added_to(reply, caller())

    manager = StreamableHTTPSessionManager(
        mcp_server(use),
        stateless=True,
        json_response=True,
        # A rebound host name brings no key, so any may be used. Web pages, which send an Origin, are refused.
        security_settings=TransportSecuritySettings(validate_host=False),
        max_request_body_size=2**62,  # the gate has applied the setting
    )
    # A redirect from one to the other would name http:// behind a proxy that ends TLS.
    for path in ("/mcp", "/mcp/"):
        app.router.routes.append(Route(path, _Endpoint(manager), include_in_schema=False))
    async with manager.run():
        yield

"""One request to a provider, through litellm: within a deadline, and among a limited number."""

import os
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cache
from http import HTTPStatus
from time import monotonic
from typing import Any

from reach_router.core.settings import LlmSettings

# On import, litellm would otherwise read `.env` and fetch price lists and headers from the internet.
_QUIET_IMPORT = {
    "LITELLM_MODE": "PRODUCTION",
    "LITELLM_OFFLINE_MODE": "true",
    "LITELLM_LOCAL_MODEL_COST_MAP": "True",
    "LITELLM_LOCAL_ANTHROPIC_BETA_HEADERS": "True",
}
_FAULT_CODES: dict[object, str] = {
    HTTPStatus.REQUEST_TIMEOUT: "llm_timeout",
    HTTPStatus.TOO_MANY_REQUESTS: "llm_rate_limited",
}


class LlmFault(Exception):
    """`detail` never quotes the provider, whose messages may echo a key."""

    def __init__(self, code: str, detail: str = "", *, sent: bool = True) -> None:
        super().__init__(code)
        self.code = code
        self.detail = detail
        self.sent = sent


@dataclass(frozen=True)
class Reply:
    """What a provider answered, and what that cost."""

    text: str
    calls: list[tuple[str, str]]  # each name, and its arguments as JSON
    refused: bool
    cut_short: bool
    input_tokens: int
    output_tokens: int
    cost: float | None


class Client:
    """Calls the configured provider."""

    def __init__(self, settings: LlmSettings) -> None:
        self.settings = settings
        self._workers = ThreadPoolExecutor(settings.max_concurrent, thread_name_prefix="reach-llm")

    def deadline(self) -> float:
        _litellm()  # the import takes seconds, which the first request must not be charged for
        return monotonic() + self.settings.timeout_ms / 1000

    def complete(self, messages: list[dict[str, str]], tools: list[dict[str, Any]], deadline: float) -> Reply:
        # litellm's timeout is for each read from the socket, so the deadline is kept here.
        future = self._workers.submit(self._send, messages, tools, self._key(), deadline)
        try:
            return future.result(deadline - monotonic())
        except TimeoutError:
            if future.cancel():
                raise LlmFault("llm_overloaded", sent=False) from None
            raise LlmFault("llm_timeout") from None

    def _key(self) -> str | None:
        variable = self.settings.api_key_env
        if variable is None:
            # With no key, litellm would send the provider's usual one to any `api_base`.
            return "unused" if self.settings.api_base else None
        if not os.environ.get(variable):
            raise LlmFault("llm_failed", "the variable that llm.api_key_env names is not set", sent=False)
        return os.environ[variable]

    def _send(
        self, messages: list[dict[str, str]], tools: list[dict[str, Any]], key: str | None, deadline: float
    ) -> Reply:
        litellm = _litellm()
        if (remaining := deadline - monotonic()) <= 0:
            raise LlmFault("llm_overloaded", sent=False)
        try:
            response = litellm.completion(
                model=self.settings.model,
                api_base=self.settings.api_base,
                api_key=key,
                messages=messages,
                tools=tools,
                temperature=0,
                max_tokens=self.settings.max_tokens,
                timeout=remaining,
                max_retries=0,
                drop_params=True,
            )
        except litellm.ContentPolicyViolationError:
            raise LlmFault("llm_refused") from None
        except Exception as error:  # litellm has no base class of its own
            code = _FAULT_CODES.get(getattr(error, "status_code", None), "llm_failed")
            raise LlmFault(code, type(error).__name__) from None
        return _reply(response)


def _reply(response: Any) -> Reply:
    if not response.choices:
        raise LlmFault("llm_malformed")
    choice = response.choices[0]
    message = choice.message
    extras = getattr(message, "provider_specific_fields", None) or {}
    refusal = getattr(message, "refusal", None) or extras.get("refusal")  # its place varies by release
    functions = (getattr(call, "function", None) for call in message.tool_calls or ())
    usage = getattr(response, "usage", None)
    return Reply(
        text=str(message.content or ""),
        calls=[(str(function.name), str(function.arguments)) for function in functions if function],
        refused=choice.finish_reason == "content_filter" or bool(refusal),
        cut_short=choice.finish_reason == "length",
        input_tokens=getattr(usage, "prompt_tokens", None) or 0,
        output_tokens=getattr(usage, "completion_tokens", None) or 0,
        cost=response._hidden_params.get("response_cost"),
    )


@cache
def _litellm() -> Any:
    for name, value in _QUIET_IMPORT.items():
        os.environ.setdefault(name, value)
    import litellm

    litellm.suppress_debug_info = True  # or each error prints advice to stdout
    return litellm

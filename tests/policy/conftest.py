import pytest

from reach_router import Router

TEXT = {"type": "string"}
ECHO = {
    "tool": "echo",
    "description": "Say it back",
    "effect": "read",
    "parameters": {
        "type": "object",
        "properties": {
            "amount": {"type": "number"},
            "currency": {"enum": ["CNY", "USD"], "default": "CNY"},
            "owner": TEXT,
            "shop": {"type": "integer"},
            "scope": {"type": "object", "properties": {"tenant": TEXT}},
        },
    },
    "execution": {"type": "python", "function": "builtins:dict"},
}


@pytest.fixture
def echo():
    """A router whose tool returns its arguments. Each entry is for the role `clerk` unless it says."""

    def build(*entries, **keys):
        return Router(
            [ECHO | keys], policy=[{"role": "clerk", "tools": ["echo"]} | entry for entry in entries]
        )

    return build

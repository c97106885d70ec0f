"""No `sensitive` value reaches the provider."""

import json
import re

import pytest

from reach_router import Router
from reach_router.routing.llm import fallback

TEXT = {"type": "string"}
LOGIN = {
    "tool": "login",
    "description": "Log a user in with a password. 用密码登录。",
    "parameters": {
        "type": "object",
        "properties": {"user": TEXT, "password": TEXT | {"minLength": 6}},
        "required": ["user", "password"],
    },
    "sensitive": ["password"],
    "examples": [
        {"text": 'log in user u1 with password "abc123"', "arguments": {"user": "u1", "password": "abc123"}}
    ],
}


@pytest.fixture
def router(provider, monkeypatch):
    monkeypatch.setattr(fallback, "_is_open", lambda *_: True)  # however sure the binder is
    return Router([LOGIN], settings={"llm": provider.settings()})


def sent(provider):
    return json.loads(provider.requests[0]["messages"][1]["content"])["request"]


@pytest.mark.parametrize(
    ("text", "parts"),
    [
        ('log in user u7 with password "hunter2-9911"', ["hunter2", "9911"]),
        ("log in user u7, swordfish does it", ["swordfish"]),
        ("log in user u7 with password correct horse battery", ["horse", "battery"]),
        ("log in user u7 password=Tr0ub4dor&3, I repeat Tr0ub4dor&3", ["Tr0ub", "dor&3"]),
        ("log in user u7 with password 1988-04-17", ["1988", "04-17"]),
        ("用户u7登录，密码是芝麻开门8848", ["芝麻", "8848"]),
    ],
)
def test_a_secret_is_not_sent_whether_or_not_the_binder_found_it(provider, router, text, parts):
    router.route(text, tool="login")
    assert "HIDDEN_" in sent(provider)
    assert [part for part in parts if part in json.dumps(provider.requests, ensure_ascii=False)] == []


def test_the_value_is_put_back_and_a_repair_does_not_quote_it(provider, router):
    secret = "k\\9-Z81"
    text = f'log in user u7 with password "{secret}"'
    router.route(text, tool="login")
    user, password = re.findall(r"HIDDEN_\d+", sent(provider))
    provider.calls(
        ("login", {"user": password, "password": user}),
        ("login", {"user": user, "password": f"[{password}]"}),
    )
    decision = router.route(text, tool="login")
    assert (decision.stage, decision.llm_calls) == ("llm", 2)
    assert decision.arguments == {"user": "u7", "password": secret}
    assert not any(word in str(provider.requests) for word in ("Z81", "u7"))

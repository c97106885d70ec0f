import json

import pytest

from reach_router import Router

TEXT = {"type": "string"}
DATE = {"type": "string", "format": "date"}


def tool(name, description, properties, required=(), effect="write", **rest):
    return {
        "tool": name,
        "description": description,
        "effect": effect,
        "parameters": {"type": "object", "properties": properties, "required": list(required)},
        "execution": {"type": "python", "function": "builtins:dict"},
        **rest,
    }


TOOLS = [
    tool("table.copy", "Copy a table. 复制一张表。", {"source": TEXT, "target": TEXT}, ["source", "target"]),
    tool("table.diff", "Compare two tables", {"left": TEXT, "right": TEXT}, ["left", "right"], "read"),
    tool(
        "order.query",
        "List a user's orders. 查询用户的订单。",
        {"userId": TEXT, "status": {"enum": ["paid", "shipped"]}, "startDate": DATE, "endDate": DATE},
        ["userId"],
        "read",
    ),
    tool(
        "pay",
        "Pay suppliers",
        {
            "supplierIds": {"type": "array", "items": TEXT},
            "amount": {"type": "number", "maximum": 1000},
            "currency": {"enum": ["EUR", "USD"]},
        },
    ),
    tool("note.add", "Add a note", {"message": TEXT}, ["message"]),
]


@pytest.fixture
def tools():
    return json.loads(json.dumps(TOOLS))


@pytest.fixture
def router(tools):
    return Router(tools)


@pytest.fixture
def load(tmp_path, tools):
    """Writes `tools` as they now are, and starts a router on them."""

    def start():
        (tmp_path / "index").mkdir(exist_ok=True)
        (tmp_path / "index/tools.json").write_text(json.dumps(tools))
        return Router.load(tmp_path)

    return start


@pytest.fixture
def teach():
    def correct(router, text, tool, caller=None, now=None, **arguments):
        asked = router.ask(text, caller=caller, now=now)
        return router.feedback(asked.request_id, tool=tool, arguments=arguments)

    return correct

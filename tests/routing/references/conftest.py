"""A CRM unlike that of `eval/crm`: dotted ids, string keys, a bare `id`, a search and a paged list."""

import sys
from copy import deepcopy
from itertools import count
from types import ModuleType

import pytest

from reach_router import Caller, Router

SEED = {
    "companies": [
        {"id": "co_1", "name": "Acme", "region": "east", "email": "hello@acme.example"},
        {"id": "co_2", "name": "Globex Corporation", "region": "east", "email": "hi@globex.example"},
        {"id": "co_3", "name": "Brightwater Mills", "region": "east"},
        {"id": "co_4", "name": "Northwind", "region": "east"},
        {"id": "co_5", "name": "Northwind", "region": "west"},
        {"id": "co_6", "name": "Initech", "region": "west"},
        {"id": "co_7", "name": "3M", "region": "east"},
        {"id": "co_8", "name": "Macy's", "region": "east"},
        {"id": "co_9", "name": "华信科技有限公司", "region": "east"},
        {"id": "co_10", "name": "Phoenix", "region": "east"},
    ],
    "tickets": [
        {"id": 11, "subject": "Login broken", "company_id": "co_1"},
        {"id": 12, "subject": "Late invoice", "company_id": "co_1"},
        {"id": 13, "subject": "Phoenix", "company_id": "co_2"},
    ],
    "agents": [
        {"id": 21, "first_name": "Dana", "last_name": "Whitfield"},
        {"id": 22, "first_name": "Omar", "last_name": "Haddad"},
    ],
}
TEXT, NUMBER = {"type": "string"}, {"type": "integer"}
LOOKUPS = [
    {"parameter": "company_id", "from": "company.list", "match": ["name", "email"], "value": "id"},
    {"parameter": "company_ids", "from": "company.list", "match": ["name", "email"], "value": "id"},
    {"tool": "ticket.*", "parameter": "id", "from": "ticket.list", "match": "subject", "value": "id"},
    {"parameter": "assignee_id", "from": "agent.search", "match": ["first_name", "last_name"], "search": "q"},
]
POLICY = [
    {"role": "east", "tools": ["company.*"]},
    {"role": "east", "tools": ["company.list"], "rows": "row.region == 'east'", "mask": ["email"]},
    {"role": "blind", "tools": ["company.archive"]},
    {"role": "own", "tools": ["ticket.list"], "when": "args.company_id == 'co_1'"},
]


def _tool(name, description, effect, required=(), output=None, /, **parameters):
    schema = {"type": "object", "properties": parameters, "required": list(required)}
    execution = {"type": "python", "function": f"helpdesk:{name.replace('.', '_')}"}
    returns = {"outputSchema": {"type": "object", "properties": output}} if output else {}
    return {
        "tool": name,
        "description": description,
        "effect": effect,
        "parameters": schema,
        "execution": execution,
    } | returns


TOOLS = [
    _tool("company.list", "List companies. 列出公司。", "read") | {"result": {"maxItems": 4}},
    _tool("company.get", "Show one company. 查看一家公司。", "read", ["company_id"], company_id=TEXT),
    _tool("company.create", "Create a company. 新建公司。", "write", ["name"], {"id": TEXT}, name=TEXT),
    _tool("company.archive", "Archive a company. 归档公司。", "write", ["company_id"], company_id=TEXT),
    _tool("company.delete", "Delete a company. 删除公司。", "write", ["company_id"], company_id=TEXT),
    _tool(
        "company.export",
        "Export companies to a file",
        "write",
        ["company_ids"],
        company_ids={"type": "array", "items": TEXT},
    ),
    _tool("ticket.list", "List tickets, of all companies or of one. 列出工单。", "read", company_id=TEXT),
    _tool(
        "ticket.create",
        "Open a ticket for a company. 创建工单。",
        "write",
        ["company_id", "subject"],
        {"id": NUMBER},
        company_id=TEXT,
        subject=TEXT,
    ),
    _tool("ticket.close", "Close a ticket. 关闭工单。", "write", ["id"], id=NUMBER),
    _tool("ticket.delete", "Delete a ticket. 删除工单。", "write", ["id"], id=NUMBER),
    _tool(
        "ticket.assign",
        "Assign a ticket to an agent",
        "write",
        ["id", "assignee_id"],
        id=NUMBER,
        assignee_id=NUMBER | {"description": "ID of the agent"},
    ),
    _tool("agent.search", "Search agents by name", "read", ["q"], q=TEXT),
]


class Helpdesk:
    """The backend, which notes each call, and a router in front of it."""

    def __init__(self):
        module = sys.modules["helpdesk"] = ModuleType("helpdesk")
        for tool in TOOLS:
            setattr(module, tool["tool"].replace(".", "_"), self._function(tool["tool"]))
        self._agents = count()
        self.router = Router(TOOLS, lookups=LOOKUPS, policy=POLICY)
        self.reset()

    def reset(self):
        """A new agent has no cached names and no templates."""
        self.rows, self.calls, self.envelope = deepcopy(SEED), [], {}
        self.caller = self.as_role("admin")

    def as_role(self, role):
        return Caller(f"agent{next(self._agents)}", roles=[role])

    def _function(self, name):
        def run(**arguments):
            self.calls.append((name, arguments))
            companies, tickets = self.rows["companies"], self.rows["tickets"]
            match name:
                case "company.list":
                    return {"items": companies} | self.envelope
                case "company.get":
                    return next(one for one in companies if one["id"] == arguments["company_id"])
                case "company.create":
                    companies.append({"id": f"co_{len(companies) + 1}", **arguments})
                    return companies[-1]
                case "ticket.create":
                    tickets.append({"id": tickets[-1]["id"] + 1, **arguments})
                    return tickets[-1]
                case "ticket.list":
                    return [
                        one for one in tickets if arguments.get("company_id") in (None, one["company_id"])
                    ]
                case "agent.search":
                    return [
                        one
                        for one in self.rows["agents"]
                        if arguments["q"].lower() in one["first_name"].lower()
                    ]
            return {"done": True}

        return run

    @property
    def writes(self):
        return [call for call in self.calls if self.router.tools[call[0]].writes]

    def talk(self, *turns, **options):
        """The last result. Each decision is kept as an agent would keep it."""
        decision = None
        for text in turns:
            result = self.router.ask(text, after=decision, **{"caller": self.caller} | options)
            decision = type(result.decision).model_validate_json(result.decision.model_dump_json())
        return result


@pytest.fixture(scope="session")
def _helpdesk():
    one = Helpdesk()
    yield one
    one.router.close()


@pytest.fixture
def desk(_helpdesk):
    _helpdesk.reset()
    return _helpdesk

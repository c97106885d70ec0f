import pytest

from reach_router import Result, Router, tool
from reach_router.catalog.tool import Tool
from reach_router.routing import cascade
from reach_router.routing.references.listings import may_have_more


def codes(result):
    return [issue.code for issue in result.decision.issues]


@pytest.mark.parametrize(
    ("text", "call"),
    [
        ("archive Acme", ("company.archive", {"company_id": "co_1"})),
        ("archive globex corp.", ("company.archive", {"company_id": "co_2"})),
        ("archive Acme's account", ("company.archive", {"company_id": "co_1"})),
        ("archive 3M", ("company.archive", {"company_id": "co_7"})),
        ("archive Macy's", ("company.archive", {"company_id": "co_8"})),
        ("archive hello@acme.example", ("company.archive", {"company_id": "co_1"})),
        ("把华信科技归档", ("company.archive", {"company_id": "co_9"})),
        ("show Acme's tickets", ("ticket.list", {"company_id": "co_1"})),
        ("show Brightwater's tickets", ("ticket.list", {"company_id": "co_3"})),
        ("close the Globex ticket", ("ticket.close", {"id": 13})),
        ("close Acme's late invoice", ("ticket.close", {"id": 12})),
        ("delete the Phoenix ticket", ("ticket.delete", {"id": 13})),
        ("assign Login broken to Omar Haddad", ("ticket.assign", {"id": 11, "assignee_id": 22})),
        ("export Acme, Initech and Globex", ("company.export", {"company_ids": ["co_1", "co_6", "co_2"]})),
        (
            'open a ticket "Globex is down" for Acme',
            ("ticket.create", {"company_id": "co_1", "subject": "Globex is down"}),
        ),
    ],
)
def test_a_name_becomes_its_id_whether_or_not_it_is_cached(desk, text, call):
    for _ in ("read", "cached"):
        decision = desk.talk(text).decision
        assert desk.calls[-1] == call
        assert decision.text == text
        assert all(text[one.start : one.end] == one.words for one in decision.trace.arguments.values())


def test_the_trace_and_the_audit_trail_say_what_was_looked_up(desk):
    origin = desk.talk("archive Globex").decision.trace.arguments["company_id"]
    assert (origin.words, origin.source, origin.match) == ("Globex", "lookup", "Globex Corporation")
    records = desk.router.audit.list(agent=desk.caller.agent)
    assert {(one.action, one.tool) for one in records} == {
        ("lookup", "company.list"),
        ("ask", "company.archive"),
    }


@pytest.mark.parametrize(
    ("text", "code"),
    [
        ("archive Brightwater Foods", "near_name"),
        ("archive Brightwater", "near_name"),
        ("archive Brightwatr Mills", "near_name"),
        ("archive acme logistics", "near_name"),
        ("archive North Acme", "near_name"),
        ("North Acme should be archived", "near_name"),
        ("archive Acme (Europe)", "near_name"),
        ("archive acme a", "near_name"),
        ("archive Acme's supplier", "unexplained_words"),
        ("archive Globex Inc", "near_name"),
        ("把华信物流归档", "near_name"),
        ("close Globex's late invoice", "near_name"),
        ("archive Hooli", "unknown_name"),
        ("archive Acme and Hooli", "unknown_name"),
        ("show Hooli's tickets", "unknown_name"),
        ("archive Northwind", "ambiguous_name"),  # the second is past `maxItems`
        ("delete Phoenix", "ambiguous_tool"),
        ("don't archive Acme", "negated_action"),
        ("archive Acme or Initech", "alternative"),
        ("archive Acme if they have no tickets", "condition"),
    ],
)
def test_nothing_runs_on_a_doubt(desk, text, code):
    desk.talk("show Initech")
    for caller in (desk.caller, desk.as_role("admin")):
        result = desk.talk(text, caller=caller, run_plans=True)
        assert (result.ok, codes(result)[0], desk.writes) == (False, code, [])


@pytest.mark.parametrize(
    ("turns", "ids"),
    [
        (["archive Northwind", "Northwind (co_5)"], ["co_5"]),
        (["archive Northwind", "the first one"], ["co_4"]),
        (["archive Northwind", "yes"], []),
        (["archive Northwind", "not Acme"], []),
        (["archive Brightwater Foods", "yes"], ["co_3"]),
        (["archive Brightwater Foods", "no"], []),
        (["archive Hooli", "Initech"], ["co_6"]),
        (["archive a company", "Brightwater Foods"], []),
        (["archive a company", "Acme"], ["co_1"]),
        (["archive a company", "show Acme"], []),
        (["archive Hooli", "show company co_1"], []),
        (["archive Acme and Northwind", "co_4"], ["co_1", "co_4"]),
    ],
)
def test_an_answer_says_which(desk, turns, ids):
    desk.talk(*turns, run_plans=True)
    assert sorted(arguments["company_id"] for _, arguments in desk.writes) == ids


def test_a_learned_wording_takes_a_name_or_a_pronoun(desk):
    asked = desk.talk("put co_2 in the freezer")
    desk.router.feedback(asked.request_id, tool="company.archive", arguments={"company_id": "co_2"})
    desk.calls.clear()
    assert desk.talk("put Acme in the freezer").ok
    assert desk.talk("show company co_6", "put it in the freezer").decision.stage == "template"
    for turns in (["put Acme Foods in the freezer"], ["close ticket 11", "put it in the freezer"]):
        assert not desk.talk(*turns).ok
    archived = [given["company_id"] for name, given in desk.writes if name == "company.archive"]
    assert archived == ["co_1", "co_6"]


def test_an_id_that_the_search_does_not_find_can_be_insisted_on():
    def search_users(q: str):
        """Search users by name."""
        return []

    def lock_user(user_id: str):
        """Lock a user's account."""

    lookup = {"parameter": "user_id", "from": "search_users", "search": "q"}
    router = Router([tool(search_users, effect="read"), lock_user], lookups=[lookup])
    asked = router.ask("lock user asmith")
    assert codes(asked) == ["unknown_name"]
    assert router.ask("asmith", after=asked.decision).decision.arguments == {"user_id": "asmith"}


def test_several_matches_are_options_and_a_list_keeps_its_other_names(desk):
    assert desk.talk("close the Acme ticket").decision.options == ["Login broken", "Late invoice"]
    desk.talk("export Acme and Northwind", "the second one")
    assert desk.writes == [("company.export", {"company_ids": ["co_1", "co_5"]})]


@pytest.mark.parametrize(
    "text", ["archive Acme", "show Acme's tickets", "close Login broken", "归档华信科技"]
)
def test_route_runs_nothing_and_says_that_a_lookup_is_due(desk, text):
    desk.talk(text)
    desk.calls.clear()
    decision = desk.router.route(text, caller=desk.caller)
    assert (decision.status, decision.arguments, desk.calls) == ("needs_input", {}, [])
    assert [issue.code for issue in decision.issues] == ["lookup_due"]


@pytest.mark.parametrize(
    "text", ["archive company co_3", "create a company called Acme", "list tickets", "search agents for Dana"]
)
def test_a_request_without_a_name_is_routed_once_and_looks_nothing_up(desk, text, monkeypatch):
    routed, decide = [], cascade.decide_locally
    monkeypatch.setattr(cascade, "decide_locally", lambda *given: routed.append(1) or decide(*given))
    assert desk.talk(text).ok
    assert (len(routed), len(desk.calls)) == (1, 1)


def test_a_long_request_has_its_names_at_its_ends(desk):
    subject = "Acme and Globex wrote. " * 100
    desk.talk(f'open a ticket "{subject}" for Initech')
    assert desk.writes == [("ticket.create", {"company_id": "co_6", "subject": subject.strip()})]


def test_a_list_is_cached_for_its_caller_until_a_write_may_change_it(desk):
    def reads():
        return [name for name, _ in desk.calls].count("company.list")

    desk.talk("archive Acme")
    desk.talk("archive Initech")
    assert reads() == 1
    desk.talk("archive Acme", caller=desk.as_role("admin"))
    assert reads() == 2
    desk.router.run_plan([{"tool": "company.create", "arguments": {"name": "Acme"}}])
    assert codes(desk.talk("archive Acme")) == ["ambiguous_name"]


def test_a_hidden_row_or_masked_field_neither_matches_nor_shows(desk):
    desk.talk("show Initech")
    east = desk.as_role("east")
    for text in ("archive Initech", "archive Initec", "archive hello@acme.example"):
        result = desk.talk(text, caller=east)
        assert (codes(result), result.decision.options) == (["unknown_name"], [])
    desk.talk("archive Northwind", caller=east)
    assert desk.writes == [("company.archive", {"company_id": "co_4"})]


def test_a_caller_who_may_not_list_gets_no_names(desk):
    result = desk.talk("archive Acme", caller=desk.as_role("blind"))
    assert (codes(result), desk.calls) == (["lookup_failed"], [])
    assert "company.list" not in result.model_dump_json()


def test_a_part_of_a_list_proves_nothing(desk):
    desk.envelope = {"has_more": True}
    assert (codes(desk.talk("archive Acme")), desk.writes) == (["incomplete_lookup"], [])
    desk.talk("archive Acme", "yes")
    assert desk.writes == [("company.archive", {"company_id": "co_1"})]


@pytest.mark.parametrize(
    ("envelope", "parameters", "rows", "expected"),
    [
        ({}, {}, 50, False),
        ({"total": 51}, {}, 50, True),
        ({"meta": {"nextCursor": "abc"}}, {}, 3, True),
        ({"next": None}, {"page": {}}, 50, False),
        ({"count": 50}, {"page": {}}, 50, True),
        ({}, {"limit": {"default": 7}}, 7, True),
        ({}, {"limit": {"default": 7}}, 6, False),
    ],
)
def test_the_signs_of_another_page(envelope, parameters, rows, expected):
    tool = Tool.model_validate({"tool": "t", "description": "d", "parameters": {"properties": parameters}})
    assert may_have_more(tool, {}, Result(request_id="", ok=True, data=envelope), rows) is expected


@pytest.mark.parametrize(
    "schema", [{"format": "uuid"}, {"pattern": "^cus_[0-9a-f-]{36}$"}, {"maxLength": 40}]
)
def test_ids_of_any_form(schema):
    key = "cus_" * ("pattern" in schema) + "0b9f6c1e-1111-4222-8333-444455556666"
    rows = {"type": "python", "function": "builtins:dict"}  # which echoes the lookup's arguments
    lookup = {"parameter": "customer_id", "from": "list_customers", "arguments": {"id": key, "name": "Acme"}}
    parameters = {"properties": {"customer_id": {"type": "string"} | schema}, "required": ["customer_id"]}
    tools = [
        {
            "tool": "list_customers",
            "description": "List customers",
            "effect": "read",
            "execution": rows,
            "parameters": {"properties": {"id": {}, "name": {}}},
        },
        {"tool": "archive_customer", "description": "Archive a customer", "parameters": parameters},
    ]
    with Router(tools, lookups=[lookup]) as router:
        decision = router.ask("archive Acme").decision
    assert (decision.status, decision.arguments) == ("ready", {"customer_id": key})


@pytest.mark.parametrize(
    "text", ["show Priya Raman's orders", "list the orders of user Priya", "orders for priya raman"]
)
def test_the_shop_has_a_lookup(shop, text):
    assert shop.ask(text).decision.arguments == {"userId": "7"}

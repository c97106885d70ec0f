from typing import Literal

import pytest

from reach_router import Caller, Router, tool
from reach_router.interfaces.agents.toolkit import Toolkit

COMPANY, TICKETS = "show company co_1", "list the tickets of company co_1"
ARCHIVED = [("company.archive", {"company_id": "co_1"})]
CHAINED = "create a company called {} and then open a ticket called {} for them"


def closed(*ids):
    return [("ticket.close", {"id": one}) for one in ids]


@pytest.mark.parametrize(
    ("turns", "writes"),
    [
        ([COMPANY, "archive it"], ARCHIVED),
        ([COMPANY, "archive that one"], ARCHIVED),
        ([COMPANY, "archive this company"], ARCHIVED),
        ([COMPANY, "把它归档"], ARCHIVED),
        ([COMPANY, "delete it"], [("company.delete", {"company_id": "co_1"})]),
        (
            ["create a company called Hooli", "archive it"],
            [("company.create", {"name": "Hooli"}), ("company.archive", {"company_id": "co_11"})],
        ),
        ([COMPANY, "show its tickets", "close the second one"], closed(12)),
        ([TICKETS, "close the last ticket"], closed(12)),
        ([TICKETS, "关闭第一个"], closed(11)),
        (["list tickets", "close the third to last one"], closed(11)),
        (["list tickets", "close the first one from the bottom"], closed(13)),
        (["list tickets", "关闭倒数第三个"], closed(11)),
        ([TICKETS, "close them"], closed(11, 12)),
        ([TICKETS, "close both"], closed(11, 12)),
        ([TICKETS, "close it", "Late invoice"], closed(12)),
        ([COMPANY, "Initech has closed, archive it"], [("company.archive", {"company_id": "co_6"})]),
    ],
)
def test_a_pronoun_carries_the_id(desk, turns, writes):
    desk.talk(*turns, run_plans=True)
    assert sorted(desk.writes, key=str) == sorted(writes, key=str)


@pytest.mark.parametrize(
    "turns",
    [
        [COMPANY, "close it"],
        [COMPANY, "archive that ticket"],
        [COMPANY, "archive the second one"],
        [COMPANY, "don't archive it"],
        [COMPANY, "Hooli has closed, archive it"],
        [TICKETS, "close it"],
        [TICKETS, "delete it"],
        [TICKETS, "archive it"],
        [TICKETS, "close the third one"],
        [TICKETS, "close the third to last one"],
        [TICKETS, "close the one after the first one"],
        ["list tickets", "close both"],
        [COMPANY, "archive its supplier"],
        ["list companies", "archive them"],  # which `maxItems` cut short
        ["list companies", "archive the last one"],
        ["archive it"],
    ],
)
def test_it_asks_if_the_kind_does_not_fit_or_there_are_several(desk, turns):
    assert (desk.talk(*turns, run_plans=True).ok, desk.writes) == (False, [])


def test_resume_needs_no_lookup_and_runs_nothing(shop):
    shown = shop.route("show order 731906")
    decision = shop.resume(shown, "cancel it")
    assert (decision.status, decision.arguments) == ("ready", {"orderId": "731906"})
    assert decision.trace.arguments["orderId"].source == "reference"
    assert shop.resume(shown, "order 45012 is a duplicate, cancel it").arguments["orderId"] == "45012"


def test_no_template_keeps_the_value(desk):
    for turns in ([COMPANY, "archive it"], [TICKETS, "close the second one"], ["archive Acme"]):
        result = desk.talk(*turns)
        for given in ({"correct": True}, {"arguments": result.decision.arguments}):
            assert desk.router.feedback(result.request_id, **given).activated is None
        assert desk.router.route(turns[-1], caller=desk.caller).status == "needs_input"
    asked = desk.talk("close the second one")
    assert desk.router.feedback(asked.request_id, tool="ticket.close", arguments={"id": 2}).activated is None


def test_an_agents_conversation_knows_it(desk):
    toolkit = Toolkit(desk.router, is_one_conversation=True)
    toolkit.use("ask", {"text": "show company co_2"}, desk.caller)
    toolkit.use("call", {"tool": "company_get", "arguments": {"company_id": "co_1"}}, desk.caller)
    toolkit.use("ask", {"text": "archive it"}, desk.as_role("admin"))
    toolkit.use("ask", {"text": "archive it"}, desk.caller)
    assert desk.writes == ARCHIVED


def test_it_knows_the_rows_that_a_call_returned(desk):
    toolkit = Toolkit(desk.router, is_one_conversation=True)
    toolkit.use("call", {"tool": "ticket_list"}, desk.caller)
    toolkit.use("ask", {"text": "close the second one"}, desk.caller)
    assert desk.writes == closed(12)


def test_a_shared_key_must_name_the_request_or_the_conversation(desk):
    toolkit, named = Toolkit(desk.router), Caller("shared", roles=["admin"], conversation="one")
    toolkit.use("ask", {"text": COMPANY}, desk.caller)
    assert "question" in toolkit.use("ask", {"text": "archive it"}, desk.caller).content
    shown = toolkit.use("ask", {"text": COMPANY}, desk.caller).content
    toolkit.use("ask", {"text": "archive it", "after": shown["request_id"]}, desk.caller)
    for text in (COMPANY, "archive it"):
        toolkit.use("ask", {"text": text}, named)
    assert desk.writes == ARCHIVED * 2


@pytest.mark.parametrize("joint", ["and then", "and"])
def test_a_step_takes_the_id_that_the_one_before_gives(desk, joint):
    text = f'create a company called Acme {joint} open a ticket "Welcome" for them'
    shown = desk.talk(text)
    assert (shown.decision.status, shown.decision.llm_calls, desk.calls) == ("plan", 0, [])
    assert shown.decision.plan.steps[1].arguments["company_id"] == "${company_create.id}"
    assert desk.router.run_plan(shown.decision.plan).ok
    assert desk.writes[1] == ("ticket.create", {"company_id": "co_11", "subject": "Welcome"})


@pytest.mark.parametrize(
    ("text", "given"),
    [
        ("open a ticket for Acme called Welcome and then close it", {"id": "${ticket_create.id}"}),
        ("show Initech and then archive it", {"company_id": "co_6"}),
    ],
)
def test_a_step_may_end_in_a_title_or_a_name(desk, text, given):
    shown = desk.talk(text).decision
    assert (shown.status, shown.plan.steps[1].arguments) == ("plan", given)


def test_an_order_is_no_filter_of_the_list_before_it():
    def list_tickets(user_id: int | None = None, status: Literal["open", "closed"] | None = None):
        """List tickets."""
        return [{"id": 5}]

    def close_ticket(ticket_id: int):
        """Close a ticket."""

    router = Router([tool(list_tickets, effect="read"), close_ticket])
    listed = router.ask("list the tickets of user 8").decision
    assert router.resume(listed, "close it").arguments == {"ticket_id": 5}
    assert router.resume(listed, "only the closed ones").arguments == {"user_id": 8, "status": "closed"}


def test_a_name_beside_a_pronoun_is_never_sent_as_an_id():
    def list_users():
        """List users."""
        return [{"id": "asmith", "name": "Alice Smith"}, {"id": "rking", "name": "Bob Ray"}]

    def lock_user(user_id: str):
        """Lock a user's account."""

    def transfer_license(from_user_id: str, to_user_id: str):
        """Transfer a license from one user to another."""

    lookups = [{"parameter": f"{end}user_id", "from": "list_users"} for end in ("", "from_", "to_")]
    router = Router([tool(list_users, effect="read"), lock_user, transfer_license], lookups=lookups)
    locked = router.ask("lock Alice Smith").decision
    decision = router.ask("transfer her license to Bob Ray", after=locked).decision
    assert decision.arguments == {"from_user_id": "asmith", "to_user_id": "rking"}


def test_dependent_steps_become_a_template_once_they_have_succeeded(desk):
    assert desk.talk(CHAINED.format("Hooli", "Welcome"), run_plans=True).decision.stage == "retrieval"
    again = desk.talk(CHAINED.format("Pied Piper", "Setup"), run_plans=True)
    assert (again.ok, again.decision.stage) == (True, "template")
    assert desk.writes[2:] == [
        ("company.create", {"name": "Pied Piper"}),
        ("ticket.create", {"company_id": "co_12", "subject": "Setup"}),
    ]
    for name in ("Hooli if they sign", "Hooli and delete Acme"):
        assert desk.router.route(CHAINED.format(name, "Setup"), caller=desk.caller).stage != "template"


@pytest.mark.parametrize(
    "text",
    [
        "create a company called Hooli and then close it",
        'open a ticket "Hi" for Acme and then archive it',
        "create a company called Hooli, create a company called Piper and archive it",
        "list the tickets of Acme and close them",
    ],
)
def test_steps_that_do_not_plainly_chain_are_a_question(desk, text):
    assert (desk.talk(COMPANY, text, run_plans=True).ok, desk.writes) == (False, [])


def test_without_an_output_schema_no_id_is_guessed(desk):
    bare = Router([one.model_copy(update={"output_schema": None}) for one in desk.router.tools])
    assert bare.route(CHAINED.format("Hooli", "Welcome")).status not in ("plan", "ready")

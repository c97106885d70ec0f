import pytest

from reach_router import InputError, Router
from reach_router.interfaces.agents.toolkit import Toolkit
from reach_router.interfaces.cli.options import parse_context

HERE = {"repo_path": "/srv/a", "unrelated": 1}
OF_ACME = {"company_id": "co_1"}


@pytest.fixture(scope="module")
def git():
    def tool(name, description, effect, *more):
        properties = {name: {"type": "string"} for name in ("repo_path", *more)}
        schema = {"properties": properties, "required": list(properties)}
        return {"tool": name, "description": description, "effect": effect, "parameters": schema}

    return Router(
        [
            tool("git_status", "Shows the working tree status", "read"),
            tool("git_log", "Shows the commit logs", "read"),
            tool("git_commit", "Records changes to the repository", "write", "message"),
        ]
    )


@pytest.mark.parametrize(
    ("text", "arguments"),
    [
        ("show the git status", {"repo_path": "/srv/a"}),
        ("show the git status of /srv/b", {"repo_path": "/srv/b"}),
        ('commit with the message "Fix login"', {"repo_path": "/srv/a", "message": "Fix login"}),
    ],
)
def test_context_fills_only_what_is_unsaid(git, text, arguments):
    decision = git.route(text, context=HERE)
    assert (decision.status, decision.arguments) == ("ready", arguments)
    assert (decision.trace.arguments["repo_path"].source == "context") == ("/srv/b" not in text)
    assert git.route_many([text], context=HERE)[0].arguments == arguments


def test_it_fills_each_step_and_outlasts_a_question(git):
    plan = git.route("show the git status and show the commit log", context=HERE).plan
    assert [step.arguments for step in plan.steps] == [{"repo_path": "/srv/a"}] * 2
    asked = git.route("commit the changes", context=HERE)
    assert git.resume(asked, "Fix login").arguments == {"repo_path": "/srv/a", "message": "Fix login"}


@pytest.mark.parametrize(
    ("turns", "archived"),
    [
        (["archive the company"], ["co_1"]),
        (["archive Initech"], ["co_6"]),
        (["show company co_2", "archive it"], ["co_2"]),
        (["archive Hooli"], []),
        (["archive Northwind"], []),
        (["archive another company"], []),
        (["archive every company"], []),
        (["归档另一个公司"], []),
        (["close ticket 11", "archive it"], []),
    ],
)
def test_a_name_or_a_pronoun_wins_even_when_it_fails(desk, turns, archived):
    desk.talk(*turns, context=OF_ACME)
    assert [given["company_id"] for name, given in desk.writes if name == "company.archive"] == archived


@pytest.mark.parametrize("text", ["show the commit logs there", 'commit in that repo with the message "Fix"'])
def test_it_does_not_replace_the_earlier_value_that_a_request_points_to(git, text):
    assert git.resume(git.route("show the git status of /srv/a"), text, context=HERE).status == "ready"
    asked = git.resume(git.route("show the git status of /srv/b"), text, context=HERE)
    assert (asked.status, asked.options) == ("needs_input", ["/srv/b", "/srv/a"])


@pytest.mark.parametrize("text", ["cancel Hooli's order", "cancel order 12"])
def test_words_that_no_argument_took_are_not_replaced_by_it(shop, text):
    assert shop.route("cancel the order", context={"orderId": 731906}).arguments == {"orderId": "731906"}
    assert shop.route(text, context={"orderId": 731906}).status == "needs_input"


def test_it_passes_validation_and_policy(desk):
    assert desk.talk("close the ticket", context={"id": "eleven and a half"}).decision.status == "needs_input"
    own = desk.as_role("own")
    assert desk.talk("list tickets", context=OF_ACME, caller=own).ok
    assert desk.talk("list tickets", context={"company_id": "co_2"}, caller=own).error.code == "forbidden"


def test_what_is_learned_holds_none_of_it(desk):
    result = desk.talk("enumerate tickets", context=OF_ACME)
    assert desk.router.feedback(result.request_id, correct=True).activated
    assert desk.router.route("enumerate tickets").arguments == {}
    assert desk.router.route("enumerate tickets", context={"company_id": "co_2"}).arguments == {
        "company_id": "co_2"
    }


def test_an_agents_connection_has_one(desk):
    reply = Toolkit(desk.router, context=OF_ACME).use("ask", {"text": "list tickets"}, desk.caller)
    assert reply.content["arguments"] == OF_ACME


@pytest.mark.parametrize(
    "context", ["a=1", {1: 2}, {"a": object()}, {"a": float("nan")}, {"a": "x" * 40_000}]
)
def test_an_unusable_context_is_refused(git, context):
    with pytest.raises(InputError, match="context"):
        git.route("show the git status", context=context)


def test_on_the_command_line():
    assert parse_context(["a=x=y", '{"b": 2}']) == {"a": "x=y", "b": 2}
    for written in ("a", "{a: 1}", "=1"):
        with pytest.raises(InputError, match="--context"):
            parse_context([written])

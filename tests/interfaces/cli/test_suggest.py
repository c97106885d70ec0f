import json

import pytest

from reach_router import Caller, Router

TOOLS = """\
# Our tools
tools:
  - tool: order.query
    description: List a user's orders. 查询用户的订单。
    effect: read
    parameters:
      properties:
        userId: {type: string, description: The user's id}
        status: {enum: [created, paid, shipped], description: Order status}
      required: [userId]
    examples:  # keep these short
      - {text: show orders of user 1, arguments: {userId: "1"}}
      - {text: list paid orders for user 22, arguments: {userId: "22", status: paid}}
      - {text: 查询用户 3 的订单, arguments: {userId: "3"}}
    execution: {type: python, function: "builtins:dict"}

  # The second
  - tool: music.play
    description: Play a song
    effect: read
    examples: [play some jazz, put on a song]
"""
LOGIN = """\
  - tool: account.unlock
    description: Unlock an account with its password
    sensitive: [password]
    parameters: {properties: {password: {type: string}, mode: {enum: [soft, hard]}}}
    examples: [{text: unlock my account with password abc123, arguments: {password: abc123}}]
"""
TABLE = "tool,parameter,value,phrase\norder.query,status,shipped,sent out\norder.query,status,paid,settled\n"


def shipped(text, user):
    return {"text": text, "tool": "order.query", "arguments": {"userId": user, "status": "shipped"}}


EN_ROUTE = [shipped("show orders of user 7 en route", "7"), shipped("list en route orders for user 8", "8")]


@pytest.fixture
def folder(tmp_path):
    for name in ("index", "rules"):
        (tmp_path / name).mkdir()
    (tmp_path / "index/tools.yaml").write_text(TOOLS)
    return tmp_path


@pytest.fixture
def suggest(folder, reach):
    def run(*options, cases=()):
        (folder / "cases.jsonl").write_text("\n".join(map(json.dumps, cases)))
        dataset = [folder / "cases.jsonl"] if cases else []
        done = reach("rules", "suggest", *dataset, "--project", folder, "--json", *options)
        return json.loads(done.out) if done.status == 0 else done.err

    return run


def files(folder):
    return {path: path.read_bytes() for name in ("index", "rules") for path in (folder / name).iterdir()}


def status_of(folder, text):
    decision = Router.load(folder).route(text)
    return decision.status, decision.arguments.get("status")


def test_a_synonym_is_shown_with_its_effect_and_then_applied(folder, suggest, reach):
    before = files(folder)
    result = suggest(cases=EN_ROUTE)
    (found,) = result["suggestions"]
    assert (found["fix"]["synonym"]["phrases"], found["advice"]) == (["en route"], "apply")
    assert found["effect"]["dataset"]["fixed"] == [case["text"] for case in EN_ROUTE]
    assert (result["before"]["resolved"], result["after"]["resolved"]) == (0, 100)
    assert "fixes 2" in reach("rules", "suggest", folder / "cases.jsonl", "--project", folder).out
    assert files(folder) == before
    assert not (folder / ".reach/reach.db").exists()

    assert suggest("--apply", cases=EN_ROUTE)["files"] == ["rules/suggested.yaml"]
    assert status_of(folder, "orders en route of user 9") == ("ready", "shipped")
    assert suggest(cases=EN_ROUTE)["suggestions"] == []


@pytest.mark.parametrize(
    ("name", "old", "added_after", "added"),
    [
        ("t.csv", TABLE, "sent out\n", "order.query,status,shipped,en route\n"),
        (
            "t.csv",
            '\ufeffOurs;;\r\nPhrase;Note;Tool;Parameter;Value\r\nsent;"a\r\nb";order.*;status;shipped\r\n;;;;\r\n',
            "shipped\r\n",
            "en route;;order.query;status;shipped\r\n",
        ),
        (
            "t.yaml",
            "synonyms:\n- {tool: order.query, parameter: status, value: shipped, phrases: [sent]} # A\n",
            "[sent",
            ", en route",
        ),
        (
            "t.yaml",
            "synonyms:\n  - {parameter: status, value: shipped, phrase: sent}  # any tool\n\n# end\n",
            "any tool\n",
            "  - tool: order.query\n    parameter: status\n    value: shipped\n    phrases: [en route]\n",
        ),
    ],
)
def test_a_synonym_goes_beside_its_like_and_nothing_else_moves(
    folder, suggest, name, old, added_after, added
):
    (folder / "rules" / name).write_bytes(old.encode())
    suggest("--apply", cases=EN_ROUTE)
    assert (folder / "rules" / name).read_bytes().decode() == old.replace(added_after, added_after + added)


def test_corrections_in_chinese_give_a_synonym_to_their_tenant_only(folder, suggest):
    router, caller = Router.load(folder), Caller(tenant="acme", roles=["admin"])
    for text, user in (("查询用户 31 在途的订单", "31"), ("用户 88 的在途订单", "88")):
        asked = router.ask(text, caller=caller)
        router.feedback(asked.request_id, tool="order.query", arguments={"userId": user, "status": "shipped"})
    assert suggest()["suggestions"] == []
    (found,) = suggest("--tenant", "acme", "--apply")["suggestions"]
    assert "status was corrected 2 times" in found["message"]
    assert found["fix"]["synonym"]["phrases"] == ["在途"]
    assert status_of(folder, "查询用户 5 的在途订单") == ("ready", "shipped")


def test_an_often_corrected_parameter_gets_examples(folder, suggest):
    router = Router.load(folder)
    for text, user in (
        ("show orders of kestrel nest", "kestrel"),
        ("show orders of osprey nest", "osprey"),
    ):
        router.feedback(router.ask(text).request_id, tool="order.query", arguments={"userId": user})
    (found,) = suggest("--apply")["suggestions"]
    assert (found["kind"], found["parameter"], found["advice"]) == ("corrected_parameter", "userId", "apply")
    lines = (folder / "index/tools.yaml").read_text().splitlines()
    assert [line for line in lines if line in TOOLS.splitlines()] == TOOLS.splitlines()
    assert len(Router.load(folder).tools["order.query"].examples) == 5


def test_unrouted_requests_cluster_in_both_languages(shop_folder, reach):
    groups = [
        {"what's the weather in Paris", "weather forecast for tomorrow"},
        {"how many loyalty points do I have", "redeem my loyalty points"},
        {"今天天气怎么样", "明天北京天气如何"},
        {"帮我开发票", "发票怎么开"},
    ]
    router = Router.load(shop_folder)
    for text in sorted(set.union(*groups, {"tell me a joke", "do not cancel order 518830"})):
        router.ask(text)
    result = json.loads(reach("rules", "suggest", "--project", shop_folder, "--json", "--apply").out)
    assert sorted(sorted(found["requests"]) for found in result["suggestions"]) == sorted(map(sorted, groups))
    assert len({found["id"] for found in result["suggestions"]}) == 4
    assert result["files"] == []


def test_words_that_keep_raising_a_doubt_are_named(folder, suggest):
    router = Router.load(folder)
    for user in (4, 19):
        router.ask(f"show quarantined orders of user {user}")
    (found,) = suggest()["suggestions"]
    assert (found["advice"], found["times"]) == ("manual", 2)
    assert "'quarantined'" in found["message"]


def test_one_that_breaks_a_row_is_applied_only_by_its_id(folder, suggest):
    cases = [*EN_ROUTE, {"text": "show en route orders of user 5", "tool": None}]
    cases.append({"text": "list en route orders for user 6", "tool": "order.query", "missing": ["status"]})
    result = suggest("--apply", cases=cases)
    found = result["suggestions"][0]
    assert (found["advice"], result["files"]) == ("review", [])
    assert found["effect"]["dataset"]["broken"] == [cases[3]["text"]]
    assert found["effect"]["dataset"]["wrongly_ready"] == [cases[2]["text"]]
    assert "no suggestion has the id 'abc'" in suggest("--only", "abc", "--apply", cases=cases)
    assert suggest("--only", found["id"], "--apply", cases=cases)["files"] == ["rules/suggested.yaml"]


def test_one_that_fails_a_rule_test_is_never_applied(folder, suggest):
    (folder / "rules/t.yaml").write_text("tests:\n  - {text: list en route orders for user 2, tool: null}\n")
    before = files(folder)
    found = suggest("--apply", cases=EN_ROUTE)["suggestions"][0]
    assert "the test at rules/t.yaml:2 would fail" in suggest(
        "--only", found["id"], "--apply", cases=EN_ROUTE
    )
    assert files(folder) == before


def test_copying_a_dataset_row_is_no_gain(suggest):
    (found,) = suggest(cases=[{"text": "blast the Ramones", "tool": "order.query"}])["suggestions"]
    assert (found["fix"], found["advice"]) == ({"examples": ["blast the Ramones"]}, "review")


@pytest.mark.parametrize("declared_later", [False, True])
def test_no_secret_is_quoted(folder, suggest, declared_later):
    login = LOGIN.replace("    sensitive: [password]\n", "") if declared_later else LOGIN
    (folder / "index/tools.yaml").write_text(TOOLS + login)
    router = Router.load(folder)
    arguments = {"password": "hunter2", "mode": "soft"}
    for text in (
        "forcibly unlock my account with password hunter2",
        "unlock account forcibly, password hunter2",
    ):
        router.feedback(router.ask(text).request_id, tool="account.unlock", arguments=arguments)
        router.ask("zebra crossing hunter2")
    (folder / "index/tools.yaml").write_text(TOOLS + LOGIN)
    secret_row = {"text": "let me in brutally, hunter2", "tool": "account.unlock", "arguments": arguments}
    result = suggest("--apply", cases=[*EN_ROUTE, secret_row])
    written = json.dumps(result) + str(files(folder))
    assert "hunter2" not in written
    assert "redacted" not in str(files(folder))
    assert "mode was corrected 2 times" in written
    assert (result["withheld"], result["files"]) == (5, ["rules/suggested.yaml"])

import pytest

from reach_router import Router

TEXT = {"type": "string"}


def tool(name, description, effect, required=(), **properties):
    schema = {"type": "object", "properties": properties, "required": list(required)}
    return {"tool": name, "description": description, "effect": effect, "parameters": schema}


LIST = tool("list_invoices", "List the invoices of a client", "read", ["client_id"], client_id=TEXT)
VOID = tool("void_invoice", "Void an invoice", "write", ["invoice_id"], invoice_id=TEXT)


def with_cuts(read, write):
    return Router([LIST, VOID], settings={"routing": {"min_read_chance": read, "min_write_chance": write}})


@pytest.mark.parametrize("text", ["list the invoices of client C-204", "void invoice INV-77"])
def test_a_call_is_ready_just_when_its_chance_reaches_its_own_cut(text):
    decision = Router([LIST, VOID]).route(text)
    assert decision.status == "ready" and 0.5 < decision.chance < 1
    above, below = (decision.chance + 1) / 2, decision.chance - 0.001
    order = -1 if decision.tool == "void_invoice" else 1
    assert with_cuts(*(below, 1)[::order]).route(text).status == "ready"
    router = with_cuts(*(above, 0)[::order])
    doubted = router.route(text)
    assert (doubted.status, len(doubted.issues), doubted.options) == ("needs_input", 1, ["yes", "no"])
    assert router.resume(doubted, "yes").arguments == decision.arguments


@pytest.mark.parametrize(
    "text", ["void invoice INV-77 if it is unpaid", "void invoice INV-77 and email the client"]
)
def test_no_cut_lets_a_broken_rule_through(text):
    decision = with_cuts(0, 0).route(text)
    assert (decision.status, decision.chance) == ("needs_input", 0)


@pytest.mark.parametrize(
    ("name", "order"),
    [
        ("git_commit", 'commit in /srv/a with message "wip"'),
        ("frobnicate", 'frobnicate /srv/a with message "wip"'),
    ],
)
@pytest.mark.parametrize("negation", ["do not {}", "please don't {}", "never {}", "先别 {}"])
def test_any_verb_can_be_negated(name, order, negation):
    router = Router([tool(name, "Records changes", "write", ["path", "message"], path=TEXT, message=TEXT)])
    assert router.route(order, tool=name).arguments == {"path": "/srv/a", "message": "wip"}
    for decision in (router.route(negation.format(order)), router.route(negation.format(order), tool=name)):
        assert (decision.status, [issue.code for issue in decision.issues]) == (
            "no_match",
            ["negated_action"],
        )
        assert router.resume(decision, "yes").status != "ready"


@pytest.mark.parametrize(
    ("text", "word"),
    [(f"{word} orders of user 5521", word) for word in ("returned", "pending", "open", "sent", "processing")]
    + [(f"查用户5521{word}的订单", word) for word in ("待收货", "处理中")],
)
def test_a_word_that_narrows_a_read_and_binds_to_nothing_is_asked_about(shop, text, word):
    decision = shop.route(text)
    assert (decision.status, decision.options) == (
        "needs_input",
        shop.tools["order.query"].leaves["status"].enum,
    )
    assert word in decision.issues[0].words
    assert shop.resume(decision, "shipped").arguments == {"userId": "5521", "status": "shipped"}


def test_a_demand_to_act_never_becomes_a_read(shop):
    router = Router([one for one in shop.tools if one.id != "refund.create"])
    assert router.route("show the refunds of order 408817").tool == "refund.query"
    assert router.route("refund order 408817").status != "ready"


def test_the_name_of_a_kind_of_value_is_no_value():
    router = Router([tool("read_query", "Run a SELECT query on the database", "read", ["query"], query=TEXT)])
    assert router.route("run SELECT id FROM users").arguments == {"query": "SELECT id FROM users"}
    assert router.route("run a SELECT query for me").status != "ready"


def test_a_choice_of_one_is_put_as_yes_or_no():
    router = Router([tool("export", "Export the report", "read", ["format"], format={"enum": ["csv"]})])
    decision = router.route("export the report")
    assert (decision.question, decision.options) == ('Should format be "csv"?', ["yes", "no"])
    assert router.resume(decision, "yes").arguments == {"format": "csv"}


@pytest.fixture(scope="module")
def school():
    def write(name, description, parameter):
        schema = {"type": "object", "properties": {parameter: {"type": "integer"}}, "required": [parameter]}
        return {"tool": name, "description": description, "parameters": schema}

    return Router(
        [
            write("suspend_student", "Suspend a student", "student_id"),
            write("cancel_course", "Cancel a course", "course_id"),
            write("quarantine_laptop", "Quarantine a laptop", "laptop_id"),
        ]
    )


@pytest.mark.parametrize(
    "text",
    [
        "is student 3 suspended?",
        "Hi, was course 103 cancelled",
        "course 103 cancelled?",
        "did anyone cancel course 103",
        "is laptop 8 quarantined?",
        "课程103取消了吗",
        "课程103是不是取消了",
        "课程103取消了没有",
    ],
)
def test_asking_whether_a_write_was_done_does_not_do_it(school, text):
    decision = school.route(text)
    assert decision.status != "ready"
    assert "question" in [issue.code for issue in decision.issues]


@pytest.mark.parametrize(
    "text", ["can you cancel course 103?", "I need course 103 cancelled", "把课程103取消了"]
)
def test_a_polite_order_is_no_such_question(school, text):
    assert school.route(text).status == "ready"


@pytest.mark.parametrize(
    "text",
    [
        "course 103 cancelled",
        "Sam keeps cancelling course 103",
        "cancel course 103 lol jk",
        "我差点取消课程103",
        "取消课程103是个错误",
        "remind me to cancel course 103",
        "提醒我取消课程103",
        "suspend student 1's brother",
        "cancel the exam of course 103",
        "cancel my enrollment in course 103",
        "取消课程103的考试",
    ],
)
def test_a_report_a_reminder_or_another_object_is_no_order_for_the_write(school, text):
    assert school.route(text).status != "ready"

import pytest

from reach_router.core.errors import ProjectError

ORDERS = """\
# Ours
tool: orders
description: List orders  # short
parameters:
  properties:
    status: {enum: [paid, done]}
"""
REQUESTS = "text,tool\n查订单,orders\nis it raining,weather\n"
SYNONYMS = "tool,parameter,value,phrase\norders,status,paid,待发货\n"
SAVED_AS = [
    (lambda text: text.encode(), []),
    (lambda text: text.replace(",", ";").replace("\n", "\r\n;\r\n").encode("utf-8-sig"), []),
    (lambda text: ("Our table\n\n" + text.replace(",", "\t")).encode("utf-16"), ["--encoding", "utf-16"]),
    (lambda text: text.replace("text", "Utterance").replace("tool", "Intent").encode(), []),
    (lambda text: text.encode("gbk"), ["--encoding", "gb18030"]),
]


@pytest.fixture(autouse=True)
def orders(bench):
    return bench.write("project/index/orders.yaml", ORDERS)


def examples(bench):
    return {tool.id: [example.text for example in tool.examples] for tool in bench.tools}


@pytest.mark.parametrize(("saved", "options"), SAVED_AS)
def test_tables_as_people_save_them(bench, orders, saved, options):
    bench.report("csv", bench.write("requests.csv", saved(REQUESTS)), *options)
    bench.report("csv", bench.write("words.csv", saved(SYNONYMS)), *options)
    assert examples(bench) == {"orders": ["查订单"], "weather": ["is it raining"]}
    assert bench.tools.meanings == {"orders": [("status", "paid", "待发货")]}
    assert orders.read_text() == ORDERS + "examples:\n  - 查订单\n"


def test_another_encoding_is_named_not_guessed(bench):
    error = bench.refusal("csv", bench.write("requests.csv", REQUESTS.encode("gbk")))
    assert "requests.csv:2: the text is not UTF-8" in error and "--encoding" in error


def test_a_projects_own_table_is_converted_as_its_error_says(bench):
    table = bench.write("project/rules/words.csv", SYNONYMS.encode("gbk"))
    with pytest.raises(
        ProjectError, match=r"reach import csv rules/words\.csv --encoding NAME; .*cp1252.*utf-16"
    ):
        list(bench.tools)
    bench.report("csv", "rules/words.csv", "--encoding", "gb18030")
    assert bench.tools.meanings == {"orders": [("status", "paid", "待发货")]}
    assert table.with_suffix(".csv.bak").read_bytes() == SYNONYMS.encode("gbk")
    assert "UTF-8 already" in bench.refusal("csv", table, "--encoding", "latin-1")


def test_importing_again_follows_the_rows_and_keeps_other_examples(bench):
    bench.report("csv", bench.write("requests.csv", REQUESTS))
    bench.report("csv", bench.write("more.csv", "text,tool\nwill it snow,Weather\nhello,\n"))
    bench.edit("index/orders.yaml", "- 查订单", "- 查订单\n  - my own")
    rows = 'text,tool,arguments\nmy orders,orders,\nrain in 3 days,weather,"{""days"": 3}"\n'
    bench.report("csv", bench.write("requests.csv", rows))
    assert examples(bench) == {
        "orders": ["my own", "my orders"],
        "weather": ["will it snow", "rain in 3 days"],
    }
    assert bench.tools["weather"].leaves["days"].types == {"integer"}


def test_an_example_that_was_there_before_its_row_outlives_it(bench):
    bench.write("project/index/orders.yaml", ORDERS + "examples: [查订单]\n")
    bench.report("csv", bench.write("requests.csv", REQUESTS))
    bench.report("csv", bench.write("requests.csv", "text,tool\nis it raining,weather\n"))
    assert examples(bench)["orders"] == ["查订单"]


def test_a_label_near_a_tools_id_is_pointed_out(bench):
    report = bench.report("csv", bench.write("requests.csv", "text,tool\nmy orders,ordres\n"))
    assert report["notes"] == ["ordres is a new tool; did you mean 'orders'?"]


def test_bad_rows_are_named_by_line(bench):
    rows = 'text,tool,arguments\nfine,orders,\n,orders,\na,orders,[1]\nb,orders,"{""state"": 1}"\n'
    errors = bench.refusal("csv", bench.write("r.csv", rows)).splitlines()
    assert [error.partition("r.csv:")[2][0] for error in errors] == ["3", "4", "5"]
    assert "w.csv:2: 'payd' is not" in bench.refusal(
        "csv", bench.write("w.csv", SYNONYMS.replace("paid", "payd"))
    )


def test_a_rows_words_stay_text(bench):
    texts = ["=1+1", "no", "- a: [b] # c", "\x1b[2J", "007"]
    bench.report("csv", bench.write("r.csv", "text,tool\nfirst,orders\n"))
    run = bench.run(
        "csv", bench.write("r.csv", "text,tool\n" + "".join(f"{text},orders\n" for text in texts))
    )
    assert (examples(bench), "\x1b" in run.out) == ({"orders": texts}, False)


def test_a_wrong_encoding_shows_in_the_converted_lines(bench):
    table = bench.write("project/rules/words.csv", SYNONYMS.replace("待发货", "impayés").encode("cp1252"))
    assert (
        "2: orders,status,paid,impay閟" in bench.run("csv", table, "--encoding", "gb18030", "--dry-run").err
    )
    assert "2: orders,status,paid,impayés" in bench.run("csv", table, "--encoding", "cp1252").err
    requests = bench.write("r.csv", "text,tool\nimpayés,orders\n".encode("cp1252"))
    assert "2: impayés,orders" in bench.run("csv", requests, "--encoding", "cp1252").err


def test_rows_that_are_out_of_scope_make_no_tool(bench):
    rows = "问题,意图,args\na,none,\nb,N/A,\nc,Out of scope,\nd,ORDERS,{'status': 'paid'}\n"
    report = bench.report("csv", bench.write("r.csv", rows))
    assert (examples(bench), bench.tools["orders"].examples[0].arguments) == (
        {"orders": ["d"]},
        {"status": "paid"},
    )
    assert "rows with no tool are left out: 3, from line 2" in report["notes"]

from datetime import datetime

import pytest

from reach_router.core.errors import InputError
from reach_router.evaluation.dataset import Case, read_dataset

TOOLS = ("order.get", "order.cancel")
CASES = [
    Case(
        text="show order 7", tool="order.get", arguments={"id": "7"}, now=datetime(2026, 3, 1), kind="plain"
    ),
    Case(text="取消订单", tool="order.cancel", arguments={}, missing=["id", "reason"]),
    Case(text="any order", tool="order.get"),
    Case(text="hello", tool=None),
]
JSON_LINES = """\ufeff{"text": "show order 7", "tool": "order.get", "arguments": {"id": "7"}, \
"now": "2026-03-01", "kind": "plain", "note": "ignored"}\r
{"text": "取消订单", "tool": "order.cancel", "arguments": {}, "missing": ["id", "reason"]}

{"text": "any order", "tool": "order.get", "arguments": null, "missing": null}
{"text": "hello", "tool": ""}
"""
CSV = """Requests of March

Text;Tool;Arguments;Missing;Now;Kind
show order 7;order.get;"{""id"": ""7""}";;2026-03-01 00:00;plain
取消订单;order.cancel;{};id, reason;;
any order; order.get
hello;;;;;
"""


def read(folder, name, content):
    (folder / name).write_text(content, encoding="utf-8")
    return read_dataset(folder / name, TOOLS)


@pytest.mark.parametrize(("name", "content"), [("cases.jsonl", JSON_LINES), ("cases.CSV", CSV)])
def test_both_formats_give_the_same_cases(tmp_path, name, content):
    assert read(tmp_path, name, content) == CASES


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ('{"text": "a", "tool": "order.cancle"}', "unknown tool 'order.cancle'; did you mean 'order.cancel'"),
        ('{"text": "a", "tool": null', "not valid JSON"),
        ('{"text": "a"}', "`tool`: Field required"),
        ('{"text": " ", "tool": null}', "`text` is empty"),
        ('{"text": "a", "tool": null, "now": "soon"}', "`now`"),
        ('{"text": "a", "tool": null, "now": "46092.5"}', "`now`: .* is no date"),
        ('{"text": "a", "tool": null, "arguments": [1]}', "`arguments`"),
        ('{"text": "a", "tool": null, "argument": {}}', "unknown key 'argument'; did you mean 'arguments'"),
        ('"a"', "a row must be an object"),
    ],
)
def test_a_bad_row_is_named_by_its_line(tmp_path, row, cause):
    with pytest.raises(InputError, match=f"cases.jsonl:3: {cause}"):
        read(tmp_path, "cases.jsonl", '{"text": "a", "tool": null}\n\n' + row)


def test_a_bad_cell_is_named_by_its_line(tmp_path):
    with pytest.raises(InputError, match=r"cases.csv:3: `arguments`: not valid JSON"):
        read(tmp_path, "cases.csv", "text,tool,arguments\na,,\nb,order.get,{id: 7}\n")


def test_many_bad_rows_are_counted_not_listed(tmp_path):
    with pytest.raises(InputError, match=r":20: .*\nand 5 more bad rows$"):
        read(tmp_path, "cases.jsonl", "nonsense\n" * 25)


@pytest.mark.parametrize(
    ("content", "cause"), [("\n", "no labelled requests"), ("[{}]", "one object a line")]
)
def test_a_file_of_no_rows_is_refused(tmp_path, content, cause):
    with pytest.raises(InputError, match=cause):
        read(tmp_path, "cases.jsonl", content)


def test_an_absent_file_is_named(tmp_path):
    with pytest.raises(InputError, match=r"nowhere\.jsonl"):
        read_dataset(tmp_path / "nowhere.jsonl", TOOLS)


def test_null_in_a_cell_is_no_tool(tmp_path):
    assert read(tmp_path, "cases.csv", "text,tool\nhello,NULL\n") == CASES[-1:]


def test_a_request_past_the_limit_is_named_by_its_line(tmp_path):
    (tmp_path / "cases.csv").write_text("text,tool\nshort,\nmuch too long,\n")
    with pytest.raises(InputError, match=r"cases.csv:3: .* limit of 5 characters"):
        read_dataset(tmp_path / "cases.csv", TOOLS, longest=5)


def test_a_workbook_is_told_how_to_be_saved(tmp_path):
    with pytest.raises(InputError, match="save the sheet as CSV"):
        read(tmp_path, "cases.xlsx", "PK")


def test_a_date_that_excel_rewrote_year_first_is_read(tmp_path):
    (case,) = read(tmp_path, "cases.csv", "text,tool,now\na,,2026/3/1 9:05\n")
    assert case.now == datetime(2026, 3, 1, 9, 5)


@pytest.mark.parametrize("header", ["query,category,args", "问题,意图,参数", "text,tool,Args,category"])
def test_a_table_as_pandas_writes_it(tmp_path, header):
    rows = "a,Order.Get,\"{'id': '7', 'all': True}\"\nb,out_of_scope,\nc,N/A,nan\n"
    assert [(case.tool, case.arguments) for case in read(tmp_path, "cases.csv", f"{header}\n{rows}")] == [
        ("order.get", {"id": "7", "all": True}),
        (None, None),
        (None, None),
    ]


def test_a_column_that_is_not_read_is_named(tmp_path, caplog):
    read(tmp_path, "cases.csv", "text,tool,slots\na,,{}\n")
    assert "the column 'slots' is not read" in caplog.text
    with pytest.raises(InputError, match="unknown column 'argumnets'; did you mean 'arguments'"):
        read(tmp_path, "cases.csv", "text,tool,argumnets\na,,{}\n")


@pytest.mark.parametrize(
    "now",
    ["25 Mar 2026", "25.03.2026", "3/25/2026 12:00 AM", "March 25th, 2026", "2026年3月25日", "25 mars 2026"],
)
def test_now_in_any_spelling_with_one_reading(tmp_path, now):
    assert read(tmp_path, "cases.csv", f'text,tool,now\na,,"{now}"')[0].now == datetime(2026, 3, 25)


def test_a_date_with_two_readings_needs_another_that_shows_the_order(tmp_path):
    table = "text,tool,now\na,,01.04.2026\n"
    with pytest.raises(InputError, match=r"cases.csv:2: .* write 2026-01-04 or 2026-04-01"):
        read(tmp_path, "cases.csv", table)
    assert read(tmp_path, "cases.csv", table + "b,,25.03.2026")[0].now == datetime(2026, 4, 1)

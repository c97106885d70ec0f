import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from reach_router.catalog.editing import EditedFile, save, write_setting
from reach_router.catalog.files import Document
from reach_router.core.errors import InputError

WRITTEN = """\
# Our tools
tools:
-   tool: a   # the first
    since: 2026-01-05
    examples:
        - 'one'  # from a ticket

# About b
-   tool: b
    tags: [x,  y]  # sorted
    note: |
        # not a comment
# The end
"""


def edited(tmp_path, text, change, name="a.yaml"):
    (tmp_path / name).write_text(text)
    file = EditedFile(tmp_path, name)
    change(file.data)
    return file.text()


@pytest.mark.parametrize(
    ("change", "old", "new"),
    [
        (lambda tools: tools[0]["examples"].append("no"), "ticket\n", "ticket\n        - 'no'\n"),
        (lambda tools: tools[1]["tags"].append("why?"), "y]", 'y, "why?"]'),
        (lambda tools: tools[0].update(tool="c"), "tool: a ", "tool: c "),
        (lambda tools: tools[1].update(owner="me"), "# The end", "    owner: me\n# The end"),
        (lambda tools: tools[1].pop("tool"), "tool: b\n    ", ""),
        (lambda tools: tools.pop(0), WRITTEN[WRITTEN.index("-") : WRITTEN.index("\n# About")], ""),
    ],
)
def test_only_what_changed_is_rewritten(tmp_path, change, old, new):
    assert edited(tmp_path, WRITTEN, lambda data: change(data["tools"])) == WRITTEN.replace(old, new)


def test_an_alias_is_written_out_when_it_changes_and_a_shared_anchor_is_refused(tmp_path):
    text = "a: &shared\n  - 1\nb: *shared\n"
    assert edited(tmp_path, text, lambda data: data["b"].append(2)) == "a: &shared\n  - 1\nb: [1, 2]\n"
    with pytest.raises(InputError, match="anchors"):
        edited(tmp_path, text, lambda data: data["a"].append(2))


def test_json_stays_json(tmp_path):
    text = edited(tmp_path, json.dumps({"a": 1}, indent=4), lambda data: data.update(b="订单"), "a.json")
    assert text == '{\n    "a": 1,\n    "b": "订单"\n}\n'


def test_saving_keeps_line_ends_and_the_byte_order_mark(tmp_path):
    (tmp_path / "a.yaml").write_bytes(b"\xef\xbb\xbfa: 1\r\n")
    file = EditedFile(tmp_path, "a.yaml")
    file.data["b"] = 2
    save(tmp_path, {file.name: file.text()})
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [b"\xef\xbb\xbfa: 1\r\nb: 2\r\n"]


WORDS = st.text("a1 #:-?'\"\n\t[{,订\u2028", max_size=6) | st.sampled_from(
    ["no", "null", "2026-01-05", "=", "<<"]
)
VALUES = st.recursive(
    st.none() | st.booleans() | st.sampled_from([7, 0.5, 1e-08]) | WORDS | st.just("long " * 20 + "line"),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(["a", "b", "tool"]), inner),
    max_leaves=8,
)


@settings(max_examples=200)
@given(VALUES, VALUES)
def test_any_value_can_become_any_other(tmp_path_factory, before, after):
    folder = tmp_path_factory.mktemp("edit")
    for value in (before, after):
        file = EditedFile(folder, "a.yaml", "# kept\n")
        file.data = {"value": value, "last": 1}
        save(folder, {file.name: file.text()})
        text = (folder / "a.yaml").read_text()
        assert text.startswith("# kept\n")
        assert Document("a.yaml", text).parse() == {"value": value, "last": 1}


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("# only a comment", "# only a comment\nrouting: {cut: 0.5}\n"),
        ("a: 1 # one\r\n", "a: 1 # one\r\nrouting: {cut: 0.5}\r\n"),
        ("\ufeff# 注\nrouting:\n    cut: 0.1  # 旧\n", "\ufeff# 注\nrouting:\n    cut: 0.5  # 旧\n"),
        ("routing:\n    b: 1\na: 1\n", "routing:\n    b: 1\n    cut: 0.5\na: 1\n"),
        ("routing: # soon\n  # cut: 1\na: 1\n", "# soon\n# cut: 1\nrouting: {cut: 0.5}\na: 1\n"),
        ("routing: null\n", "routing: {cut: 0.5}\n"),
        ("routing: {b: 1}\n", "routing: {b: 1, cut: 0.5}\n"),
        ("---\n", "---\nrouting: {cut: 0.5}\n"),
        ("# mine\n{}\n", "# mine\nrouting: {cut: 0.5}\n"),
        ("a: &same {cut: 1}\nrouting: *same\n", "a: &same {cut: 1}\nrouting: {cut: 0.5}\n"),
    ],
)
def test_writing_a_setting_keeps_the_rest(tmp_path, old, new):
    (tmp_path / "reach.yaml").write_bytes(old.encode())
    write_setting(tmp_path, "routing", "cut", 0.5)
    assert (tmp_path / "reach.yaml").read_bytes().decode() == new


def test_a_setting_that_others_share_is_left_alone(tmp_path):
    old = "routing: &same {cut: 1}\na: *same\n"
    (tmp_path / "reach.yaml").write_text(old)
    with pytest.raises(InputError, match=r"set routing\.cut to 0\.5 yourself"):
        write_setting(tmp_path, "routing", "cut", 0.5)
    assert (tmp_path / "reach.yaml").read_text() == old

import pytest
from hypothesis import given
from hypothesis import strategies as st

from reach_router.language.glossary import glossed
from reach_router.language.request import Request
from reach_router.language.zones import zone_named


def read(text):
    return [(text[span.start : span.end], span.form or span.kind) for span in Request.undated(text).values]


@pytest.mark.parametrize(
    ("literal", "form"),
    [
        ("/srv/a.txt~", "path"),
        ("~/notes/2026-03-11.md", "path"),
        ("$HOME/x.ini", "path"),
        ("%TEMP%\\a.log", "path"),
        ("\\\\nas\\share\\notes.txt", "path"),
        ("C:\\Program Files\\My App\\a.ini", "path"),
        ("src/auth.py", "path"),
        ("/srv/文档/报告.txt", "path"),
        ("backup-2026-03-11.tar.gz", "file"),
        ("notes.docx", "file"),
        ("crm.leads", "dotted"),
        ("https://wiki.example/wiki/上海", "url"),
        ("https://wiki.example/wiki/Moore's_law", "url"),
        ("https://wiki.example/wiki/Mercury_(planet)", "url"),
        ("https://api.example/items?filter[id]=3&ids=1,2", "url"),
        ("acme/api", "pair"),
        ("acme/api#12", "pair"),
        ("cache:home:v3", "key"),
        ("7be41c09d2", "hash"),
        ("Y3Vyc29yOjEw==", "cursor"),
        ("v1.2.3", "version"),
        ("src/**/*.ts", "glob"),
        ("Orders!A1:F900", "range"),
        ("Europe/Berlin", "zone"),
        ("10.0.0.12:8080", "address"),
        ("o'brien@mail.example", "email"),
        ("#ops-events", "channel"),
        ("@dana", "handle"),
        ("`don't stop before 3pm`", "quoted"),
        ('{"note": "it\'s } here", "ids": [1, 2]}', "json"),
        (
            "SELECT a, count(*) FROM users u WHERE name = 'x or y' AND n IN (1,2) ORDER BY a DESC LIMIT 5",
            "sql",
        ),
        ("select * from users where id = 5 and age > 2", "sql"),
        ("INSERT INTO t (a, b) VALUES (1, 'tomorrow')", "sql"),
        ("=IF(A1>3, SUM(B1:B9), 0) * 2", "formula"),
        ("ls -la --color", "command"),
        ("0 3 * * 1-5", "schedule"),
    ],
)
@pytest.mark.parametrize(
    "frame", ["use {}", "use {}.", "use {} in there, please", "({}) is the one", "用 {} 吧"]
)
def test_a_literal_is_read_whole_and_holds_no_date_number_or_cue(literal, form, frame):
    text = frame.format(literal)
    assert read(text) == [(literal, form)]
    start = text.index(literal)
    assert not [cue for cue in Request.undated(text).cues if start <= cue.start < start + len(literal)]


@pytest.mark.parametrize(
    ("text", "found"),
    [
        ("抓取https://a.example/x的内容", ["https://a.example/x"]),
        ("把/srv/a.txt移到/tmp/b", ["/srv/a.txt", "/tmp/b"]),
        ("mail bob@x.example,al@y.example", ["bob@x.example", "al@y.example"]),
        ("path=/srv/a limit=5", ["/srv/a", "5"]),
        ("PEN-12's stock", ["PEN-12"]),
        ("near 40.7128,74.0060", ["40.7128", "74.0060"]),
        ("select a seat from the list", []),
        ("e.g. in the U.S., and/or w/o it", []),
    ],
)
def test_where_a_literal_ends(text, found):
    assert [words for words, _ in read(text)] == found


NAMES = st.from_regex(r"[a-z0-9][a-z0-9_~'-]{0,6}[a-z0-9]|[上海报告]{1,3}", fullmatch=True)
ROOTS = st.sampled_from(["/", "~/", "./", "../", "$HOME/", "https://a.example/", "s3://b/"])


@given(ROOTS, st.lists(NAMES, min_size=1, max_size=4), st.sampled_from([".txt", ".tar.gz", ".c~", "/"]))
def test_any_path_is_one_value(root, names, ending):
    path = root + "/".join(names) + ending
    assert [words for words, _ in read(f"please open {path}, thanks")] == [path]


@pytest.mark.parametrize(
    ("place", "zone"),
    [
        ("Sydney", "Australia/Sydney"),
        ("北京", "Asia/Shanghai"),
        ("new york time", "America/New_York"),
        ("Oz", None),
    ],
)
def test_a_city_names_its_zone(place, zone):
    assert zone_named(place) == zone


def test_chinese_is_glossed_word_for_word_around_what_is_not():
    assert glossed("删除文件a.txt") == "delete file a.txt"

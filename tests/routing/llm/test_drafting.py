import json
import sys

import pytest

from reach_router import InputError, Router
from reach_router.curation.drafts import DRAFTS_FILE, pending_drafts, settle_drafts
from reach_router.interfaces.cli.main import main

TOOLS = """\
# Ours.
- tool: loan.renew
  description: Renew a loan
  parameters: {properties: {loanId: {type: integer}, note: {type: string}}, required: [loanId]}
- {tool: hours, description: Show the opening hours, effect: read, examples: [when do you open]}
"""
GOOD = [("keep loan 12 for longer", {"loanId": 12}), ("续借 34 号借阅", {"loanId": 34})]
BAD = [
    ("renew my loan", {}),
    ("renew loan 5", {"loanId": 55}),
    ("renew loan 6", {"loanId": "six"}),
    ("renew loan 7 in red", {"loanId": 7, "colour": "red"}),
    ("do not renew loan 8", {"loanId": 8}),
    ("renew loan 9", {"loanId": 9, "note": "urgent"}),
]


def written(examples):
    return {"examples": [{"text": text, "arguments": arguments} for text, arguments in examples]}


@pytest.fixture
def examples(provider, tmp_path, monkeypatch, capsys):
    (tmp_path / "index").mkdir()
    (tmp_path / "index/tools.yaml").write_text(TOOLS)
    (tmp_path / "reach.yaml").write_text(json.dumps({"llm": provider.settings()}))

    def run(*words):
        monkeypatch.setattr(sys, "argv", ["reach", "examples", *words, "--project", str(tmp_path)])
        with pytest.raises(SystemExit) as ended:
            main()
        return ended.value.code, *capsys.readouterr()

    return run


def test_valid_drafts_wait_until_they_are_accepted(examples, provider, tmp_path):
    in_text = f"```json\n{json.dumps(written(GOOD[1:]))}\n```"
    provider.replies = [{"calls": [("examples", written([*BAD, GOOD[0]]))]}, {"text": in_text}]
    status, out, err = examples("draft", "--count", "1", "--json")
    assert (status, "1/1 loan.renew: 2 drafts" in err) == (0, True)
    assert [one["text"] for one in json.loads(out)["rejected"]] == [text for text, _ in BAD]
    assert json.loads(provider.requests[1]["messages"][1]["content"])["wanted"] == {"Chinese": 1}
    first, second = pending_drafts(tmp_path)
    assert [(one.text, one.arguments) for one in (first, second)] == GOOD
    assert (tmp_path / "index/tools.yaml").read_text() == TOOLS
    assert (examples("draft")[0], len(provider.requests)) == (0, 2)

    assert (examples("drop", second.id)[0], examples("accept", "loan.*")[0]) == (0, 0)
    with Router.load(tmp_path) as router:
        assert [(one.text, one.arguments) for one in router.tools["loan.renew"].examples] == GOOD[:1]
        with pytest.raises(InputError, match="there is no draft"):
            settle_drafts(router, accept=[second.id])
    assert (pending_drafts(tmp_path), "# Ours." in (tmp_path / "index/tools.yaml").read_text()) == ([], True)


@pytest.mark.parametrize(
    ("reply", "code"), [({"status": 429}, "llm_rate_limited"), ({"text": "Sure!"}, "llm_malformed")]
)
def test_an_llm_that_fails_is_named(examples, provider, tmp_path, reply, code):
    provider.replies = [reply]
    status, _, err = examples("draft")
    assert (status, code in err, (tmp_path / DRAFTS_FILE).exists()) == (1, True, False)


def test_without_an_llm_it_says_how_to_name_one(examples, tmp_path):
    (tmp_path / "reach.yaml").unlink()
    status, _, err = examples("draft")
    assert (status, "llm: {model:" in err) == (2, True)


def test_an_edit_that_breaks_a_draft_loses_nothing(examples, tmp_path):
    (tmp_path / "drafts").mkdir()
    text = "examples:\n  - {tool: loan.renew, text: renew 3, arguments: {loan: 3}}\n"
    (tmp_path / DRAFTS_FILE).write_text(text)
    status, _, err = examples("accept")
    assert (status, "no parameter 'loan'" in err) == (2, True)
    assert ((tmp_path / DRAFTS_FILE).read_text(), (tmp_path / "index/tools.yaml").read_text()) == (
        text,
        TOOLS,
    )


def test_a_registered_tool_takes_its_drafts(examples, tmp_path):
    (tmp_path / "drafts").mkdir()
    (tmp_path / DRAFTS_FILE).write_text("examples: [{tool: ping, text: are you there}]")
    with Router.load(tmp_path) as router:
        router.register({"tool": "ping", "description": "Ping"})
        assert examples("accept")[0] == 0
        router.reload()
        assert [one.text for one in router.tools["ping"].examples] == ["are you there"]

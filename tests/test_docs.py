"""The manual is true: its examples run, its files load, and its links, commands and settings exist.

A page's examples run in order, in one copy of the shop. A Python example has `router` and the public names.
A call must succeed, unless a comment names its code or status, and a comment after `print` is what it prints.
YAML that starts with a file's name as a comment is saved there.
`<!-- not run: WHY -->` on the line before an example exempts it.
"""

import ast
import json
import re
import shlex
import subprocess
import sys
from contextlib import ExitStack
from itertools import pairwise
from pathlib import Path
from threading import Thread
from typing import Literal, NamedTuple
from urllib.parse import unquote

import pytest
import typer
import uvicorn
from fastapi import Depends, FastAPI
from fastapi.security import HTTPBearer
from markdown_it import MarkdownIt

import reach_router
from reach_router import Caller, Decision, Result, Router
from reach_router.catalog.files import Document
from reach_router.catalog.project import project_in_memory, read_project
from reach_router.core.settings import Settings
from reach_router.interfaces.cli.main import app, main
from reach_router.interfaces.server.app import create_app
from reach_router.interfaces.server.process import Listener, listen, url_of

CHECKOUT = Path(__file__).parent.parent
PAGES = [CHECKOUT / "README.md", CHECKOUT / "CONTRIBUTING.md", *sorted(CHECKOUT.glob("docs/*.md"))]
# These stand for servers that are started on free ports.
SERVER, SERVICE = "http://127.0.0.1:8000", "http://127.0.0.1:9000"
TABLES = {"synonyms", "lookups", "rules", "plans", "tests", "policy"}
COMMAND = re.compile(r"(?:export )?(?:(\w+)=\$\()?(?:scripts/)?reach (.*?)(?(1)\))(?: &)?(?: +#.*)?")


class Example(NamedTuple):
    language: str
    code: str
    line: int
    runs: bool


def tokens_of(page):
    return MarkdownIt().enable("table").parse(page.read_text(encoding="utf-8"))


def inline(page, *types):
    return [child for token in tokens_of(page) for child in token.children or () if child.type in types]


def examples_of(page):
    tokens = tokens_of(page)
    return [
        Example(token.info, token.content, token.map[0] + 1, not before.content.startswith("<!-- not run: "))
        for before, token in pairwise(tokens)
        if token.type == "fence"
    ]


def anchors_of(page):
    tokens = tokens_of(page)
    titles = [tokens[at + 1].content for at, token in enumerate(tokens) if token.type == "heading_open"]
    return {re.sub(r"[^\w\- ]", "", title.lower()).replace(" ", "-") for title in titles}


def assert_shows(output, shown):
    """Each line that the page shows, in any spacing, with `…` for what it leaves out."""
    for line in shown.splitlines():
        pattern = ".*".join(re.escape("".join(part.split())) for part in line.split("…"))
        assert re.search(pattern, "".join(output.split())), f"{line!r} is not in:\n{output}"


def each_page(pages):
    return pytest.mark.parametrize("page", pages, ids=lambda page: page.name)


@each_page(PAGES)
def test_links_and_scripts_exist(page):
    for link in inline(page, "link_open", "image"):
        target = unquote(link.attrs.get("href") or link.attrs["src"])
        if not target.startswith("https://"):
            name, _, anchor = target.partition("#")
            file = page.parent / name if name else page
            assert file.exists(), target
            assert not anchor or anchor in anchors_of(file), target
    for script in re.findall(r"\b(?:eval|tests)/[\w/]+\.py", page.read_text(encoding="utf-8")):
        assert (CHECKOUT / script).exists()


@each_page(PAGES)
def test_the_commands_and_settings_that_it_names_exist(page):
    spans = [span.content for span in inline(page, "code_inline")]
    lines = [line.removeprefix("$ ") for example in examples_of(page) for line in example.code.splitlines()]
    root = typer.main.get_command(app)
    for found in filter(None, map(COMMAND.fullmatch, spans + lines)):
        commands = [root]
        for word in found[2].partition(" -- ")[0].split():
            if word.startswith("--"):
                known = {
                    name
                    for one in commands
                    for option in one.params
                    for name in option.opts + option.secondary_opts
                }
                assert word in {"--help", *known}, found[0]
            elif hasattr(commands[0], "commands") and word.islower():
                commands = [commands[0].commands[name] for name in word.split("|")]
    sections = {name: value for name, value in Settings().model_dump().items() if value and name != "llm"}
    for section, key in re.findall(r"^(\w+)\.(\w+)$", "\n".join(spans), re.MULTILINE):
        if section in sections and section not in ("jobs", "audit", "execution"):  # also methods, or a tool's
            assert key in sections[section]


class Reader:
    """Does what a page says."""

    def __init__(self, stack, monkeypatch, capsys):
        self.stack, self.monkeypatch, self.capsys = stack, monkeypatch, capsys
        self.names = {name: getattr(reach_router, name) for name in reach_router.__all__}
        self.names["input"] = lambda question: "880123"
        self.placeholders = {}  # a word of a command, and what gives its value
        self.urls = {}
        self.csv_file = "example.csv"

    @property
    def router(self):
        if "router" not in self.names:
            self.names["router"] = self.stack.enter_context(Router.load(prepare=False))
        return self.names["router"]

    def python(self, code):
        assert self.router.tools
        code = self.on_loopback(code)
        for statement in ast.parse(code).body:
            comment = code.splitlines()[statement.end_lineno - 1].partition("  # ")[2]
            source = ast.unparse(statement)
            valued = isinstance(statement, ast.Expr | ast.Assign)
            self.capsys.readouterr()
            exec(f"_ = {source}" if valued else source, self.names)
            value = self.names.pop("_", None)
            if isinstance(value, Router):
                self.stack.enter_context(value)
            elif isinstance(value, Result):
                assert value.ok or value.error.code in comment, f"{source}: {value.error}"
            elif isinstance(value, Decision):
                named = re.match(r"needs_input|ambiguous|no_match|plan\b", comment)
                assert value.status == (named[0] if named else "ready"), source
            elif source.startswith("print("):
                assert_shows(self.capsys.readouterr().out, comment)

    def sh(self, code):
        for line in code.splitlines():
            if COMMAND.fullmatch(line):
                self.reach(line)
            elif line.startswith("curl "):
                line = self.on_loopback(line).replace("curl", "curl --silent --fail --noproxy '*'")
                reply = subprocess.check_output(line, shell=True)
                assert " -o " in line or json.loads(reply)["ok"], reply
            elif line.startswith("cd "):
                self.monkeypatch.chdir(line.removeprefix("cd "))
            elif secret := re.fullmatch(r"export (\w+)=…", line):
                self.monkeypatch.setenv(secret[1], "s3cret")

    def on_loopback(self, code):
        """Raises for a server that the page has not started: an example must reach no other."""
        return re.sub(r"https?://[\w.:]+", lambda url: self.urls[url[0]], code)

    def console(self, code):
        for command, shown in re.findall(r"^\$ (.*)\n((?:[^$\n].*\n)*)", code, re.MULTILINE):
            assert_shows(self.reach(command), shown)

    text = console

    def reach(self, line):
        variable, written = COMMAND.fullmatch(line).groups()
        written, file = re.fullmatch(r"(.*?)(?: > (\w[\w./-]*))?", self.on_loopback(written)).groups()
        words = [self.placeholders.get(word, lambda word=word: word)() for word in shlex.split(written)]
        if words[0] == "serve":
            router = self.stack.enter_context(Router.load(prepare=False))
            return self.serve(SERVER, Listener(create_app(router)))
        self.monkeypatch.setattr(sys, "argv", ["reach", *words])
        self.capsys.readouterr()
        with pytest.raises(SystemExit) as ended:
            main()
        out, err = self.capsys.readouterr()
        status = re.search(r"# exits with (\d)", line)
        assert ended.value.code == (int(status[1]) if status else 0), f"{line}\n{out}{err}"
        if variable:
            self.monkeypatch.setenv(variable, out.strip())
        if file:
            Path(file).write_text(out, encoding="utf-8")
            read_project(".").draft.finish()
        return out

    def serve(self, address, listener):
        bound = self.stack.enter_context(listen("127.0.0.1", 0))
        thread = Thread(target=listener.run, args=([bound],), daemon=True)
        bound.listen()  # so that a client waits for the start
        thread.start()
        self.stack.callback(thread.join)
        self.stack.callback(setattr, listener, "should_exit", True)
        self.urls[address] = url_of(bound)

    def yaml(self, code):
        if named := re.match(r"# ([\w/]+\.yaml)\n", code):
            Path(named[1]).parent.mkdir(exist_ok=True)
            Path(named[1]).write_text(code.replace(SERVICE, self.urls.get(SERVICE, SERVICE)), "utf-8")
            read_project(".").draft.finish()
            return
        for part in re.split(r"\n(?=execution: \{)", code) if code.startswith("execution: {") else [code]:
            data = Document("example", part).parse()
            if isinstance(data, list) or "steps" in data:
                self.plan(data, part)
            elif data.keys() <= TABLES:
                name = "plans" if "plans" in data else "example"  # in place of the shop's own
                read_project(".", {f"rules/{name}.yaml": part}).draft.finish()
            elif "type" in data.get("execution", ()) or "tool" in data:
                self.tool(data, part)
            else:
                project_in_memory((), (), (), data).draft.finish()

    def tool(self, data, code):
        names = re.findall(r"(?<=\{)\w+(?=\})|(?<=[ (]:)\w+|[\w-]+(?=: \{in:)", code)
        parameters = {"type": "object", "properties": {name: {} for name in names}}
        effect = "read" if "cache:" in code else "write"
        tool = {"tool": "example", "description": "An example", "effect": effect, "parameters": parameters}
        project_in_memory([tool | data], (), (), None).draft.finish()

    def plan(self, data, code):
        assert self.router.check_plan(data) == []
        self.names["plan"] = data
        if "name" in data:
            Path(f"{data['name']}.yaml").write_text(code, encoding="utf-8")

    def json(self, code):
        for document in re.split(r"\n(?=\{)", code):
            json.loads(document)

    def csv(self, code):
        Path(self.csv_file).write_text(code, encoding="utf-8")
        self.reach(f"reach import csv {self.csv_file} --dry-run")


def given_cases(reader):
    rows = (CHECKOUT / "notebooks/labelled_requests.csv").read_text(encoding="utf-8")
    Path("cases.csv").write_text(rows, encoding="utf-8")


def given_sources(reader):
    operation = {"operationId": "listPets", "summary": "List pets", "responses": {}}
    api = {
        "openapi": "3.1.0",
        "servers": [{"url": "https://pets.example"}],
        "paths": {"/": {"get": operation}},
    }
    Path("petstore.yaml").write_text(json.dumps(api))
    Path("tools.json").write_text('[{"name": "get_time", "description": "Tell the time"}]')
    Path("my-bot").mkdir()
    Path("my-bot/nlu.yml").write_text("nlu:\n- intent: greet\n  examples: |\n    - hello\n")
    Path("requests.csv").write_text("text,tool\nwhere is my box,shipping.track\n")


def given_many_orders(reader):
    orders = Path("index/orders.yaml")
    orders.write_text(orders.read_text("utf-8").replace("maxItems: 20", "maxItems: 1"), "utf-8")
    mine = Caller("cli", roles=["admin"])
    reader.placeholders["REFERENCE"] = lambda: (
        reader.router.call("order.query", {"userId": 12345}, caller=mine).reference
    )


def given_an_approval(reader):
    seen = []

    def reference():
        seen.extend(reader.router.approvals(caller=Caller("omar", roles=["finance"])))
        return seen[0].reference

    reader.placeholders["REFERENCE"] = reference


def given_a_lost_reply(reader):
    late = {
        "type": "command",
        "command": [sys.executable, "-c", "import time; time.sleep(60)"],
        "timeoutMs": 50,
    }
    reader.router.register({"tool": "late", "description": "Never answers", "execution": late})
    reader.placeholders["REQUEST_ID"] = lambda: reader.router.call("late").request_id


def given_a_plan(reader):
    reader.names["plan"] = next(
        Document("plan", one.code).parse() for one in examples_of(CHECKOUT / "docs/plans.md")
    )


def given_a_service(reader):
    desk = FastAPI()

    @desk.get("/tickets", summary="List tickets", dependencies=[Depends(HTTPBearer())])
    def list_tickets(state: Literal["open", "closed"]):
        return [{"id": 1, "state": state}]

    reader.serve(SERVICE, uvicorn.Server(uvicorn.Config(desk, log_config=None)))
    reader.csv_file = "cases.csv"
    clock = {"command": sys.executable, "args": ["-m", "mcp_server_time"]}
    Path("claude_desktop_config.json").write_text(json.dumps({"mcpServers": {"time": clock}}))


def given_tables(reader):
    names = {"source": {"type": "string"}, "target": {"type": "string"}}
    parameters = {"type": "object", "properties": names, "required": list(names)}
    tool = {"tool": "table.copy", "description": "Copy a table", "parameters": parameters}
    Path("index/tables.json").write_text(json.dumps(tool))


GIVEN = {
    "audit.md": given_a_lost_reply,
    "curation.md": given_cases,
    "evaluation.md": given_cases,
    "execution.md": given_many_orders,
    "importing.md": given_sources,
    "jobs.md": given_a_plan,
    "policy.md": given_an_approval,
    "quickstart.md": given_a_service,
    "templates.md": given_tables,
}


@each_page(
    [page for page in PAGES if any(one.runs and hasattr(Reader, one.language) for one in examples_of(page))]
)
def test_its_examples_run(page, shop_folder, monkeypatch, capsys, need, need_program):
    code = "".join(example.code for example in examples_of(page))
    if "reach_router.langchain" in code:
        need("langchain_core")
    if "\ncurl " in code:
        need_program("curl")
    monkeypatch.chdir(shop_folder)
    with ExitStack() as stack:
        reader = Reader(stack, monkeypatch, capsys)
        if page.name in GIVEN:
            GIVEN[page.name](reader)
        for example in examples_of(page):
            try:
                if example.runs and example.language not in ("toml", "mermaid"):
                    getattr(reader, example.language)(example.code)
            except Exception as error:
                error.add_note(f"in the example at {page.name}:{example.line}")
                raise

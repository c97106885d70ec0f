import os
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

TOOLS = """\
tools:
  - tool: order.query
    description: List a user's orders by status
    effect: read
    parameters:
      type: object
      properties:
        userId: {type: string, description: The user's id}
        status: {type: string, description: Order status, enum: [created, paid, shipped]}
      required: [userId]
    examples:  # as people ask
      - {text: list orders for user 10086, arguments: {userId: "10086"}}
      - {text: show shipped orders of user 552, arguments: {userId: "552", status: shipped}}
      - {text: orders of user 31 in transit, arguments: {userId: "31", status: shipped}}
    execution: {type: python, function: "builtins:dict"}
  - tool: note.send
    description: Send a note to the team
    approval: lead
    parameters:
      type: object
      properties:
        message: {type: string, description: What to say}
        thread: {type: integer, description: The thread's number}
      required: [message]
      additionalProperties: true
    examples: ['send a note saying "hello"', 'tell the team "lunch is here"']
    execution: {type: python, function: "builtins:dict"}
"""
SYNONYMS = """\
tool,parameter,value,phrase
order.query,status,shipped,in transit
order.query,status,paid,待发货
"""
POLICY = """\
policy:
  - {role: clerk, tools: ["*"]}
  - {role: viewer, tools: [order.query]}
"""


@pytest.fixture(scope="session")
def write_project():
    def write(folder):
        files = {"index/tools.yaml": TOOLS, "rules/synonyms.csv": SYNONYMS, "rules/policy.yaml": POLICY}
        for name, text in files.items():
            (folder / name).parent.mkdir(exist_ok=True)
            (folder / name).write_text(text, encoding="utf-8")
        return folder

    return write


@pytest.fixture
def folder(write_project, tmp_path):
    return write_project(tmp_path)


@pytest.fixture
def served(serve, folder):
    return serve(folder)


@pytest.fixture(scope="module")
def browser():
    chromium = next(filter(None, map(shutil.which, ("chromium", "google-chrome", "chromium-browser"))), None)
    if not chromium and not os.environ.get("TEST_EVERYTHING"):
        pytest.skip("needs Chromium")
    assert chromium
    expect.set_options(timeout=60_000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


class ConsolePage:
    """A browser's page, and the steps that every test takes on it."""

    def __init__(self, page):
        self._page = page

    def __getattr__(self, name):
        return getattr(self._page, name)

    @property
    def top(self):
        """The topmost dialog, or else the page."""
        boxes = self.get_by_role("dialog")
        return boxes.last if boxes.count() else self._page

    def sign_in(self, key, view=None):
        expect(self.get_by_label("Key")).to_be_focused()
        self.keyboard.insert_text(key)
        self.keyboard.press("Enter")
        self.get_by_role("navigation").wait_for()
        if view:
            self.visit(view)

    def push(self, name):
        self.top.get_by_role("button", name=name).first.click()

    def opens(self, button, title):
        self.push(button)
        box = self.get_by_role("dialog", name=title)
        box.wait_for()
        return box

    def visit(self, name):
        self.get_by_role("link", name=name).click()
        expect(self.get_by_role("heading", level=1)).to_contain_text(name)

    def says(self, words):
        expect(self.locator(".notices .notice")).to_contain_text(words)


@pytest.fixture
def page(browser, served):
    """At the sign-in form. No script may fail, no policy be violated, and nothing load from elsewhere."""
    page = browser.new_page()
    page.set_default_timeout(60_000)
    trouble, loaded = [], []
    page.on("pageerror", lambda error: trouble.append(str(error)))
    page.on("console", lambda message: trouble.append(message.text))
    page.on("request", lambda request: loaded.append(request.url))
    page.goto(served.url)
    yield ConsolePage(page)
    page.close()
    assert [one for one in trouble if not one.startswith("Failed to load resource")] == []
    assert [url for url in loaded if not url.startswith(f"{served.url}/") or served.url + "/?" in url] == []

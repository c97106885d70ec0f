import os
import shutil

import pytest
from playwright.sync_api import sync_playwright

MARKUP = '</script><img src=x onerror="document.title=1"> & {{ 7*7 }}'
CASES = [
    {"text": "cancel order 408817", "tool": "order.cancel", "arguments": {"orderId": "1"}, "kind": "ids"},
    {"text": "is it going to rain", "tool": "order.cancel", "kind": "ids"},
    {"text": MARKUP, "tool": "weather.get", "kind": '"><b>'},
    {"text": "what is the weather like", "tool": "weather.get"},
    {"text": "plan my day", "tool": "weather.get"},
]
PLANS = """
plans: [{name: morning, steps: [{id: sky, tool: weather.get}]}]
rules: [{plan: morning, sentences: [plan my day]}]
"""


@pytest.fixture
def page(reach, project):
    chromium = next(filter(None, map(shutil.which, ("chromium", "google-chrome", "chromium-browser"))), None)
    if not chromium and not os.environ.get("TEST_EVERYTHING"):
        pytest.skip("needs Chromium")
    assert chromium
    (project / "rules").mkdir(exist_ok=True)
    (project / "rules/plans.yaml").write_text(PLANS)
    assert reach("eval cases.jsonl --report out.html", CASES).status == 0
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=chromium).new_page()
        trouble, loaded = [], []
        page.on("pageerror", lambda error: trouble.append(error))
        page.on("console", lambda message: trouble.append(message.text))
        page.on("request", lambda request: loaded.append(request.url))
        page.goto((project / "out.html").as_uri())
        yield page
        assert (trouble, loaded) == ([], [(project / "out.html").as_uri()])


def shown(page):
    return page.locator(".error:visible .text").all_inner_texts()


def test_a_reader_finds_an_error_and_its_trace(page):
    texts = [case["text"] for case in CASES]
    assert shown(page) == [*texts[:3], texts[4]]
    assert page.locator(".line").all_inner_texts() == ["Line 1", "Line 2", "Line 3", "Line 5"]
    assert "→ plan morning (weather.get)" in page.locator(".error summary").last.inner_text()
    assert page.locator("img").count() == 0
    assert page.locator("#curve polyline").is_visible()
    assert page.locator("#calibration circle").first.is_visible()

    page.locator("[name=kind]").select_option("ids")
    assert shown(page) == texts[:2]
    page.get_by_label("Words").fill("ORDER 408817")
    assert shown(page) == texts[:1]
    page.locator(".error:visible summary").click()
    assert "orderId ← “408817”" in page.locator(".error:visible").inner_text()
    assert page.locator("dd mark:visible").all_inner_texts() == ['orderId: "1"', 'orderId: "408817"']

    page.get_by_title("order.cancel → weather.get").click()
    assert shown(page) == texts[1:2]
    page.get_by_role("button", name="Clear").click()
    page.locator("#shown", has_text="4").wait_for()
    page.locator("[name=kind]").select_option('"><b>')
    assert shown(page) == [MARKUP]

    kinds = page.locator("#by-kind")
    for first in ('"><b>', "ids"):
        kinds.get_by_role("button", name="requests").click()
        assert kinds.locator("tbody th").first.inner_text() == first

import json
import sys
from typing import NamedTuple

import pytest

from reach_router.interfaces.cli.main import main

TOOLS = """
- tool: order.cancel
  description: Cancel an order
  parameters: {type: object, properties: {orderId: {type: string}}, required: [orderId]}
  examples: [{text: cancel order 5512, arguments: {orderId: "5512"}}, {text: cancel my order, arguments: {}}]
  execution: {type: python, function: "shop:cancel"}
- tool: weather.get
  description: Get the weather forecast
  effect: read
  examples: [will it rain, how hot is it outside]
"""
SHOP = "from pathlib import Path\ndef cancel(**_): Path(__file__).with_name('ran').touch()"


class Run(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


@pytest.fixture
def project(tmp_path, monkeypatch):
    """The working directory too."""
    (tmp_path / "index").mkdir()
    (tmp_path / "rules").mkdir()
    (tmp_path / "index/tools.yaml").write_text(TOOLS)
    (tmp_path / "shop.py").write_text(SHOP)
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture
def reach(project, monkeypatch, capsys):
    """The command in this process. `cases` are saved first, as cases.jsonl."""

    def run(line, cases=None):
        if cases:
            (project / "cases.jsonl").write_text("\n".join(map(json.dumps, cases)))
        monkeypatch.setattr(sys, "argv", ["reach", *line.split()])
        with pytest.raises(SystemExit) as ended:
            main()
        return Run(ended.value.code, *capsys.readouterr())

    return run

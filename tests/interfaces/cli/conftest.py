import sys
from typing import NamedTuple

import pytest

from reach_router.interfaces.cli.main import main


class Run(NamedTuple):
    status: int
    out: str
    err: str


@pytest.fixture
def reach(monkeypatch, capsys):
    """The command's entry point in this process, so that the encoder loads once."""

    def run(*words):
        monkeypatch.setattr(sys, "argv", ["reach", *map(str, words)])
        with pytest.raises(SystemExit) as ended:
            main()
        return Run(ended.value.code, *capsys.readouterr())

    return run

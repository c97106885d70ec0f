import logging

from reach_router.core import progress


def test_progress_goes_to_a_log_that_takes_it_and_else_to_stderr(monkeypatch, caplog, capsys):
    monkeypatch.setattr(progress, "_QUIET_SECONDS", 0)
    lines = ["Preparing: 0/2", "Preparing: 2/2"]
    for level, printed, logged in ((logging.WARNING, lines, []), (logging.INFO, [], lines)):
        with caplog.at_level(level, "reach_router"):
            assert list(progress.track("ab", "Preparing")) == ["a", "b"]
        assert (capsys.readouterr().err.splitlines(), caplog.messages) == (printed, logged)

"""JSON logs on stderr, each line with the id of the request that caused it."""

import logging
import os
import sys
from collections import deque
from contextlib import suppress
from datetime import UTC, datetime
from threading import Event, Thread

from pydantic_core import to_json

from reach_router.interfaces.server.exchange import Exchange, current

_BACKLOG_LINES = 20_000
_MOST_HELD = 100
_WRITE_SECONDS = 0.1
_CLOSE_SECONDS = 2


class JsonLog(logging.Handler):
    """A thread does the writing, so a reader that stalls loses the oldest lines, and stalls no request."""

    def __init__(self) -> None:
        super().__init__()
        self._lines: deque[bytes] = deque(maxlen=_BACKLOG_LINES)
        self._closing = Event()
        self._writer = Thread(target=self._write, args=(sys.stderr.fileno(),), name="reach-log", daemon=True)
        self._writer.start()

    def emit(self, record: logging.LogRecord) -> None:
        exchange = current.get(None)
        # The request's id is final only once its response begins.
        if exchange and exchange.status is None and len(exchange.held_logs) < _MOST_HELD:
            exchange.held_logs.append(record)
            return
        try:
            self._lines.append(_line(record, exchange))
        except Exception:
            self.handleError(record)

    def close(self) -> None:
        self._closing.set()
        self._writer.join(_CLOSE_SECONDS)
        super().close()

    def _write(self, descriptor: int) -> None:
        closing = False
        while not closing:
            closing = self._closing.wait(_WRITE_SECONDS)
            unwritten = b"".join([self._lines.popleft() for _ in range(len(self._lines))])
            with suppress(OSError):
                while unwritten:  # not through sys.stderr, whose lock a stalled write would keep
                    unwritten = unwritten[os.write(descriptor, unwritten) :]


def log_as_json() -> None:
    logging.basicConfig(handlers=[JsonLog()], force=True)
    logging.captureWarnings(True)
    os.environ.setdefault("HF_HUB_DISABLE_PROGRESS_BARS", "1")  # of a model's first download
    logging.getLogger("reach_router").setLevel(logging.INFO)


def release_held(exchange: Exchange) -> None:
    while exchange.held_logs:
        record = exchange.held_logs.pop(0)
        for handler in logging.root.handlers:
            if isinstance(handler, JsonLog):
                handler.handle(record)


def _line(record: logging.LogRecord, exchange: Exchange | None) -> bytes:
    line = {
        "time": datetime.fromtimestamp(record.created, UTC),
        "level": record.levelname.lower(),
        "logger": record.name,
        "message": _printable(record.getMessage()),
    }
    if exchange:
        line["request_id"] = exchange.request_id
        if exchange.trace_id:
            line["trace_id"] = exchange.trace_id
    if record.exc_info:
        line["exception"] = _printable(logging.Formatter().formatException(record.exc_info))
    return to_json(line | getattr(record, "facts", {})) + b"\n"


def _printable(text: str) -> str:
    return text.encode(errors="backslashreplace").decode()

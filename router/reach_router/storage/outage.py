"""Not waiting, call after call, for a server that is down."""

import logging
from threading import Lock
from time import monotonic

PAUSE_SECONDS = 0.5

logger = logging.getLogger("reach_router")


class Outage:
    """Remembers that a server is down, and lets a try through now and then."""

    def __init__(self, server: str) -> None:
        self.cause = ""
        self._server = server
        self._lock = Lock()
        self._retry_at: float | None = None

    def admits(self) -> bool:
        """While the server is down, one caller in each pause may find out whether it is back."""
        with self._lock:
            if self._retry_at is None:
                return True
            if monotonic() < self._retry_at:
                return False
            self._retry_at = monotonic() + PAUSE_SECONDS
            return True

    def begin(self, error: BaseException) -> None:
        self.cause = str(error).partition("\n")[0] or type(error).__name__
        with self._lock:
            was_up, self._retry_at = self._retry_at is None, monotonic() + PAUSE_SECONDS
        if was_up:
            logger.warning("%s is down: %s", self._server, self.cause)

    def end(self) -> None:
        with self._lock:
            was_down, self._retry_at = self._retry_at is not None, None
        if was_down:
            logger.warning("%s is back", self._server)

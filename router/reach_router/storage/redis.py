"""The Redis through which processes share what is short-lived, and tell each other of changes."""

import json
import logging
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from importlib.util import find_spec
from threading import Event, Lock, Thread
from typing import Any, TypeVar
from urllib.parse import urlsplit
from uuid import uuid4
from weakref import WeakMethod, finalize

from pydantic import SecretStr

from reach_router.core.errors import StorageError, how_to_install
from reach_router.storage.outage import PAUSE_SECONDS, Outage

_LISTEN_SECONDS = 0.1  # at a time, so that `close` is soon noticed
T = TypeVar("T")
# Told what has changed, or `None` where notices may have been missed.
Listener = Callable[[str | None], None]

PREFIX = "reach"
_TIMEOUT_SECONDS = 1.0

logger = logging.getLogger("reach_router")


class RedisDown(StorageError):
    """Redis cannot be reached for now."""


class Redis:
    """A client that fails fast in an outage, and carries notices between processes."""

    def __init__(self, url: SecretStr) -> None:
        if not find_spec("redis"):
            raise StorageError(f"storage.redis needs a driver: {how_to_install('redis')}")
        import redis
        from redis.backoff import NoBackoff
        from redis.retry import Retry

        parts = urlsplit(url.get_secret_value())
        self._outage = Outage(f"Redis at {parts.hostname}:{parts.port or 6379}")
        self._errors = (redis.RedisError, OSError)
        self.client: Any = redis.Redis.from_url(
            url.get_secret_value(),
            socket_connect_timeout=_TIMEOUT_SECONDS,
            socket_timeout=_TIMEOUT_SECONDS,
            health_check_interval=5,
            retry=Retry(NoBackoff(), 0),
        )
        # Unlike keys, channels are common to all of a server's databases.
        self._channel = f"{PREFIX}:notices:{self.client.get_connection_kwargs().get('db', 0)}"
        self._sender = uuid4().hex
        self._listeners: list[tuple[str, WeakMethod[Listener]]] = []
        self._lock = Lock()
        self._listening: tuple[Thread, Event] | None = None

    def run(self, work: Callable[[Any], T]) -> T:
        """`work` is given the client. Raises `RedisDown`, at once for all but a few while it lasts."""
        self._keep_listening()
        if not self._outage.admits():
            raise RedisDown(self._outage.cause)
        try:
            answer = work(self.client)
        except self._errors as error:
            self._outage.begin(error)
            raise RedisDown(self._outage.cause) from None
        self._outage.end()
        return answer

    def announce(self, topic: str, subject: str = "") -> None:
        """A notice may be lost, so it only hastens what others would find out anyway."""
        with suppress(RedisDown):
            self.run(lambda client: client.publish(self._channel, json.dumps([self._sender, topic, subject])))

    def listen(self, topic: str, method: Listener) -> None:
        self._listeners.append((topic, WeakMethod(method)))
        self._keep_listening()

    def close(self) -> None:
        with self._lock:
            if self._listening:
                self._listening[1].set()
                self._listening[0].join()
            self.client.connection_pool.disconnect()

    def _keep_listening(self) -> None:
        with self._lock:
            if self._listeners and not (self._listening and self._listening[0].is_alive()):
                stop = Event()
                ear = _Ear(self.client, self._channel, self._sender, self._listeners)
                self._listening = (
                    Thread(target=ear.run, args=(stop,), name="reach-notices", daemon=True),
                    stop,
                )
                self._listening[0].start()
                finalize(self, stop.set)


@dataclass
class _Ear:
    """Apart from `Redis`, so that its thread keeps no router alive."""

    client: Any
    channel: str
    own: str
    listeners: list[tuple[str, WeakMethod[Listener]]]

    def run(self, stop: Event) -> None:
        while not stop.is_set():
            try:
                with self.client.pubsub() as notices:
                    notices.subscribe(self.channel)
                    while not stop.is_set():
                        if message := notices.get_message(timeout=_LISTEN_SECONDS):
                            self._hear(message)
            except Exception as error:  # the calls that need Redis report it
                logger.debug("notices are not being heard: %s", error)
                stop.wait(PAUSE_SECONDS)

    def _hear(self, message: dict[str, Any]) -> None:
        sender, topic, subject = json.loads(message["data"]) if message["type"] == "message" else [None] * 3
        for wanted, reference in self.listeners if sender != self.own else ():
            if topic in (wanted, None) and (listener := reference()):
                listener(subject)

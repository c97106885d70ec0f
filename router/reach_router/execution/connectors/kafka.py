"""A call's arguments, published to a Kafka topic as one JSON message."""

import asyncio
import re
from collections import defaultdict, deque
from functools import partial
from pathlib import Path
from time import monotonic
from typing import Any

from pydantic import Field

from reach_router.core.connection_settings import KafkaCluster, TlsFiles
from reach_router.execution.connectors.base import Call, Connector, bad_argument
from reach_router.execution.connectors.kafka_producer import KafkaMessage, KafkaProducer
from reach_router.execution.connectors.placeholders import as_text, fill, is_complete
from reach_router.execution.threads import in_thread

_TOPIC = re.compile(r"(?!\.\.?$)[A-Za-z0-9._-]{1,249}")
_IDLE_SECONDS = 300


class _KafkaOptions(KafkaCluster):
    topic: str
    key: str | None = None
    headers: dict[str, str] = Field(default_factory=dict)


class KafkaConnector(Connector):
    """`type: kafka`: publishes one message, and gives its partition and offset."""

    trusts_effect = False  # consumers would see a second message, whatever the tool's `effect` says

    def __init__(self) -> None:
        # By configuration, each with when it was last used, the latest last.
        self._idle: dict[object, deque[tuple[KafkaProducer, float]]] = defaultdict(deque)

    def downstream(self, call: Call) -> str:
        return call.options(_KafkaOptions).servers[0]

    async def send(self, call: Call) -> Any:
        options = call.options(_KafkaOptions)
        if not call.tool.writes:
            raise call.misconfigured("a `read` tool cannot publish")
        message = _message(call, options)
        with call.connecting(slow=True):  # a new producer takes half a second to start
            config = await _config(call, options)
            key = tuple(config.items())
            producer = self._take(key) or await in_thread(partial(KafkaProducer, config))
            patience = call.settings.execution.connect_timeout_ms / 1000
            await in_thread(partial(producer.find, message.topic, patience))
            await asyncio.sleep(producer.seconds_until_ready)
        position = await in_thread(partial(producer.publish, message, call.attempt.abandoned))
        # Only after a success: one that has failed may still hold its message.
        self._idle[key].append((producer, monotonic()))
        return position

    async def close(self) -> None:
        for idle in self._idle.values():
            for producer, _ in idle:
                producer.close()

    def _take(self, key: object) -> KafkaProducer | None:
        for config, idle in list(self._idle.items()):
            while idle and monotonic() - idle[0][1] > _IDLE_SECONDS:
                idle.popleft()
            if not idle:
                del self._idle[config]
        return self._idle[key].pop()[0] if key in self._idle else None


def _message(call: Call, options: _KafkaOptions) -> KafkaMessage:
    def part_of_topic(name: str, value: Any) -> str:
        if not re.fullmatch(r"[A-Za-z0-9-][A-Za-z0-9_-]*", text := as_text(value)):
            raise bad_argument(name, "in a topic's name it may hold only letters, digits, - and _")
        return text

    topic = fill(call, options.topic, part_of_topic)
    if not _TOPIC.fullmatch(topic):
        raise call.misconfigured("a topic's name is up to 249 letters, digits and . _ -")
    headers = {name: fill(call, text) for name, text in options.headers.items() if is_complete(call, text)}
    if call.traceparent:
        headers["traceparent"] = call.traceparent
    key = None if options.key is None else fill(call, options.key)
    return KafkaMessage(topic, as_text(call.arguments), key, headers)


async def _config(call: Call, options: _KafkaOptions) -> dict[str, str]:
    config = {
        "bootstrap.servers": ",".join(options.servers),
        "security.protocol": "SSL" if options.secure else "PLAINTEXT",
    }
    files = options.tls or TlsFiles()
    for setting, name in (("ca", files.ca), ("certificate", files.cert), ("key", files.key)):
        if name:
            config[f"ssl.{setting}.location"] = str(call.folder / Path(name).expanduser())
    # For each broker, since the credential must be allowed to go to all.
    secrets = [await call.secret(f"{options.scheme}://{server}") for server in options.servers]
    if secret := secrets[0]:
        if secret.credential.type != "basic":
            raise call.misconfigured("Kafka takes a credential of type basic, with its `username`")
        config["security.protocol"] = f"SASL_{config['security.protocol']}"
        config["sasl.mechanism"] = options.mechanism
        config["sasl.username"], config["sasl.password"] = secret.credential.username or "", secret.value
    return config

"""librdkafka's idempotent producer, for one message at a time.

The broker drops a resent message by its sequence number, but only within one epoch of the producer.
When any message times out librdkafka starts a new epoch, and resends the others under new numbers, which
can double them. So no producer has two messages in flight, and none is used again after a failure.
"""

from collections import deque
from dataclasses import dataclass
from threading import Event, Thread
from time import monotonic
from typing import Any
from weakref import finalize

from confluent_kafka import KafkaError, KafkaException, Message, Producer

from reach_router.execution.failure import CallFailed

_CONFIG = {
    "enable.idempotence": True,  # implies acks=all
    "linger.ms": 0,
    "message.timeout.ms": 0,  # the call's own timeout ends it
    "partitioner": "murmur2_random",  # a key goes where Java's clients put it
    "allow.auto.create.topics": False,
    "enable.metrics.push": False,
    "client.id": "reach-router",
    "log_level": 0,  # it would write to stderr; its errors become results
}
_START_SECONDS = 0.5  # librdkafka waits so long before it asks for the producer's id
_FIRST_WAIT_SECONDS = 0.25
_POLL_SECONDS = 0.02
_MOST_ERRORS = 20
# The broker has looked at the message, and has not stored it.
_REFUSALS = frozenset(
    {"TOPIC_AUTHORIZATION_FAILED", "CLUSTER_AUTHORIZATION_FAILED", "MSG_SIZE_TOO_LARGE"}
    | {"RECORD_LIST_TOO_LARGE", "INVALID_RECORD", "INVALID_TIMESTAMP", "POLICY_VIOLATION"}
)


@dataclass(frozen=True)
class KafkaMessage:
    """What is published."""

    topic: str
    value: str
    key: str | None
    headers: dict[str, str]


class KafkaProducer:
    """Connections to one cluster, which end when it is dropped. Its methods block, and raise `CallFailed`."""

    def __init__(self, config: dict[str, str]) -> None:
        self._brokers = config["bootstrap.servers"]
        self._errors: deque[KafkaError] = deque(maxlen=_MOST_ERRORS)
        try:
            self._producer = Producer({**_CONFIG, **config, "error_cb": self._errors.append})
        except KafkaException as error:
            cause = f"no producer can be made for {self._brokers}"
            raise CallFailed("protocol", cause, detail=error.args[0].str(), refused=True) from None
        self._ready_at = monotonic() + _START_SECONDS
        # Closing waits for librdkafka's threads, and it may be the event loop that lets go of this.
        self._dropped = finalize(self, Thread(target=self._producer.close, daemon=True).start)
        self._dropped.atexit = False

    def close(self) -> None:
        self._dropped.detach()
        self._producer.close()

    @property
    def seconds_until_ready(self) -> float:
        return max(0.0, self._ready_at - monotonic())

    def find(self, topic: str, seconds: float) -> None:
        """Before each message, so that with the cluster down a call fails as not sent, and not in doubt."""
        self._producer.poll(0)
        self._errors.clear()
        end, wait = monotonic() + seconds, _FIRST_WAIT_SECONDS
        while True:
            try:
                fault = self._producer.list_topics(topic, min(wait, seconds)).topics[topic].error
                break
            except KafkaException:
                self._producer.poll(0)
                seconds, wait = end - monotonic(), 2 * wait
                if seconds <= 0 or any(one.name() == "_ALL_BROKERS_DOWN" for one in self._errors):
                    raise self._unreachable() from None
        if fault and fault.name() == "LEADER_NOT_AVAILABLE":
            raise CallFailed("network", f"the topic {topic} has no leader", refused=True)
        if fault:
            raise CallFailed("business", f"Kafka refused the topic {topic}", detail=fault.str(), refused=True)

    def publish(self, message: KafkaMessage, abandoned: Event) -> dict[str, Any]:
        reports: list[tuple[KafkaError | None, Message]] = []
        try:
            self._producer.produce(
                message.topic,
                message.value,
                message.key,
                headers=list(message.headers.items()),
                on_delivery=lambda *report: reports.append(report),
            )
        except KafkaException as error:
            raise _refusal(error.args[0]) from None
        try:
            while not reports and not abandoned.is_set():
                self._producer.poll(_POLL_SECONDS)
        except KafkaException as error:  # fatal to the producer
            raise CallFailed("network", "the producer failed", detail=error.args[0].str()) from None
        finally:
            if not reports:  # or it could still be sent, after someone has found that it was not
                self._producer.purge()
                self._producer.poll(0)
        fault, sent = reports[0] if reports else (KafkaError(KafkaError.REQUEST_TIMED_OUT), None)
        if fault and fault.name() in _REFUSALS:
            raise _refusal(fault)
        if fault or sent is None:
            raise CallFailed(
                "network", "Kafka did not confirm the message", detail=fault.str() if fault else ""
            )
        return {"topic": message.topic, "partition": sent.partition(), "offset": sent.offset()}

    def _unreachable(self) -> CallFailed:
        causes = {one.name(): one.str() for one in self._errors if one.name() != "_ALL_BROKERS_DOWN"}
        if detail := causes.get("_AUTHENTICATION"):
            return CallFailed("protocol", "Kafka rejected the credential", detail=detail, refused=True)
        detail = next(reversed(causes.values()), "no broker answered (execution.connect_timeout_ms)")
        return CallFailed("network", f"cannot connect to {self._brokers}", detail=detail, refused=True)


def _refusal(error: KafkaError) -> CallFailed:
    return CallFailed("business", "Kafka refused the message", detail=error.str(), refused=True)

"""The Kafka connector and the events of jobs, against librdkafka's mock cluster. No real broker is used."""

import json
import socket
import struct
from contextlib import suppress
from threading import Thread

import pytest
from confluent_kafka import Consumer, Producer, TopicPartition

from reach_router import Router

PRODUCE, METADATA = 0, 3  # the protocol's API keys
PARTITIONS = 4
TRACE = "00-4bf92f3577b34da6a3ce929d0e0e4736-00f067aa0ba902b7-01"


class Cluster:
    """One mock broker, behind a relay that notes what is produced and can lose its acknowledgement."""

    def __init__(self):
        self._mock = Producer({"test.mock.num.brokers": 1, "log_level": 0})
        [self._broker] = self._mock.list_topics("orders", timeout=30).brokers.values()
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.port = self._listener.getsockname()[1]
        self.url = f"kafka://127.0.0.1:{self.port}"
        self.produced, self.script, self.is_down = [], [], False
        Thread(target=self._accept, daemon=True).start()

    def _accept(self):
        with suppress(OSError):
            while True:
                Thread(target=self._relay, args=(self._listener.accept()[0],), daemon=True).start()

    def _relay(self, client):
        own, relayed = (b"127.0.0.1" + port.to_bytes(4) for port in (self._broker.port, self.port))
        with suppress(OSError), client, socket.create_connection(("127.0.0.1", self._broker.port)) as broker:
            while (request := frame(client)) and not self.is_down:
                broker.sendall(request)
                reply, kind = frame(broker), int.from_bytes(request[4:6])
                if kind == PRODUCE:
                    self.produced.append(request)
                    fate = self.script.pop(0) if self.script else None
                    if fate == "drop":
                        return
                    if fate == "silence":
                        continue
                client.sendall(reply.replace(own, relayed) if kind == METADATA else reply)

    def messages(self):
        reader = Consumer({"bootstrap.servers": f"127.0.0.1:{self._broker.port}", "group.id": "test"})
        starts = [TopicPartition("orders", number, 0) for number in range(PARTITIONS)]
        count = sum(reader.get_watermark_offsets(start, 30)[1] for start in starts)
        reader.assign(starts)
        found = reader.consume(count, 30) if count else []
        reader.close()
        return found

    def execution(self, **keys):
        return {"type": "kafka", "url": self.url, "topic": "orders"} | keys

    def close(self):
        self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()
        self._mock.close()


def frame(connection):
    size = connection.recv(4, socket.MSG_WAITALL)
    return size and size + connection.recv(int.from_bytes(size), socket.MSG_WAITALL)


def stamp_of(request):
    """The producer's id, its epoch and the sequence number, which end the header of a batch of one."""
    return struct.unpack_from(">qhi", request, request.index(b'{"') - 24)  # before a short value with no key


@pytest.fixture
def cluster():
    cluster = Cluster()
    yield cluster
    cluster.close()


def test_arguments_are_published_where_the_result_says(bench, cluster, pool):
    execution = cluster.execution(key="{id}", headers={"source": "reach", "note": "{note}"})
    tool = bench.tool(execution, "id", "item", "note", effect="write")
    orders = [{"id": 2**62 + number % 2, "item": f"茶 {number}"} for number in range(6)]
    results = list(pool.map(lambda order: bench.send(tool, order, traceparent=TRACE), orders))
    stored = {(one.partition(), one.offset()): one for one in cluster.messages()}
    assert len(stored) == len(orders)
    for order, result in zip(orders, results, strict=True):
        message = stored[result["partition"], result["offset"]]
        assert (json.loads(message.value()), message.key()) == (order, str(order["id"]).encode())
        assert message.headers() == [("source", b"reach"), ("traceparent", TRACE.encode())]
    assert len({result["partition"] for result in results[::2]}) == 1


def test_a_lost_acknowledgement_is_resent_only_under_the_same_sequence_number(bench, cluster):
    """A broker drops the second by that number. The mock does not."""
    cluster.script = ["drop"]
    assert bench.send(bench.tool(cluster.execution(), "id", effect="write"), {"id": 1})["topic"] == "orders"
    first, second = map(stamp_of, cluster.produced)
    assert first == second and first[0] >= 0 and first[2] == 0


def test_a_message_without_an_answer_is_in_doubt_and_never_sent_again(bench, cluster, pool, until, let_pass):
    cluster.script = ["silence"]
    hasty = bench.tool(cluster.execution(timeoutMs=20_000), "id", effect="idempotent")
    unanswered = pool.submit(bench.failure, hasty, {"id": 1})
    until(lambda: not cluster.script)
    let_pass(20)
    assert unanswered.result().code == "outcome_unknown"
    bench.send(bench.tool(cluster.execution(), "id", effect="write"), {"id": 2})
    assert sorted(json.loads(one.value())["id"] for one in cluster.messages()) == [1, 2]
    assert len({stamp_of(request)[0] for request in cluster.produced}) == 2  # the first producer is gone


def test_with_the_cluster_down_a_write_is_known_not_to_be_sent(bench, cluster):
    tool = bench.tool(cluster.execution(), effect="write")
    bench.send(tool)
    bench.configure(connect_timeout_ms=1_000, attempts=1)
    cluster.is_down = True
    failure = bench.failure(tool)
    assert (failure.code, failure.refused, len(cluster.produced)) == ("network", True, 1)


def test_what_cannot_be_published_is_refused(bench, cluster, monkeypatch):
    monkeypatch.setenv("PASSWORD", "kafka-s3cret")
    basic = {"type": "basic", "username": "reach", "env": "PASSWORD", "hosts": [f"127.0.0.1:{cluster.port}"]}
    bench.configure(
        {"sasl": basic, "token": basic | {"type": "bearer"}}, attempts=1, connect_timeout_ms=10_000
    )
    for keys, arguments, code, cause in [
        ({"topic": "absent"}, {}, "business", "Unknown topic"),
        ({"topic": "orders.{id}"}, {"id": "a.b"}, "invalid_arguments", "id: in a topic's name"),
        ({"key": "{id}"}, {}, "invalid_arguments", "id: it is required"),
        ({}, {"id": "x" * 1_100_000}, "business", "too large"),
        ({"url": "127.0.0.1"}, {}, "protocol", "must be like kafka://"),
        ({"partition": 1}, {}, "protocol", "partition"),
        ({"auth": "token"}, {}, "protocol", "of type basic"),
        ({"auth": "sasl", "url": f"{cluster.url},other.example:9092"}, {}, "protocol", "may not be sent"),
        ({"auth": "sasl"}, {}, "protocol", "SASL"),  # which the mock does not speak
        (
            {"url": cluster.url.replace(":", "s:", 1), "tls": {"ca": "no.pem"}},
            {},
            "protocol",
            "ssl.ca.location",
        ),
    ]:
        failure = bench.failure(bench.tool(cluster.execution(**keys), "id", effect="write"), arguments)
        assert (failure.code, failure.refused, cause in str(failure)) == (code, True, True), str(failure)
    assert "cannot publish" in str(bench.failure(bench.tool(cluster.execution())))
    assert not cluster.produced


@pytest.fixture
def project(tmp_path, cluster):
    tool = {
        "tool": "echo",
        "description": "Echo",
        "execution": {"type": "python", "function": "builtins:dict"},
    }
    (tmp_path / "index").mkdir()
    (tmp_path / "index/echo.json").write_text(json.dumps(tool))
    limits = {"connect_timeout_ms": 10_000, "attempts": 1, "call_timeout_ms": 30_000}
    settings = {"jobs": {"kafka": {"url": cluster.url, "topic": "orders"}}, "execution": limits}
    (tmp_path / "reach.yaml").write_text(json.dumps(settings))
    return tmp_path


def outcomes(router):
    return [record.error_code or record.outcome for record in router.audit.list(tool="jobs.kafka")]


def test_events_outlast_an_outage_and_two_workers_publish_each_once(project, cluster, until, monkeypatch):
    cluster.is_down = True
    with monkeypatch.context() as patch:
        patch.setenv("REACH_EXECUTION__CONNECT_TIMEOUT_MS", "1000")
        router = Router.load(project)
    with router:
        job = router.jobs.wait(router.jobs.submit({"tool": "echo"}).id)
        until(lambda: "network" in outcomes(router))
        events = [event.model_dump(mode="json") for event in router.jobs.events(job.id)]
    assert job.state == events[-1]["state"] == "done"
    cluster.is_down = False
    with Router.load(project) as one, Router.load(project) as other:
        one.jobs.start()
        other.jobs.start()
        until(lambda: outcomes(one).count("ok") == len(events))
    whose = {"job": job.id, "agent": "local", "tenant": "default"}
    published = [(one.key().decode(), json.loads(one.value())) for one in cluster.messages()]
    assert published == [(job.id, whose | event) for event in events]


def test_an_event_in_doubt_is_on_record_and_not_repeated(project, cluster, until, let_pass):
    cluster.script = ["silence"]
    with Router.load(project) as router:
        job = router.jobs.wait(router.jobs.submit({"tool": "echo"}).id)
        until(lambda: not cluster.script)
        let_pass(30, router.jobs._runner.executor().dispatcher)
        until(lambda: "ok" in outcomes(router))
        count = len(router.jobs.events(job.id))
    assert sorted(outcomes(router)) == ["ok"] * (count - 1) + ["outcome_unknown"]
    assert [json.loads(one.value())["number"] for one in cluster.messages()] == list(range(1, count + 1))

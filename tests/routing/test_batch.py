import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime

import pytest

from reach_router import InputError
from reach_router.matching.retrieval.onnx_encoder import OnnxEncoder
from reach_router.matching.retrieval.retriever import Retriever
from reach_router.routing import blas

NOW = datetime(2026, 3, 11, 9)
VARYING = {"request_id": True, "trace": {"timings_ms"}}


def test_a_batch_decides_as_single_requests_do(shop):
    texts = [example.text for tool in shop.tools for example in tool.examples] + ["tell me a joke", "你好"]
    alone = [shop.route(text, now=NOW) for text in texts]
    assert {"rule", "retrieval"} <= {decision.stage for decision in alone}
    together = shop.route_many(texts, now=NOW)
    assert [one.model_dump(exclude=VARYING) for one in together] == [
        one.model_dump(exclude=VARYING) for one in alone
    ]


def test_other_threads_encode_and_this_one_helps_when_they_lag(shop, monkeypatch):
    texts = [f"which orders has customer {number} placed?" for number in range(4_000, 4_500, 5)]
    caller, encode, threads = threading.current_thread(), OnnxEncoder.encode, {}
    begun, helped = threading.Event(), threading.Event()

    def spy(self, text, *role):
        if text in texts:
            assert text not in threads
            threads[text] = threading.current_thread()
            own, others = (helped, begun) if threads[text] is caller else (begun, helped)
            own.set()
            assert others.wait(60)
        return encode(self, text, *role)

    monkeypatch.setattr(OnnxEncoder, "encode", spy)
    assert [decision.text for decision in shop.route_many(texts)] == texts
    assert {caller} < set(threads.values())


def test_numpy_has_one_thread_while_routing_and_its_own_after(shop, monkeypatch):
    libraries, during, rank = blas._libraries(), [], Retriever.rank

    def threads():
        return {library["num_threads"] for library in libraries.info()}

    def spy(*arguments):
        during.append(threads())
        return rank(*arguments)

    monkeypatch.setattr(Retriever, "rank", spy)
    with libraries.limit(limits=2):
        before = threads()
        shop.route_many(["where is my parcel"])
        shop.route("where is my parcel")
        shop.search("where is my parcel")
        with ThreadPoolExecutor(1) as other:
            other.submit(shop.route, "where is my parcel").result()
            shop.route("where is my parcel")
        assert (during, threads()) == ([before and {1}] * 5, before)


def test_one_bad_request_refuses_the_batch(shop):
    assert shop.route_many([]) == []
    with pytest.raises(InputError, match="empty"):
        shop.route_many(["orders of user 7", " "])

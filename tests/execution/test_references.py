from datetime import UTC, datetime, timedelta

import pytest

from reach_router import Caller, InputError, Router
from reach_router.storage import erasing, replies

CODE = """
import itertools
runs = itertools.count()
def run():
    assert next(runs) == 0
    return {"items": [{"id": n, "odd": n % 2 == 1, "secret": n} for n in range(7)], "page": 1}
"""
SHAPE = {"maxItems": 3, "fields": ["id", "odd"]}


@pytest.fixture
def router(project):
    return project(CODE, result=SHAPE)


def ids(result):
    return [row["id"] for row in result.data["items"]]


def test_a_truncated_result_is_paged_filtered_and_projected_without_another_run(router, tmp_path):
    first = router.call("job")
    assert (ids(first), first.note, first.truncated) == ([0, 1, 2], "7 in all, 3 returned", True)
    router = Router.load(tmp_path)
    pages = [router.fetch(first.reference, offset=offset) for offset in (3, 6, 9)]
    assert [(ids(page), page.truncated) for page in pages] == [([3, 4, 5], True), ([6], False), ([], False)]
    odd = router.fetch(first.reference, where="row.odd && row.id > 1", fields=["id", "secret"], limit=9)
    assert (odd.data, odd.total, odd.note) == ({"items": [{"id": 3}, {"id": 5}], "page": 1}, 2, None)
    assert "no 'secret'" in router.fetch(first.reference, where="row.secret > 1").error.message


def test_a_whole_result_has_no_reference(shop):
    result = shop.call("order.query", {"userId": 7})
    assert (result.total, result.note, result.reference) == (2, None, None)


def test_a_reference_belongs_to_its_caller_and_conversation(router):
    owner = {"agent": "mira", "tenant": "acme", "roles": ["admin"], "conversation": "c1"}
    reference = router.call("job", caller=Caller(**owner)).reference
    for other in ({"agent": "omar"}, {"tenant": "globex"}, {"conversation": "c2"}, {"conversation": None}):
        assert router.fetch(reference, caller=Caller(**owner | other)).error.code == "unknown_reference"
    assert router.fetch(reference, caller=Caller(**owner | {"roles": []})).error.code == "expired"
    assert router.fetch(reference, caller=Caller(**owner)).ok


def test_use_renews_a_reference_and_disuse_ends_it(router, monkeypatch):
    class Clock(datetime):
        moment = datetime.now(UTC)

        @classmethod
        def now(cls, zone):
            return cls.moment

    for module in (replies, erasing):
        monkeypatch.setattr(module, "datetime", Clock)
    reference, outcomes = router.call("job").reference, []
    for idle in (800, 800, 901, 1):
        Clock.moment += timedelta(seconds=idle)
        error = router.fetch(reference).error
        outcomes.append(error and (error.code, "has expired" in error.message))
    assert outcomes == [None, None, ("expired", True), ("expired", True)]


def test_an_agent_keeps_only_its_newest_references(project, tmp_path):
    (tmp_path / "reach.yaml").write_text("references: {max_per_agent: 2}")
    router = project("def run(): return [1, 2]", result={"maxItems": 1})
    made = [router.call("job").reference for _ in range(3)]
    assert [router.fetch(reference).ok for reference in made] == [False, True, True]


@pytest.mark.parametrize(
    "given",
    [
        {"offset": -1}, {"limit": 0}, {"fields": "id"}, {"where": "row.id >"}, {"where": "1+" * 300 + "1"},
        {"where": "[1].all(a, true)"}, {"where": "[1].all//x\n(a, true)"}, {"where": "'\ud800'"},
    ],
)  # fmt: skip
def test_a_bad_query_is_refused(shop, given):
    with pytest.raises(InputError, match=next(iter(given))):
        shop.fetch("0" * 32, **given)


@pytest.mark.parametrize("seconds", [0, -1, 86_401, "60", True, float("nan")])
def test_a_reference_is_renewed_only_within_the_limit(shop, seconds):
    with pytest.raises(InputError, match="max_ttl_seconds"):
        shop.renew("0" * 32, seconds=seconds)

"""Whatever the policy and the caller, nothing that is withheld comes back by any way."""

import json
from fnmatch import fnmatchcase

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from reach_router import Caller, Router

# Each tool, its effect, a plain request for it, and one that only a rule or a template knows.
TOOLS = {
    "crm.clients": ("read", "list the customers", "xyzzy roster"),
    "crm.purge": ("write", "delete the customers", "plugh sweep"),
    "hr.wages": ("read", "show the salaries", "frobnicate ledger"),
    "hr.dismiss": ("write", "terminate the employees", "quux farewell"),
}
ROWS = [
    {
        "id": f"ID{n}!",
        "tenant": "ab"[n % 2],
        "level": n,
        "phone": f"PHONE{n}!",
        "home": [{"email": f"EMAIL{n}!"}],
    }
    for n in range(6)
]
# Each expression with what it means, stated apart from the code under test. `None` is a failure.
CONDITIONS = {
    "caller.agent == 'x'": lambda caller: caller.agent == "x",
    "caller.nothing == 1": lambda caller: None,
}
FILTERS = {
    "row.tenant == caller.tenant": lambda row, caller: row["tenant"] == caller.tenant,
    "row.level > 1": lambda row, caller: row["level"] > 1,
    "row.levl > 1": lambda row, caller: False,
}

# Without it, `rows` would not load for a write. It is never demanded.
GUARD = {"approval": {"role": "r", "when": "false"}}

scopes = {
    "role": st.sampled_from("rrs"),
    "tools": st.sets(st.sampled_from([*TOOLS, "crm.*", "hr.*", "*"]), min_size=1).map(sorted),
}
limits = {"tenant": st.sampled_from("aab"), "when": st.sampled_from(list(CONDITIONS))}
terms = {
    "rows": st.sampled_from(list(FILTERS)),
    "mask": st.sampled_from([["phone"], ["email"], ["home.email", "phone"]]),
}
policies = st.tuples(
    st.lists(st.fixed_dictionaries(scopes, optional=terms), min_size=1, max_size=2),
    st.lists(st.fixed_dictionaries(scopes, optional=limits | terms), max_size=2),
    st.lists(st.fixed_dictionaries(scopes | {"deny": st.just(True)}, optional=limits), max_size=1),
).map(lambda parts: [entry for part in parts for entry in part])
policies = policies.map(lambda policy: [entry | (GUARD if "rows" in entry else {}) for entry in policy])
callers = st.builds(
    Caller, st.sampled_from("xy"), st.sampled_from("ab"), st.sampled_from(["rs", "r", "s", "t"]).map(list)
)


def applying(policy, caller, tool):
    """The entries that grant the tool; none if it is withheld."""
    granting = []
    for entry in policy:
        addressed = entry["role"] in caller.roles and entry.get("tenant", caller.tenant) == caller.tenant
        if addressed and any(fnmatchcase(tool, glob) for glob in entry["tools"]):
            verdict = CONDITIONS[entry["when"]](caller) if "when" in entry else True
            if verdict is None or (verdict and "deny" in entry):
                return []
            granting += [entry] if verdict else []
    return granting


def expected_rows(entries, caller):
    rows = [row for row in ROWS if all(FILTERS[one["rows"]](row, caller) for one in entries if "rows" in one)]
    masked = {name.rpartition(".")[2] for one in entries for name in one.get("mask", ())}
    hidden = ({"phone": "***"} if "phone" in masked else {}) | (
        {"home": [{"email": "***"}]} if "email" in masked else {}
    )
    return [row | hidden for row in rows]


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    folder = tmp_path_factory.mktemp("withholding")
    for name in ("index", "rules"):
        (folder / name).mkdir()
    (folder / "people.py").write_text(f"def rows(): return {ROWS!r}")
    running = {"execution": {"type": "python", "function": "people:rows"}, "result": {"maxItems": 2}}
    tools = [
        {"tool": tool, "effect": effect, "description": f"{text} ({tool})", "examples": [f"{text} now"]}
        | running
        for tool, (effect, text, _) in TOOLS.items()
    ]
    (folder / "index/tools.json").write_text(json.dumps(tools))
    rules = [{"tool": tool, "sentences": [TOOLS[tool][2]]} for tool in list(TOOLS)[:2]]
    (folder / "rules/rules.json").write_text(json.dumps({"rules": rules}))
    router = Router.load(folder)
    for tool in list(TOOLS)[2:]:
        for teacher in (Caller("t", tenant, ["admin"]) for tenant in "ab"):
            router.feedback(router.ask(TOOLS[tool][2], caller=teacher).request_id, tool=tool, caller=teacher)
            assert router.route(TOOLS[tool][2], caller=teacher).stage == "template"
    return folder, router


@settings(max_examples=40, suppress_health_check=[HealthCheck.too_slow])
@given(policy=policies, caller=callers)
def test_nothing_withheld_is_revealed(project, policy, caller):
    folder, router = project
    # References that were made under the policy of the example before, and another caller's.
    stale = [router.call(tool, caller=who).reference for tool in TOOLS for who in (caller, None)]
    (folder / "rules/policy.json").write_text(json.dumps({"policy": policy}))
    router.reload()
    granted = {tool: entries for tool in TOOLS if (entries := applying(policy, caller, tool))}
    seen = []
    for index, (tool, (_, *texts)) in enumerate(TOOLS.items()):
        rows = expected_rows(granted.get(tool, []), caller)
        results = [router.call(tool, caller=caller), *(router.ask(text, caller=caller) for text in texts)]
        for result in results:
            if tool in granted:
                assert (result.data, result.total) == (rows[:2], len(rows))
            else:
                assert (result.error.code, result.data, result.reference) == ("forbidden", None, None)
        for reference in [result.reference for result in results] + stale[2 * index : 2 * index + 2]:
            whole = router.fetch(reference, limit=9, caller=caller)
            assert whole.data in ([rows, None] if tool in granted else [None])
            if whole.ok and rows:
                probed = router.fetch(reference, where="row.phone.startsWith('PHONE')", caller=caller)
                assert probed.total == sum(row["phone"] != "***" for row in rows)
        found = router.search(texts[0], 9, format="mcp", caller=caller)
        assert len(found) == len(granted)
        resumed = router.resume(router.route(texts[0]), "yes", caller=caller)
        seen += [found, *results, resumed, router.route(texts[0], tool=tool, caller=caller)]
        seen.append(router.call(f"{tool[:-1]}_", caller=caller))
    for tool in TOOLS.keys() - granted.keys():
        for trace in (tool, tool.replace(".", "_"), f"{TOOLS[tool][1]} now"):
            assert trace not in repr(seen)

import json

import pytest


@pytest.fixture
def keys(reach, tmp_path):
    (tmp_path / "index").mkdir()
    (tmp_path / "index/broken.yaml").write_text("tools: [")  # a key must be revocable all the same
    return lambda *words: reach("keys", *words, "--project", tmp_path)


def test_a_key_is_shown_once_stored_hashed_and_revoked(keys, tmp_path):
    made = json.loads(
        keys("create", "mira", "--role", "support", "--role", "viewer", "--expires", "90d", "--json").out
    )
    secret = made.pop("key")
    assert (made["roles"], made["state"]) == (["support", "viewer"], "active")
    assert made["expires_at"] > made["created_at"]
    assert json.loads(keys("list", "--json").out) == [made]
    stored = b"".join(file.read_bytes() for file in (tmp_path / ".reach").glob("reach.db*"))
    assert made["id"].encode() in stored
    assert secret.rpartition("_")[2].encode() not in stored
    assert keys("revoke", made["id"]).status == 0
    assert "revoked" in keys("list").out


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["create", "mira"], "--role"),
        (["create", "mira", "--role", "support", "--expires", "soon"], "lifetime"),
        (["create", "mira", "--role", "support", "--expires", "2020-01-01"], "future"),
        (["revoke", "0123456789ab"], "no key"),
    ],
)
def test_bad_input(keys, words, cause):
    refused = keys(*words)
    assert (refused.status, cause in refused.err) == (2, True)


@pytest.mark.parametrize(
    ("role", "warning"),
    [("support", None), ("admin", None), ("suport", "did you mean 'support'"), ("bot", "rules/policy.yaml")],
)
def test_a_role_that_may_do_nothing_is_pointed_out(reach, shop_folder, role, warning):
    made = reach("keys", "create", "mira", "--role", role, "--project", shop_folder)
    assert (made.status, made.out.startswith("reach_")) == (0, True)
    assert warning in made.err if warning else "warning" not in made.err

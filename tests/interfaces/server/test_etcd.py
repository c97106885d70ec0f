"""Two servers and a real etcd."""

import datetime
import json
import os
import sys
from ipaddress import ip_address
from uuid import uuid4

import httpx
import pytest

from reach_router import Caller, InputError, ProjectError, Router, StorageError
from reach_router.core.settings import Settings
from reach_router.interfaces.cli.main import main
from reach_router.storage.etcd import client as etcd_client
from reach_router.storage.etcd import layout
from reach_router.storage.etcd.client import EtcdClient

CLERK = Caller("mira", roles=["clerk"])
WATER = "tool: plants.water\ndescription: Water the plants\n"
FEED = "tool: cat.feed\ndescription: Feed the cat\n"
GRANT = "policy: [{role: clerk, tools: ['*']}]\n"
DENY = "policy: [{role: clerk, tools: [plants.water], deny: true}]\n"
FILES = {"index/plants.yaml": WATER, "rules/grant.yaml": GRANT}
SHELL = "tool: shell\ndescription: Run a command\nexecution: {type: command, command: [date]}\n"


class Site:
    """A prefix of its own, a folder to push from, and a folder for each server."""

    def __init__(self, etcd, root, reach):
        self.etcd, self.root, self.reach = etcd, root, reach
        self.settings = {
            "etcd": {"endpoints": [etcd.url], "prefix": f"/{uuid4().hex}"},
            "registration": {"hosts": ["orders.internal"]},
        }
        self.client = EtcdClient(Settings(**self.settings), root)

    def folder(self, files=(), **settings):
        folder = self.root / uuid4().hex
        for name in ("index", "rules"):
            (folder / name).mkdir(parents=True)
        for name, text in dict(files).items():
            (folder / name).write_text(text)
        (folder / "reach.yaml").write_text(json.dumps(self.settings | settings))
        return folder

    def load(self, files=(), **settings):
        return Router.load(self.folder(files, **settings), prepare=False)

    def push(self, files, *options):
        return self.reach("etcd", "push", "--project", self.folder(files), "--json", *options)

    def put(self, **values):
        """As by hand, in one transaction. `rules_a` stands for rules/a.yaml."""
        named = {key.replace("_", "/") + ".yaml": text for key, text in values.items()}
        self.write(named)

    def write(self, values):
        self.client.commit(
            [
                self.client.delete(key)
                if text is None
                else self.client.put(key, text if isinstance(text, bytes) else text.encode())
                for key, text in values.items()
            ]
        )

    def compact(self):
        body = {"revision": self.client.read()[0], "physical": True}
        httpx.post(
            f"{self.etcd.url}/v3/kv/compaction", json=body, timeout=60, trust_env=False
        ).raise_for_status()


@pytest.fixture(scope="module")
def etcd(need_program, backends):
    need_program("etcd")
    with backends["Etcd"]() as server:
        yield server


@pytest.fixture
def reach(monkeypatch, capsys):
    def run(*words):
        monkeypatch.setattr(sys, "argv", ["reach", *map(str, words)])
        with pytest.raises(SystemExit) as ended:
            main()
        out, err = capsys.readouterr()
        return err if ended.value.code else json.loads(out)["changes"]

    return run


@pytest.fixture
def site(etcd, tmp_path, reach):
    yield Site(etcd, tmp_path, reach)
    etcd.start()


def usable(router):
    return sorted(router.project.snapshot.policy.access(CLERK).tools)


def problems(router):
    """After reading etcd now."""
    router.reload()
    try:
        router.project.sync()
    except ProjectError as error:
        return str(error)
    finally:
        router.close()
    return ""


def test_two_servers_follow_pushes_registrations_and_a_restart(site, serve, until):
    servers = [serve(site.load()) for _ in range(2)]
    admins, clerks = ([one.client(role) for one in servers] for role in ("admin", "clerk"))

    def all_serve(*wanted):
        for clerk in clerks:
            until(
                lambda clerk=clerk: (
                    {one["tool"] for one in clerk.get("/v1/tools").json()["tools"]} == {*wanted}
                )
            )

    assert site.push(FILES) == dict.fromkeys(FILES, "added")
    all_serve("plants.water")

    tool = {
        "tool": "a/b",
        "description": "Order",
        "execution": {"type": "http", "url": "http://orders.internal"},
    }
    assert admins[0].post("/v1/tools/register", json=tool).status_code == 200
    assert "a/b" in servers[0].router.tools
    assert json.loads(site.client.read()[1]["registered/a/b.json"].value) == tool
    all_serve("plants.water", "a/b")
    conflict = admins[1].delete("/v1/tools/plants.water")
    assert (conflict.status_code, "etcd:index/plants.yaml" in conflict.text) == (409, True)

    site.etcd.stop()
    until(lambda: "etcd cannot be used" in str(admins[0].get("/v1/status").json()["problems"]))
    all_serve("plants.water", "a/b")
    assert admins[0].delete("/v1/tools/a/b").status_code == 503
    with pytest.raises(StorageError, match="etcd cannot be used"):
        site.load()
    site.etcd.start()
    assert site.push(FILES | {"rules/deny.yaml": DENY}) == {"rules/deny.yaml": "added"}
    all_serve("a/b")
    assert admins[1].delete("/v1/tools/a/b").status_code == 200
    all_serve()
    until(lambda: admins[0].get("/v1/status").json()["problems"] == [])


def test_a_watch_that_starts_behind_a_compaction_loses_nothing(site, until):
    site.push(FILES)
    with site.load() as router:
        site.put(rules_deny=DENY)
        site.put(index_cat=FEED)
        site.compact()
        assert usable(router) == ["plants.water"]
        router.project.sync()
        until(lambda: usable(router) == ["cat.feed"])


def test_a_watch_tells_a_quiet_prefix_from_a_changed_or_restored_one(site, monkeypatch, until):
    monkeypatch.setattr(etcd_client, "_QUIET_SECONDS", 0.5)
    revision = site.client.read()[0]
    beside = EtcdClient(
        Settings(etcd=site.settings["etcd"] | {"prefix": site.settings["etcd"]["prefix"] + "2"}), site.root
    )
    beside.commit([beside.put("rules/deny.yaml", b"")])
    until(lambda: not site.client.has_changed(revision))  # a watch that etcd is slow to grant counts as lost
    monkeypatch.setattr(etcd_client, "_QUIET_SECONDS", 60)
    assert site.client.has_changed(revision + 100)
    site.put(rules_deny=DENY)
    assert site.client.has_changed(revision)


@pytest.mark.parametrize(
    ("broken", "cause"),
    [
        ("policy: [", "etcd:rules/deny.yaml:1: broken YAML"),
        (DENY.replace("deny", "denny"), "did you mean 'deny'"),
        (DENY.encode("utf-16"), "not UTF-8"),
    ],
)
def test_a_broken_value_leaves_its_last_good_one_and_holds_back_no_other(site, broken, cause):
    site.push(FILES | {"rules/deny.yaml": DENY})
    running = site.load()
    site.put(rules_deny=broken)
    site.put(index_cat=FEED)
    for router in (running, site.load()):
        assert cause in problems(router)
        assert usable(router) == ["cat.feed"]
    site.compact()
    with pytest.raises(ProjectError, match=cause):  # its `deny` can no longer be known
        site.load()
    site.put(rules_deny=None)
    assert (problems(running), usable(running)) == ("", ["cat.feed", "plants.water"])


def test_of_a_larger_change_that_is_broken_only_a_deny_applies(site):
    site.push(FILES | {"index/cat.yaml": FEED})
    router = site.load()
    site.put(index_cat=None, index_new="tool: x\ndescription: X\n", index_shell=SHELL, rules_deny=DENY)
    assert "etcd:index/shell.yaml:3: shell: a command tool cannot be" in problems(router)
    assert (len(router.tools), usable(router)) == (2, ["cat.feed"])
    site.put(rules_deny="policy: [")
    router.register({"tool": "later", "description": "Later"})
    assert (bool(problems(router)), usable(router)) == (True, ["cat.feed", "later"])
    with pytest.raises(ProjectError, match="a command tool"):
        site.load()


def test_a_deny_waits_neither_for_a_broken_file_nor_for_the_database(site, monkeypatch, until):
    site.push(FILES)
    with site.load({"index/cat.yaml": FEED, "rules/own.yaml": ""}) as router:
        router.project.check_storage()
        site.put(rules_deny=DENY)
        (router.project.folder / "index/cat.yaml").write_text("tool: [")
        (router.project.folder / "rules/own.yaml").write_text(DENY.replace("plants.water", "cat.feed"))
        with pytest.raises(ProjectError):
            router.reload()
        assert usable(router) == []

        def down(**_):
            raise StorageError("down")

        monkeypatch.setattr(router.project.database, "transaction", down)
        with pytest.raises(StorageError):
            router.project.sync()
        site.put(rules_deny=None)
        until(lambda: usable(router) == ["plants.water"])


def test_tools_are_limited_as_registered_ones_are(site):
    elsewhere = FEED + "execution: {type: http, url: 'http://elsewhere.internal'}\n"
    assert "registration.hosts" in site.push({"index/cat.yaml": elsewhere})
    assert "--skip" in site.push(FILES | {"index/shell.yaml": SHELL})
    assert site.client.read()[1] == {}
    rule = {"rules/shell.yaml": "rules: [{tool: shell, sentences: [shell]}]"}
    assert list(site.push(FILES | rule | {"index/shell.yaml": SHELL}, "--skip", "index/sh*")) == [
        *FILES,
        *rule,
    ]

    site.put(index_cat=elsewhere)
    site.write({"registered/other.json": '{"tool": "x", "description": "X"}', "policy": DENY})
    site.put(index_shell="tool: shell\ndescription: Another\n")
    router = site.load({"index/shell.yaml": SHELL})
    found = problems(router)
    assert (usable(router), router.tools["shell"].description) == (["plants.water", "shell"], "Run a command")
    for cause in ("registration.hosts", "is named ID.json", "etcd:policy: not read", "file outranks etcd"):
        assert cause in found
    with pytest.raises(InputError, match="is defined at etcd:index/plants"):
        router.register({"tool": "plants.water", "description": "Another"})


def test_the_database_keeps_earlier_registrations_and_those_that_etcd_may_not_hold(site):
    folder = site.folder(etcd={})
    with Router.load(folder) as router:
        for name in ("old", "moved"):
            router.register({"tool": name, "description": "Before"})
    (folder / "reach.yaml").write_text(json.dumps(site.settings))
    with Router.load(folder) as router:
        router.register({"tool": "moved", "description": "After"})
        router.register({"tool": "code", "description": "Code"})
        router.register(
            {"tool": "code", "description": "Code", "execution": {"type": "python", "function": "a:b"}}
        )
        assert list(site.client.read()[1]) == ["registered/moved.json"]
        assert Router.load(folder).tools["moved"].description == "After"
        router.unregister("moved")
    assert sorted(tool.id for tool in Router.load(folder).tools) == ["code", "old"]


def test_a_value_is_read_as_its_file_would_be(site):
    pots = WATER + "parameters: {type: object, properties: {size: {enum: [big, small]}}}\n"
    table = "\ufeffTool;Parameter;Value;Phrase\r\n\r\nplants.water;size;big;大盆\r\n"
    site.write({"index/plants.YML": "\ufeff" + pots.replace("\n", "\r\n"), "rules/sizes.csv": table})
    (meaning,) = site.load().tools.meanings["plants.water"]
    assert (meaning.value, meaning.phrase) == ("big", "大盆")


def test_a_push_is_checked_first(site):
    site.push(FILES)
    before = site.client.read()[1]
    assert "rules/a.yaml:1" in site.push(FILES | {"rules/a.yaml": "rules: [{tool: nope, sentences: [a]}]"})
    assert "would empty" in site.push({})
    assert "names no file" in site.push(FILES, "--skip", "plants.yaml")
    assert site.push({"index/plants.yaml": FEED}, "--dry-run") == {
        "index/plants.yaml": "changed",
        "rules/grant.yaml": "removed",
    }
    assert (site.push(FILES), site.client.read()[1]) == ({}, before)


@pytest.mark.parametrize(("count", "size"), [(300, 10), (2, 2_000_000)], ids=["many files", "large files"])
def test_a_push_past_the_limits_of_a_transaction_is_still_one_change(site, monkeypatch, count, size):
    def contents(revision=0):
        return {name: one.content for name, one in layout.values_in(site.client.read(revision)[1]).items()}

    small = {name: text.encode() for name, text in FILES.items()}
    large = {f"rules/{n}.yaml": b"# " + os.urandom(size).hex().encode() for n in range(count)}
    layout.push(site.client, small)
    first = site.client.read()[0]
    commit = site.client.commit
    with monkeypatch.context() as patch, pytest.raises(SystemExit):  # killed before its last step
        patch.setattr(site.client, "commit", lambda parts, last=None: sys.exit() if last else commit(parts))
        layout.push(site.client, {f"rules/{n}.yaml": b"" for n in range(200)})
    layout.push(site.client, large)
    last = site.client.read()[0]
    assert contents(first + 1) == contents(last - 1) == small
    assert contents() == large
    site.write({"rules/0.yaml": DENY})
    assert contents()["rules/0.yaml"] == DENY.encode()
    layout.push(site.client, small)
    assert (contents(), sorted(site.client.read()[1])) == (
        small,
        ["index/plants.yaml", "pushed", "rules/grant.yaml"],
    )


def test_of_two_pushes_at_once_the_later_holds_whole(site, monkeypatch):
    commit, other = site.client.commit, EtcdClient(Settings(**site.settings), site.root)

    def overtaken(*arguments):
        monkeypatch.undo()
        layout.push(other, {"rules/other.yaml": b""})
        return commit(*arguments)

    monkeypatch.setattr(site.client, "commit", overtaken)
    layout.push(site.client, {"rules/own.yaml": b""})
    assert list(layout.values_in(site.client.read()[1])) == ["rules/own.yaml"]


def test_a_damaged_archive_changes_nothing_until_the_next_push(site):
    site.push(FILES)
    router = site.load()
    site.write({"pushed": '{"archive": "parts/gone/"}', "rules/grant.yaml": None})
    assert ("is damaged" in problems(router), usable(router)) == (True, ["plants.water"])
    site.push(FILES)
    assert problems(router) == ""


def self_signed(file):
    from cryptography import x509
    from cryptography.hazmat.primitives import hashes, serialization
    from cryptography.hazmat.primitives.asymmetric import ec

    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.datetime.now(datetime.UTC)
    name, day = x509.Name([x509.NameAttribute(x509.NameOID.ORGANIZATION_NAME, "test")]), datetime.timedelta(1)
    builder = x509.CertificateBuilder(name, name, key.public_key(), 1, now - day, now + day)
    builder = builder.add_extension(
        x509.SubjectAlternativeName([x509.IPAddress(ip_address("127.0.0.1"))]), False
    )
    certificate = builder.add_extension(x509.BasicConstraints(True, None), True).sign(key, hashes.SHA256())
    pem = serialization.Encoding.PEM
    private = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    file.write_bytes(certificate.public_bytes(pem))
    file.with_suffix(".key").write_bytes(private)
    return file


def test_tls_a_login_and_a_member_that_is_down(etcd, backends, tmp_path, reach, monkeypatch, until):
    certificate = self_signed(tmp_path / "etcd.pem")
    with backends["Etcd"](certificate) as secure:
        site = Site(secure, tmp_path, reach)
        tls = site.settings["etcd"] | dict.fromkeys(["ca_file", "cert_file"], str(certificate))
        tls["key_file"] = str(certificate.with_suffix(".key"))
        admin = EtcdClient(Settings(etcd=tls), tmp_path)
        admin._post("auth/user/add", {"name": "root", "password": "etcd-s3cret"})
        admin._post("auth/user/grant", {"user": "root", "role": "root"})
        admin._post("auth/enable", {})
        login = {"type": "basic", "username": "root", "env": "ETCD_PASSWORD", "hosts": ["127.0.0.1"]}
        # The first member speaks no TLS.
        members = f"https://{etcd.address}, {secure.url}"
        site.settings |= {
            "etcd": tls | {"auth": "etcd", "endpoints": members},
            "credentials": {"etcd": login},
        }
        monkeypatch.setenv("ETCD_PASSWORD", "wrong-s3cret")
        for changed, cause in [
            ({}, "invalid user ID or password"),
            ({"etcd": tls}, "user name is empty"),
            ({"etcd": tls | {"ca_file": None}}, "CERTIFICATE_VERIFY_FAILED"),
            ({"etcd": tls | {"ca_file": "absent.pem"}}, "etcd.ca_file cannot be used"),
            ({"credentials": {"etcd": login | {"hosts": ["etcd.internal"]}}}, "may not be sent to"),
        ]:
            with pytest.raises(StorageError, match=cause) as refused:
                site.load(**changed)
            assert "s3cret" not in str(refused.value)
        monkeypatch.setenv("ETCD_PASSWORD", "etcd-s3cret")
        with site.load() as router:
            router.project.sync()
            secure.stop()
            secure.start()  # which ends its tokens
            site.push(FILES)
            until(lambda: usable(router) == ["plants.water"])


def test_endpoints_as_people_write_them(monkeypatch):
    for written in ("http://a:1/,http://b:1", '["http://a:1", "http://b:1"]', "http://a:1 http://b:1"):
        monkeypatch.setenv("REACH_ETCD__ENDPOINTS", written)
        assert Settings().etcd.endpoints == ("http://a:1", "http://b:1")
    for written in ("a:2379", "http://root:s3cret@a"):
        monkeypatch.setenv("REACH_ETCD__ENDPOINTS", written)
        with pytest.raises(ProjectError, match="like https://host:port") as refused:
            Router()
        assert "s3cret" not in str(refused.value)

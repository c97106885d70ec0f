"""`reach import grpc` and the connector, against grpcio's own server on loopback."""

import json
import socket
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path
from threading import Event, Thread

import google.api.annotations_pb2
import grpc
import grpc_tools
import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from google.protobuf import descriptor_pb2, descriptor_pool, json_format, message_factory
from google.rpc import error_details_pb2, status_pb2
from grpc_reflection.v1alpha import reflection
from grpc_tools import protoc

from reach_router import Router
from reach_router.catalog.project import read_project
from reach_router.interfaces.cli.main import main

BANK = Path(__file__).with_name("bank.proto")
SERVICE = "bank.v1.Accounts"
LONG_ID = 9_007_199_254_740_993
TRACE = "00-4bf92f3577b34da6a3ce929d0e0e4736-00f067aa0ba902b7-01"


def compiled(target, *options, source=BANK):
    google_types = Path(google.api.annotations_pb2.__file__).parents[2]
    folders = [source.parent, Path(grpc_tools.__file__).with_name("_proto"), google_types]
    words = ["protoc", *(f"-I{one}" for one in folders), f"-o{target}", *options, source.name]
    assert protoc.main(words) == 0
    return target


@pytest.fixture(scope="module")
def protoset(tmp_path_factory):
    return compiled(
        tmp_path_factory.mktemp("bank") / "bank.protoset", "--include_imports", "--include_source_info"
    )


class Bank:
    """Answers by `script`, a function for each call, and after that with the fields that the reply shares."""

    def __init__(self, protoset, *, reflects=True, credentials=None, port=0):
        self.calls, self.script, self.released = [], [], Event()
        pool = descriptor_pool.DescriptorPool()
        for file in descriptor_pb2.FileDescriptorSet.FromString(protoset.read_bytes()).file:
            pool.Add(file)
        methods = {method.name: self.handler(method) for method in pool.FindServiceByName(SERVICE).methods}
        self.server = grpc.server(
            ThreadPoolExecutor(8), [grpc.method_handlers_generic_handler(SERVICE, methods)]
        )
        if reflects:
            reflection.enable_server_reflection([SERVICE, reflection.SERVICE_NAME], self.server, pool)
        address = f"127.0.0.1:{port}"
        self.port = (
            self.server.add_secure_port(address, credentials)
            if credentials
            else self.server.add_insecure_port(address)
        )
        self.url = f"grpcs://localhost:{self.port}" if credentials else f"grpc://127.0.0.1:{self.port}"
        self.server.start()

    def handler(self, method):
        request_type, reply_type = map(
            message_factory.GetMessageClass, (method.input_type, method.output_type)
        )

        def serve(request, context):
            fields = json_format.MessageToDict(request, preserving_proto_field_name=True)
            self.calls.append((fields, dict(context.invocation_metadata()), context.time_remaining()))
            reply = self.script.pop(0)(context) if self.script else fields
            if isinstance(reply, bytes):
                return reply
            return json_format.ParseDict(reply, reply_type(), ignore_unknown_fields=True).SerializeToString()

        return grpc.unary_unary_rpc_method_handler(serve, request_type.FromString)

    def execution(self, method, **keys):
        return {"type": "grpc", "url": self.url, "method": f"{SERVICE}/{method}"} | keys

    def stop(self):
        self.released.set()
        self.server.stop(0).wait()


@pytest.fixture
def banks(protoset):
    made = []
    yield lambda **options: made.append(Bank(protoset, **options)) or made[-1]
    for bank in made:
        bank.stop()


@pytest.fixture
def bank(banks):
    return banks()


@pytest.fixture
def importing(tmp_path, monkeypatch, capsys):
    def run(*words, status=0):
        project = ["--project", tmp_path / "project", "--json"]
        monkeypatch.setattr(sys, "argv", ["reach", "import", "grpc", *map(str, [*words, *project])])
        with pytest.raises(SystemExit) as ended:
            main()
        out, err = capsys.readouterr()
        assert ended.value.code == status, err
        return err if status else json.loads(out)

    return run


def tools_in(folder):
    return read_project(folder / "project").draft.finish()


def failing(status, detail="no", retry_after=None):
    def fail(context):
        if retry_after:
            rich = status_pb2.Status(code=grpc.StatusCode[status].value[0], message=detail)
            rich.details.add().Pack(error_details_pb2.RetryInfo(retry_delay=timedelta(seconds=retry_after)))
            context.set_trailing_metadata([("grpc-status-details-bin", rich.SerializeToString())])
        context.abort(grpc.StatusCode[status], detail)

    return fail


def test_a_descriptor_set_becomes_tools(importing, protoset, tmp_path):
    report = importing(protoset)
    assert "WatchAccount streams" in report["skipped"][0]
    assert ["--read" in report["notes"][0], "--base-url" in report["notes"][1]] == [True, True]
    tools = tools_in(tmp_path)
    assert {tool.id: (tool.effect, tool.parameters.get("required")) for tool in tools} == {
        "Accounts.GetAccount": ("read", ["account_id"]),
        "Accounts.ListAccounts": ("read", None),
        "Accounts.CreateAccount": ("write", None),
        "Accounts.FreezeAccount": ("idempotent", ["account_id"]),
        "Accounts.Transfer": ("write", ["source", "target"]),
        "Accounts.FindOwner": ("write", ["value"]),
    }
    get, transfer = tools["Accounts.GetAccount"], tools["Accounts.Transfer"]
    assert get.description == "Show an account and its balance."
    assert get.leaves["account_id"].description == "The account's number"
    assert (transfer.sensitive, transfer.leaves["due"].format) == (("pin",), "date-time")
    assert tools["Accounts.CreateAccount"].parameters["properties"] == {
        "id": {"type": "integer"},
        "owner": {"type": "string"},
        "state": {"type": "string", "enum": ["ACCOUNT_STATE_OPEN", "ACCOUNT_STATE_FROZEN"]},
        "parent": {"type": "object"},
        "limits": {"type": "object", "additionalProperties": {"type": "integer", "minimum": 0}},
        "tags": {"type": "array", "items": {"type": "string"}},
        "photo": {"type": "string", "contentEncoding": "base64"},
    }


def test_imported_tools_route_and_run_without_their_source(importing, banks, tmp_path):
    bank, source = banks(reflects=False), compiled(tmp_path / "bank.pb", "--include_source_info")
    importing(source, "--base-url", f"127.0.0.1:{bank.port}", "--read", "Find*")
    assert importing(source, "--read", "Find*")["files"] == []  # the server is remembered
    source.unlink()
    with Router.load(tmp_path / "project") as router:
        bank.script = [lambda _: {"accounts": [{"id": 7}, {"id": LONG_ID, "state": 9}]}]
        listed = router.ask("list the frozen accounts")
        assert bank.calls[0][0] == {"state": "ACCOUNT_STATE_FROZEN"}
        small, large = listed.data["accounts"]
        assert (small["id"], small["balance"], large["id"], large["state"]) == (7, 0, str(LONG_ID), 9)
        assert router.ask("freeze the account").decision.missing == ["account_id"]
        sent = {"source": LONG_ID, "target": "2", "amount": 0, "due": "2026-03-01T09:00:00+08:00"}
        moved = router.call("Accounts.Transfer", sent).data
        assert moved == {"source": str(LONG_ID), "target": 2, "amount": 0, "due": "2026-03-01T01:00:00Z"}
        assert router.call("Accounts.FindOwner", {"value": "张三"}).data == "张三"
        assert router.call("Accounts.FreezeAccount", {"account_id": 1}).data == {}
        both = router.call("Accounts.Transfer", {"source": 1, "target": 2, "pin": "4821", "token": "t"})
        assert (both.error.code, len(bank.calls)) == ("invalid_arguments", 4)


def test_reflection_gives_the_same_tools_and_binds_the_token(importing, bank, tmp_path, monkeypatch):
    monkeypatch.setenv("BANK_TOKEN", "t0ken-of-the-bank")
    assert importing(f"127.0.0.1:{bank.port}", "--auth", "BANK_TOKEN", "--dry-run")["added"]
    assert not (tmp_path / "project/index").exists()
    assert len(importing(f"127.0.0.1:{bank.port}", "--auth", "BANK_TOKEN")["added"]) == 6
    assert not any(b"t0ken" in path.read_bytes() for path in tmp_path.rglob("*") if path.is_file())
    with Router.load(tmp_path / "project", prepare=False) as router:
        assert router.project.settings.credentials["BANK_TOKEN"].hosts == (bank.url,)
        assert router.tools["Accounts.Transfer"].parameters["required"][0] == "source"
        assert router.call("Accounts.GetAccount", {"account_id": 7}).ok
    assert bank.calls[0][1]["authorization"] == "Bearer t0ken-of-the-bank"


def test_a_source_that_cannot_be_imported_is_explained(importing, banks, protoset, tmp_path):
    (tmp_path / "cut.protoset").write_bytes(protoset.read_bytes()[:-9])
    (tmp_path / "a.proto").write_text('syntax = "proto3"; message A {}')
    (tmp_path / "b.proto").write_text(
        'syntax = "proto3"; import "a.proto"; service B { rpc C(A) returns (A); }'
    )
    for words, cause in [
        ([tmp_path / "b.proto"], "not a descriptor set; make one with `protoc"),
        ([tmp_path / "cut.protoset"], "not a descriptor set"),
        ([tmp_path / "absent.protoset"], "cannot be read"),
        ([compiled(tmp_path / "b.pb", source=tmp_path / "b.proto")], "lacks the import a.proto"),
        ([compiled(tmp_path / "a.pb", source=tmp_path / "a.proto")], "nothing to import"),
        ([banks(reflects=False).url], "does not offer reflection"),
        ([banks().url.replace("grpc:", "grpcs:")], "write grpc:// if it has no TLS"),
        ([protoset, "--base-url", "grpc://me:pw@127.0.0.1:1"], "must be like grpc://"),
        ([protoset, "--read", "Fetch*"], "matches no method"),
        ([banks().url, "--auth", "NOT_SET_ANYWHERE"], "--auth takes the name"),
    ]:
        assert cause in importing(*words, status=2)
    assert not (tmp_path / "project/index").exists()


def test_deadline_metadata_and_credential_reach_the_server(bench, bank, monkeypatch):
    monkeypatch.setenv("KEY", "k3y-of-the-bank")
    header = {"type": "header", "name": "X-Api-Key", "env": "KEY"}
    bench.configure(
        {"bank": header | {"hosts": ["127.0.0.1"]}, "other": header | {"hosts": ["other.example"]}}
    )
    execution = bank.execution("GetAccount", timeoutMs=20_000, auth="bank", metadata={"X-Branch": "{branch}"})
    tool = bench.tool(execution, "account_id", "branch")
    bank.script = [lambda _: {"owner": "k3y-of-the-bank"}]
    assert bench.send(tool, {"account_id": 7, "branch": "north"}, traceparent=TRACE)["owner"] == "[redacted]"
    [(fields, metadata, seconds)] = bank.calls
    assert fields == {"account_id": "7"} and 0 < seconds < 21
    assert {
        "x-api-key": "k3y-of-the-bank",
        "x-branch": "north",
        "traceparent": TRACE,
    }.items() <= metadata.items()
    assert bench.failure(tool, {"branch": "a\nb"}).code == "invalid_arguments"
    assert "may not be sent" in str(bench.failure(bench.tool(execution | {"auth": "other"})))
    assert "did you mean" in str(bench.failure(bench.tool(bank.execution("GetAcount"))))
    assert len(bank.calls) == 1


def test_a_rejected_token_is_renewed_but_a_write_is_not_resent(bench, bank, service, monkeypatch):
    monkeypatch.setenv("SECRET", "client-s3cret")
    service.usual = lambda request: request.reply({"access_token": f"token-{len(service.requests)}"})
    oauth = {"type": "oauth2", "token_url": service.url, "client_id": "reach", "env": "SECRET"}
    bench.configure({"bank": oauth | {"hosts": ["127.0.0.1"]}})
    bank.script = [failing("UNAUTHENTICATED"), lambda _: {}, failing("UNAUTHENTICATED")]
    bench.send(bench.tool(bank.execution("GetAccount", auth="bank")))
    assert bench.failure(bench.tool(bank.execution("Transfer", auth="bank"), effect="write")).refused
    assert [call[1]["authorization"][-1] for call in bank.calls] == ["1", "2", "2"]


@pytest.mark.parametrize(
    ("answer", "of_read", "tries", "of_write"),
    [
        (failing("NOT_FOUND"), "business", 1, "business"),
        (failing("PERMISSION_DENIED"), "business", 1, "business"),
        (failing("UNIMPLEMENTED"), "protocol", 1, "protocol"),
        (failing("RESOURCE_EXHAUSTED", "quota"), "rate_limited", 3, "rate_limited"),
        (
            failing("RESOURCE_EXHAUSTED", "trying to send message larger than max"),
            "protocol",
            1,
            "outcome_unknown",
        ),
        (failing("UNAVAILABLE"), "network", 3, "outcome_unknown"),
        (failing("UNAVAILABLE", retry_after=0.001), "overloaded", 3, "overloaded"),
        (failing("INTERNAL"), "network", 3, "outcome_unknown"),
        (failing("DEADLINE_EXCEEDED"), "timeout", 3, "outcome_unknown"),
        (lambda _: b"\xff\xff", "protocol", 1, "outcome_unknown"),
        (lambda _: b"x" * 200_001, "protocol", 1, "outcome_unknown"),
    ],
)
def test_a_status_becomes_a_code_and_a_write_is_sent_once(bench, bank, answer, of_read, tries, of_write):
    bench.configure(limits={"response_bytes": 200_000})
    bank.script = [answer] * 9
    assert (bench.failure(bench.tool(bank.execution("GetAccount"))).code, len(bank.calls)) == (of_read, tries)
    write = bench.tool(bank.execution("Transfer"), effect="write")
    assert (bench.failure(write).code, len(bank.calls)) == (of_write, tries + 1)


def test_a_write_is_in_doubt_only_once_it_has_left(bench, banks, protoset, let_pass):
    bank = banks()
    execution = bank.execution("Transfer", descriptors=str(protoset))
    bank.script = [
        lambda _: let_pass(20) or (bank.released.wait(60) and {}),
        lambda _: bank.server.stop(0).wait(60) and {},
    ]
    late = bench.failure(bench.tool(execution | {"timeoutMs": 20_000}, effect="write"))
    write = bench.tool(execution, effect="write")
    with socket.socket() as keeper:  # of the port, which another process could take while the bank is down
        keeper.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEPORT, 1)
        keeper.bind(("127.0.0.1", bank.port))
        assert (late.code, bench.failure(write).code, len(bank.calls)) == ("outcome_unknown",) * 2 + (2,)
        bank.stop()
        down = bench.failure(write)
        assert (down.code, down.refused, "refused" in str(down)) == ("network", True, True)
        banks(port=bank.port)
    assert bench.send(write) == {"source": 0, "target": 0}


def test_grpc_itself_does_not_resend_a_call_that_the_server_disowns(bench, protoset):
    """By default it would, once: the "transparent retry"."""
    streams = []

    def disown(connection):
        with suppress(OSError), connection, connection.makefile("rb") as incoming:
            incoming.read(24)  # HTTP/2's preface
            connection.sendall(bytes.fromhex("000000 04 00 00000000  000000 04 01 00000000"))  # SETTINGS, ACK
            while len(head := incoming.read(9)) == 9:
                incoming.read(int.from_bytes(head[:3]))
                if head[3] == 1:  # HEADERS get a GOAWAY, which says that no stream was seen
                    streams.append(head[5:])
                    connection.sendall(bytes.fromhex("000008 07 00 00000000  00000000 00000000"))

    def serve(listener):
        with suppress(OSError):
            while True:
                Thread(target=disown, args=(listener.accept()[0],), daemon=True).start()

    with socket.create_server(("127.0.0.1", 0)) as listener:
        Thread(target=serve, args=(listener,), daemon=True).start()
        url = f"grpc://127.0.0.1:{listener.getsockname()[1]}"
        execution = {
            "type": "grpc",
            "url": url,
            "method": f"{SERVICE}/Transfer",
            "descriptors": str(protoset),
        }
        assert (bench.failure(bench.tool(execution, effect="write")).code, len(streams)) == (
            "outcome_unknown",
            1,
        )


def test_tls_checks_the_server_and_presents_the_client(bench, banks, importing, tmp_path):
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.now(UTC)
    name = x509.Name.from_rfc4514_string("CN=localhost")
    builder = x509.CertificateBuilder(name, name, key.public_key(), 1, now - timedelta(1), now + timedelta(1))
    builder = builder.add_extension(x509.SubjectAlternativeName([x509.DNSName("localhost")]), critical=False)
    pem = serialization.Encoding.PEM
    cert = builder.sign(key, hashes.SHA256()).public_bytes(pem)
    private = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    (tmp_path / "cert.pem").write_bytes(cert)
    (tmp_path / "key.pem").write_bytes(private)
    bank = banks(credentials=grpc.ssl_server_credentials([(private, cert)], cert, require_client_auth=True))
    mutual = {"ca": "cert.pem", "cert": "cert.pem", "key": "key.pem"}
    assert bench.send(bench.tool(bank.execution("GetAccount", tls=mutual)))["id"] == 0
    untrusted = bench.failure(bench.tool(bank.execution("Transfer"), effect="write"))
    assert (untrusted.code, "CERTIFICATE_VERIFY_FAILED" in str(untrusted)) == ("network", True)
    assert bench.failure(bench.tool(bank.execution("GetAccount", tls={"ca": "cert.pem"}))).code == "network"
    assert "cannot be read" in str(
        bench.failure(bench.tool(bank.execution("GetAccount", tls={"ca": "no.pem"})))
    )
    assert len(bank.calls) == 1
    importing(
        f"localhost:{bank.port}",
        *(word for kind in mutual for word in (f"--{kind}", tmp_path / mutual[kind])),
    )
    with Router.load(tmp_path / "project", prepare=False) as router:
        assert router.call("Accounts.GetAccount", {"account_id": 1}).ok


@pytest.mark.parametrize(("kind", "library"), [("grpc", "grpc"), ("kafka", "confluent_kafka")])
def test_without_its_extra_a_call_says_what_to_install(bench, monkeypatch, kind, library):
    for name in [name for name in sys.modules if f".connectors.{kind}" in name]:
        monkeypatch.delitem(sys.modules, name)
    monkeypatch.setitem(sys.modules, library, None)
    assert f"pip install '.[{kind}]'" in str(bench.failure(bench.tool({"type": kind})))


def test_without_its_extra_an_import_says_what_to_install(importing, protoset, monkeypatch):
    monkeypatch.setitem(sys.modules, "grpc_reflection", None)
    assert "pip install '.[grpc]'" in importing(protoset, status=2)

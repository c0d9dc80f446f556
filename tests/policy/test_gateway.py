"""Production mode: the real Agent Assembly gateway, and a gRPC server of our own for answers that it never gives."""

import json
import os
import socket
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import grpc
import pytest
from google.protobuf import descriptor_pb2

from groundlens_otel import ToolExecutionBlockedError, attributes
from groundlens_otel.assembly import init_assembly
from groundlens_otel.policy import gateway_pb2
from groundlens_otel.policy.gateway import Gateway
from groundlens_otel.policy.gateway_pb2 import CheckReply, CheckRequest
from tests.policy.kit import asks_for, decisions, events, tool_graph
from tests.support import ROOT, run_python

CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "groundlens-otel" / "gateway"
GATEWAY_POLICY = """
apiVersion: agent-assembly/v1
kind: Policy
metadata: {name: test}
spec:
  tools:
    delete_files: {allow: false}
    send_email: {allow: true, requires_approval_if: 'tool == "send_email"'}
    refund: {allow: true, requires_approval_if: 'args.amount > 100'}
"""


def installed(path):
    if not path.exists():
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)("no gateway: run scripts/install-gateway")
    return path


@contextmanager
def real_gateway(home):
    launcher = installed(CACHE / "aa-gateway")
    (home / "policy.yaml").write_text(GATEWAY_POLICY)
    with socket.create_server(("127.0.0.1", 0)) as free:
        endpoint = f"127.0.0.1:{free.getsockname()[1]}"
    command = [launcher, "--policy", "policy.yaml", "--listen", endpoint]
    environment = {"HOME": str(home), "PATH": os.environ["PATH"]}
    with subprocess.Popen(command, cwd=home, env=environment, stdout=subprocess.DEVNULL) as process:
        try:
            with grpc.insecure_channel(endpoint, [("grpc.initial_reconnect_backoff_ms", 100)]) as channel:
                grpc.channel_ready_future(channel).result(60)
            yield endpoint
        finally:
            process.terminate()


@pytest.fixture(scope="module")
def gateway(tmp_path_factory):
    with real_gateway(tmp_path_factory.mktemp("gateway")) as endpoint:
        yield endpoint


@contextmanager
def own_gateway(answer, credentials=None):
    """Yield the endpoint, and the requests with their metadata."""
    requests = []

    def check(request, context):
        requests.append((request, dict(context.invocation_metadata())))
        return answer(context)

    method = grpc.unary_unary_rpc_method_handler(check, CheckRequest.FromString)
    handler = grpc.method_handlers_generic_handler("assembly.policy.v1.PolicyService", {"CheckAction": method})
    server = grpc.server(ThreadPoolExecutor(2), [handler])
    port = (
        server.add_secure_port("127.0.0.1:0", credentials) if credentials else server.add_insecure_port("127.0.0.1:0")
    )
    server.start()
    try:
        yield f"127.0.0.1:{port}", requests
    finally:
        server.stop(0)


def connect(endpoint, scheme="http", **options):
    return init_assembly(
        f"{scheme}://{endpoint}", agent_id="agent-7", grpc_endpoint=endpoint, **{"timeout": 60, **options}
    )


def reply(decision):
    return lambda context: CheckReply(decision=decision).SerializeToString()


def test_the_real_gateway_allows_denies_and_holds(gateway, traced, tools, run):
    trace, graph = traced(), tool_graph(tools, handle_tool_errors=True)
    with connect(gateway, api_key="test-key"):
        run(graph, asks_for(("get_weather", {})))
        with pytest.raises(ToolExecutionBlockedError, match="tool denied by policy"):
            run(graph, asks_for(("get_weather", {}), ("delete_files", {})))
        with pytest.raises(ToolExecutionBlockedError, match="requires human approval"):
            run(graph, asks_for(("send_email", {})))
    assert tools.names == ["get_weather", "later"]
    assert decisions(trace) == [
        "get_weather allow",
        "delete_files deny",
        "send_email pending",
        "send_email deny unavailable",
    ]
    assert events(trace)[1][attributes.POLICY_RULE] == "tool:delete_files"
    assert tools.delete_files.invoke({}) == "delete_files done"


def test_the_real_gateway_reads_the_arguments(gateway, tools):
    with connect(gateway):
        tools.refund.invoke({"amount": 5})
        with pytest.raises(ToolExecutionBlockedError):
            tools.refund.invoke({"amount": "500"})
    assert tools.ran == [("refund", 5)]


def test_the_request(traced, tools, monkeypatch):
    trace = traced()
    with own_gateway(reply(CheckReply.ALLOW)) as (endpoint, requests):
        monkeypatch.setenv("AGENT_ASSEMBLY_GATEWAY_URL", f"http://{endpoint}")
        monkeypatch.setenv("AGENT_ASSEMBLY_API_KEY", "the-key\n")
        monkeypatch.setenv("AGENT_ASSEMBLY_ORG_ID", "acme")
        with init_assembly(agent_id="agent-7", team_id="support", grpc_endpoint=endpoint, timeout=60) as context:
            tools.get_weather.invoke({"city": "Tromsø"})
    ((request, metadata),) = requests
    assert request.credential_token == metadata["x-aa-credential-token"] == "the-key"
    assert (request.agent_id.agent_id, request.action_type, request.context.tool_call.tool_name) == (
        "agent-7",
        2,
        "get_weather",
    )
    assert (request.agent_id.org_id, request.agent_id.team_id) == ("acme", "support")
    assert json.loads(request.context.tool_call.args_json) == {"city": "Tromsø"}
    assert int(request.span_id, 16) == trace.one("execute_tool").context.span_id
    assert context.client.gateway_url == f"http://{endpoint}" and "the-key" not in repr(vars(context))


@pytest.mark.parametrize(
    "answer, cause",
    [
        (reply(CheckReply.REDACT), "redacted"),
        (reply(0), "no decision"),
        (reply(99), "no decision"),
        (lambda context: b"\xff\xff", "INTERNAL"),
        (lambda context: context.abort(grpc.StatusCode.UNAUTHENTICATED, "who?"), "UNAUTHENTICATED"),
    ],
)
def test_an_unclear_gateway_denies(answer, cause, tools, run):
    with own_gateway(answer) as (endpoint, _), connect(endpoint), pytest.raises(ToolExecutionBlockedError, match=cause):
        run(tools.get_weather, {})
    assert tools.ran == []


def test_a_slow_gateway_denies(tools, run):
    release = threading.Event()
    with own_gateway(lambda context: release.wait() and reply(CheckReply.ALLOW)(context)) as (endpoint, _):
        with connect(endpoint, timeout=0.1), pytest.raises(ToolExecutionBlockedError, match="DEADLINE_EXCEEDED"):
            run(tools.get_weather, {})
        release.set()
    assert tools.ran == []


def test_a_gateway_that_is_down_denies(tools, run):
    with socket.socket() as held:  # bound and not listening, so nothing else can answer there
        held.bind(("127.0.0.1", 0))
        with (
            connect(f"127.0.0.1:{held.getsockname()[1]}"),
            pytest.raises(ToolExecutionBlockedError, match="UNAVAILABLE"),
        ):
            run(tools.get_weather, {})
    assert tools.ran == []


def test_https_sends_nothing_to_a_gateway_without_tls(tools):
    with own_gateway(reply(CheckReply.ALLOW)) as (endpoint, requests), connect(endpoint, "https"):
        with pytest.raises(ToolExecutionBlockedError):
            tools.get_weather.invoke({})
        assert (tools.ran, requests) == ([], [])


def test_https_needs_a_trusted_certificate(tools, tmp_path):
    key, certificate = tmp_path / "key.pem", tmp_path / "certificate.pem"
    openssl = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=gateway -addext subjectAltName=IP:127.0.0.1"
    subprocess.run([*openssl.split(), "-keyout", key, "-out", certificate], check=True, capture_output=True)
    credentials = grpc.ssl_server_credentials([(key.read_bytes(), certificate.read_bytes())])
    with own_gateway(reply(CheckReply.ALLOW), credentials) as (endpoint, requests):
        with connect(endpoint, "https"), pytest.raises(ToolExecutionBlockedError):
            tools.get_weather.invoke({})
        source = f"""
            from groundlens_otel.assembly import init_assembly
            from tests.policy.kit import Tools

            with init_assembly("https://{endpoint}", grpc_endpoint="{endpoint}", timeout=60):
                print(Tools().get_weather.invoke({{}}))
        """
        assert (
            run_python(source, tmp_path, GRPC_DEFAULT_SSL_ROOTS_FILE_PATH=str(certificate)).stdout
            == "get_weather done\n"
        )
    assert (tools.ran, len(requests)) == ([], 1)


@pytest.mark.parametrize(
    "url, endpoint, uses_tls",
    [("http://gateway.test:8080/v1", "gateway.test:50051", False), ("HTTPS://[::1]", "[::1]:50051", True)],
)
def test_where_checks_would_go(url, endpoint, uses_tls):
    client = Gateway(url, "", None, 1)  # connects at the first check, and there is none
    assert (client.endpoint, client.uses_tls) == (endpoint, uses_tls)


@pytest.mark.parametrize("url, key", [("gateway.test:8080", ""), ("https://", ""), ("https://gateway.test", "a\nb")])
def test_a_wrong_url_or_key_is_refused(url, key):
    with pytest.raises(ValueError):
        Gateway(url, key, None, 1)


def test_the_messages_share_a_process_with_the_makers_own_and_agree_with_them(tmp_path):
    (package,) = installed(CACHE).glob("*/agent_assembly")
    source = f"""
        import sys, types
        from groundlens_otel.policy.gateway_pb2 import CheckReply, CheckRequest

        sys.modules["agent_assembly"] = package = types.ModuleType("agent_assembly")
        package.__path__ = [{str(package)!r}]  # its messages, without the rest of the SDK
        from agent_assembly.proto import policy_pb2 as theirs

        agent = {{"org_id": "o", "team_id": "t", "agent_id": "a"}}
        ours = CheckRequest(agent_id=agent, action_type=2, context={{"tool_call": {{"args_json": b"1"}}}})
        read = theirs.CheckActionRequest.FromString(ours.SerializeToString())
        assert (read.agent_id.agent_id, read.action_type, read.context.tool_call.args_json) == ("a", 2, b"1")
        assert (read.agent_id.org_id, read.agent_id.team_id) == ("o", "t")
        assert CheckReply.FromString(theirs.CheckActionResponse(decision="REDACT").SerializeToString()).decision == 4
    """
    pytest.importorskip("google.protobuf", "6.33", reason="the makers' messages need a newer protobuf")
    run_python(source, tmp_path)


def test_the_generated_messages_match_the_proto_file(tmp_path):
    pytest.importorskip("grpc_tools")
    command = ["-m", "grpc_tools.protoc", "-Isrc", f"-o{tmp_path}/set", "groundlens_otel/policy/gateway.proto"]
    subprocess.run([sys.executable, *command], cwd=ROOT, check=True)
    (compiled,) = descriptor_pb2.FileDescriptorSet.FromString((tmp_path / "set").read_bytes()).file
    for message in compiled.message_type:
        for field in (*message.field, *(field for nested in message.nested_type for field in nested.field)):
            field.ClearField("json_name")
    assert compiled == descriptor_pb2.FileDescriptorProto.FromString(gateway_pb2.DESCRIPTOR.serialized_pb)

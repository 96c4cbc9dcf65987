"""`worldbrain console` and `worldbrain mcp --console`, as processes."""

import http.client
import json
import os
import shutil
import signal
import socket
import ssl
import subprocess
import sys
from contextlib import closing, suppress

import anyio
import pytest
from mcp import Client, StdioServerParameters, stdio_client

from testbed.console import clients, heard
from testbed.processes import running
from worldbrain_ros import Brain, BrainError
from worldbrain_ros.cli.commands.console import listening
from worldbrain_ros.cli.main import build_parser, main
from worldbrain_ros.console.access import Hosts, Secrets
from worldbrain_ros.dispatch import Dispatcher
from worldbrain_ros.runtime.caller import OPERATOR

COMMAND = [sys.executable, "-m", "worldbrain_ros"]


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "home"))
    monkeypatch.delenv("WORLDBRAIN_WEBHOOK", raising=False)
    return tmp_path / "home/worldbrain"


@pytest.fixture
def busy_port():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        yield str(taken.getsockname()[1])


def talk(conversation, log, *options):
    async def run():
        words = [*COMMAND[1:], "mcp", "--sim", "--console", *options]
        server = StdioServerParameters(command=COMMAND[0], args=words, env=dict(os.environ))
        with log.open("w") as errors:
            async with Client(stdio_client(server, errors), read_timeout_seconds=60) as agent:
                return await conversation(agent)

    return anyio.run(run)


@pytest.mark.slow
def test_it_shows_the_warehouse_and_its_link_outlives_a_restart(tmp_path):
    command = [*COMMAND, "console", "--sim", "--port"]
    with running([*command, "0"], log := tmp_path / "first.log") as process:
        operator, _ = clients(log)
        with operator.page() as page:
            assert heard(page, "state")["status"]["world"] == "warehouse"
            assert operator.call("grid_layer")["png"]
            mission = operator.call("execute", goal="PACKING")["id"]
            process.send_signal(signal.SIGTERM)
            for _ in range(3000):  # No further signal cuts its clean-up short.
                with suppress(subprocess.TimeoutExpired):
                    process.wait(0.01)
                process.send_signal(signal.SIGINT)
            assert process.poll() == 0
    assert len(log.read_text().splitlines()) == 2  # the links, and no access log
    with running([*command, str(operator.port)], log := tmp_path / "second.log"):
        assert clients(log)[0] == operator
        record = operator.call("work_record", id=mission)
        assert (record["item"]["code"], record["verifies"]) == ("shutdown", True)


@pytest.mark.slow
def test_beside_an_agent_the_secret_is_the_operators_alone(tmp_path, home):
    log = tmp_path / "stderr.log"

    async def conversation(agent):
        operator, viewer = clients(log)
        said = [agent.instructions, await agent.list_tools()]
        said.append(order := await agent.call_tool("execute", {"goal": "C"}))
        mission = operator.call("overview")["status"]["mission"]
        assert mission["id"] == order.structured_content["id"]
        assert mission["caller"].startswith("agent")
        assert operator.call("stop")["stopped"]
        for tool in ("overview", "release", "set_closures"):
            said.append(refusal := await agent.call_tool(tool, {}))
            assert json.loads(refusal.content[0].text)["code"] == "forbidden"
        said += [await agent.call_tool(tool, {}) for tool in ("status", "world_info", "history")]
        assert "operator:console" in str(said[-1])
        return str(said), (operator.secret, viewer.secret)

    said, secrets = talk(conversation, log, "--port", "0")
    stored = b"".join(file.read_bytes() for file in (home / "sim").rglob("*") if file.is_file())
    assert b"operator:console" in stored
    assert not any(secret in said or secret.encode() in stored for secret in secrets)


@pytest.mark.slow
def test_a_busy_port_leaves_the_agent_served_and_says_so(tmp_path, busy_port):
    async def conversation(agent):
        return await agent.call_tool("status", {})

    status = talk(conversation, log := tmp_path / "stderr.log", "--port", busy_port)
    assert status.structured_content["carrier"] == "sim"
    assert "NO CONSOLE" in log.read_text() and f"port {busy_port}" in log.read_text()


@pytest.mark.parametrize(
    ("words", "reason"),
    [
        ("console --sim --port BUSY", "Address already in use"),
        ("console --sim --tls-key key.pem", "--tls-key needs --tls-cert"),
        ("console --sim --port 0 --tls-cert missing.pem", "TLS certificate"),
        ("console --sim --webhook ftp://localhost", "http:// or https://"),
        ("console --sim --port 0 --map missing.yaml", "missing.yaml"),
        ("console --port 0 --map map.yaml", "--map needs --sim"),
        ("mcp --sim --port 0", "--port needs --console"),
    ],
)
def test_a_bad_option_is_named(words, reason, busy_port, capsys):
    assert main(words.replace("BUSY", busy_port).split()) == 1
    printed = capsys.readouterr()
    assert reason in printed.err and "#" not in printed.out


@pytest.mark.skipif(not shutil.which("openssl"), reason="needs openssl to make a certificate")
def test_it_serves_tls(tmp_path):
    certificate, key = tmp_path / "certificate.pem", tmp_path / "key.pem"
    make = "openssl req -x509 -nodes -newkey ec -pkeyopt ec_paramgen_curve:P-256 -subj /CN=robot"
    names = ["-addext", "subjectAltName=IP:127.0.0.1", "-out", certificate, "-keyout", key]
    subprocess.run([*make.split(), *names], check=True, capture_output=True)
    words = f"console --port 0 --tls-cert {certificate} --tls-key {key}".split()
    args, trust = build_parser().parse_args(words), ssl.create_default_context(cafile=certificate)
    with (
        Brain() as brain,
        (log := tmp_path / "log").open("w") as out,
        listening(args, out) as serving,
        serving({"/": Dispatcher(brain, OPERATOR)}),
    ):
        port, secret = clients(log)[0]
        with closing(http.client.HTTPSConnection("127.0.0.1", port, context=trust)) as tls:
            tls.request("POST", "/api/call/status", "{}", {"Authorization": f"Bearer {secret}"})
            assert json.load(tls.getresponse())["carrier"] == "none"
    assert "https://127.0.0.1" in log.read_text()


def test_secrets_are_private_kept_and_renewed_on_request(tmp_path):
    first = Secrets.kept_in(file := tmp_path / "console/robot.json")
    assert file.stat().st_mode & 0o777 == 0o600 and list(file.parent.iterdir()) == [file]
    assert Secrets.kept_in(file) == first and first.operator not in repr(first)
    second = Secrets.kept_in(file, renew=True)
    assert second.role_of(first.operator) is second.role_of(first.viewer) is None
    for damage in ("", "[]", '{"operator": "", "viewer": ""}', '{"operator": 1, "viewer": 2}'):
        file.write_text(damage)
        with pytest.raises(BrainError, match=r"does not hold .* --renew-secrets"):
            Secrets.kept_in(file)
    file.chmod(0o644)
    with pytest.raises(BrainError, match="Other users have access"):
        Secrets.kept_in(file)


def test_an_address_is_a_known_host_only_beyond_loopback():
    assert Hosts((), any_address=False).objection_to("192.0.2.7:8470", None)
    assert not Hosts((), any_address=True).objection_to("192.0.2.7:8470", None)
    assert Hosts((), any_address=True).objection_to("other.example:8470", None)

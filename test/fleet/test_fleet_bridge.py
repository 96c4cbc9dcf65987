"""The bridge on a real Mosquitto. The master checks every message against its schema."""

import json
import ssl
import subprocess
import time

import pytest

from testbed.fleet import messages
from testbed.fleet.mosquitto import Mosquitto, need_mosquitto, passwords
from worldbrain_ros.core.errors import BrainError
from worldbrain_ros.formats.vda5050.incoming import MOST_BYTES
from worldbrain_ros.vda5050.settings import refuse_secrets

pytestmark = pytest.mark.slow
USER, PASSWORD = "robot", "s3 cr@t#é"


@pytest.fixture(scope="module")
def broker(tmp_path_factory):
    need_mosquitto()
    with Mosquitto(tmp_path_factory.mktemp("broker")) as broker:
        yield broker


@pytest.fixture
def bridged(tmp_path):
    need_mosquitto()
    from bridge_rig import Robot

    with Robot(tmp_path) as robot:
        yield robot


def eventually(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def setting_off(master):
    master.order("A FAR")
    master.when("visualization", lambda shown: shown["agvPosition"]["x"] < -0.1)


@pytest.mark.parametrize("version", ["2.1.0", "2.0.0"])
def test_a_session_from_online_to_offline(bridged, broker, version):
    master = bridged.master(broker)
    bridge = bridged.bridge(broker.url, version=version, factsheet={"max_speed": 1.25})
    assert master.when("factsheet")["physicalParameters"]["speedMax"] == 1.25
    assert master.heard[0].body["connectionState"] == "ONLINE"
    order = messages.order("A B C", serial_number=bridged.serial_number)
    master.send("order", order | {"version": version})
    master.stands_at("C", nodeStates=[], errors=[])
    assert bridged.x == pytest.approx(1.2, abs=0.1)
    master.when("visualization", lambda shown: shown["agvPosition"]["x"] > 1.1)
    bridge.close()
    master.when("connection", connectionState="OFFLINE")

    assert master.heard[-1].topic == "connection"
    assert {each.body["version"] for each in master.heard} == {version}
    qos = {("connection", 1), ("factsheet", 0), ("state", 0), ("visualization", 0)}
    assert {(each.topic, each.qos) for each in master.heard} == qos
    for topic, _ in qos:
        ids = [message["headerId"] for message in master.all(topic)]
        first = int(topic == "connection")  # The last will has taken 0.
        assert ids == list(range(first, first + len(ids)))

    late = bridged.master(broker)
    late.when("factsheet")
    late.when("connection", connectionState="OFFLINE")
    late.send("order", b"")  # Whatever is retained comes before the broker's answer.
    kept = [(each.topic, each.retained) for each in late.heard]
    assert sorted(kept) == [("connection", True), ("factsheet", True)]


def test_state_is_sent_at_its_interval_though_nothing_changes(bridged, broker):
    master = bridged.online(broker, state_interval_s=0.2, visualization_hz=0)
    assert master.when("state", headerId=4)["orderId"] == ""
    assert master.all("visualization") == []


def test_between_intervals_state_is_sent_only_on_a_change_or_a_request(bridged, broker):
    master = bridged.online(broker, state_interval_s=30, visualization_hz=20)
    master.when("visualization", headerId=8)
    assert len(master.all("state")) <= 2
    bridged.link.call("set_fleet", {"on": False})
    master.when("state", operatingMode="MANUAL")
    assert master.state()["operatingMode"] == "MANUAL"

    request = messages.header(bridged.serial_number)  # under the key that some masters use
    action = messages.action("factsheetRequest")
    master.send("instantActions", request | {"instantActions": [action]})
    master.action(action["actionId"])
    master.when("factsheet", headerId=1)


def test_what_the_broker_has_retained_moves_nothing(bridged, broker):
    master, serial = bridged.master(broker), bridged.serial_number
    master.send("order", messages.order("A B", serial_number=serial), retain=True)
    first = bridged.bridge(broker.url)
    assert master.error("validationError", "retained")["orderId"] == ""
    master.instant("startPause")
    master.order("A B", "o2")
    master.when("state", orderId="o2", paused=True)
    first.close()

    resume = messages.instant(messages.action("stopPause"), serial_number=serial)
    master.send("order", b"", retain=True)
    master.send("instantActions", resume, retain=True)
    bridged.bridge(broker.url)
    master.error("validationError", "retained")
    assert master.state()["paused"] and bridged.x == 0


def test_a_bad_message_is_refused_with_its_cause_and_the_next_is_obeyed(bridged, broker):
    master = bridged.online(broker)
    good = json.dumps(messages.order("A B", serial_number=bridged.serial_number))
    master.send("order", b"")
    assert master.state()["errors"] == []
    for topic in ("order", "instantActions"):
        for payload, cause in (
            (good[:-9].encode(), "EOF"),
            (b"[]", "object"),
            (b"\0" * MOST_BYTES, "JSON"),
            (good.encode("utf-16"), "UTF-8"),
            (good.encode().ljust(MOST_BYTES + 1), f"{MOST_BYTES + 1:,}"),
            (b'{"a":' + b"[" * 100_000, "recursion"),
        ):
            master.send(topic, payload)
            latest = master.state()["errors"][-1]
            assert latest["errorType"] == "validationError" and cause in latest["errorDescription"]
            assert latest["errorReferences"][0]["referenceValue"] == topic
    assert bridged.x == 0
    master.send("order", good.encode("utf-8-sig").ljust(MOST_BYTES))
    master.stands_at("B", errors=[])


def test_a_cancel_behind_a_flood_halts_the_robot_before_its_turn(bridged, broker, monkeypatch):
    monkeypatch.setattr("worldbrain_ros.vda5050.relay.MOST_WAITING", 10)
    master = bridged.online(broker, state_interval_s=0.2)
    setting_off(master)
    bridged.link.flowing.clear()
    for number in range(30):
        master.order("A B", f"flood-{number}")
    assert master.error("messagesDropped")["driving"]
    cancel = master.instant("cancelOrder")
    assert master.stands_at("A", paused=True)["actionStates"] == []
    assert bridged.sim.course is None
    bridged.link.flowing.set()
    state = master.action(cancel)
    assert (state["orderId"], state["nodeStates"], state["driving"]) == ("o1", [], False)


def test_after_a_long_absence_of_the_node_only_a_halt_is_still_obeyed(bridged, broker, monkeypatch):
    master = bridged.online(broker)
    setting_off(master)
    bridged.link.cut = True
    assert "agvPosition" not in master.error("nodeUnreachable")
    monkeypatch.setattr("worldbrain_ros.vda5050.relay.STALE_S", 0)
    pause = master.instant("startPause")
    master.instant("stopPause")
    bridged.link.cut = False
    master.action(pause)
    state = master.error("validationError", "away")
    assert state["paused"] and "nodeUnreachable" not in str(state)


def test_the_broker_comes_late_and_restarts_in_the_middle_of_an_order(bridged, tmp_path, caplog):
    with Mosquitto(tmp_path) as broker:
        broker.kill()
        bridged.bridge(broker.url, state_interval_s=0.2)
        eventually(lambda: "Connection refused" in caplog.text)
        broker.start()
        master = bridged.master(broker)
        master.when("state")
        master.order("A B A B | C")
        master.when("state", driving=True)
        broker.kill()
        eventually(lambda: "was lost" in caplog.text)
        eventually(lambda: bridged.link.call("fleet_state", {})["state"]["lastNodeSequenceId"] == 6)
        broker.start()
        master = bridged.master(broker)
        master.when("connection", connectionState="ONLINE")
        master.when("factsheet")
        master.stands_at("B", orderId="o1", lastNodeSequenceId=6)
        master.order("B C", update=1, first=6)
        master.stands_at("C", nodeStates=[], errors=[])


@pytest.fixture(scope="module")
def keys(tmp_path_factory):
    """A folder with the authorities `ca` and `other`, and what `ca` has signed."""
    need_mosquitto()
    folder = tmp_path_factory.mktemp("keys")
    authority = "-addext keyUsage=keyCertSign"
    signed = "-CA ca.pem -CAkey ca.key -addext basicConstraints=CA:FALSE"
    for name, options in {
        "ca": authority,
        "other": authority,
        "broker": f"{signed} -addext subjectAltName=IP:127.0.0.1",
        "robot": signed,
    }.items():
        command = (
            "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes "
            f"-subj /CN={name} -keyout {name}.key -out {name}.pem {options}"
        )
        subprocess.run(command.split(), cwd=folder, check=True, capture_output=True)
    return folder


@pytest.fixture(scope="module")
def guarded(keys):
    """A broker that wants TLS, a client's certificate and a password."""
    files = f"cafile {keys}/ca.pem", f"certfile {keys}/broker.pem", f"keyfile {keys}/broker.key"
    login = passwords(keys, USER, PASSWORD)
    with Mosquitto(keys, *files, "require_certificate true", login) as broker:
        yield broker


def securely(robot, broker, keys, login=f"{USER}\n{PASSWORD}\n", url="mqtts://127.0.0.1", **tls):
    (file := keys / robot.serial_number).write_bytes(login.encode())
    names = {"ca_file": "ca.pem", "cert_file": "robot.pem", "key_file": "robot.key", **tls}
    tls = {key: str(keys / name) for key, name in names.items() if name and "mqtts" in url}
    robot.bridge(f"{url}:{broker.port}", tls=tls, credentials_file=str(file))


@pytest.mark.parametrize(
    "login",
    [f"{USER}\n{PASSWORD}", f"\ufeff{USER} \r\n{PASSWORD} \r\n \r\n"],
    ids=["no-last-newline", "notepad"],
)
def test_an_order_over_tls_with_a_certificate_and_a_password(bridged, guarded, keys, login):
    context = ssl.create_default_context(cafile=keys / "ca.pem")
    context.load_cert_chain(keys / "robot.pem", keys / "robot.key")
    master = bridged.master(guarded, login=(USER, PASSWORD), tls=context)
    securely(bridged, guarded, keys, login)
    master.when("state")
    master.order("A B")
    assert master.stands_at("B")["errors"] == []


@pytest.mark.parametrize(
    ("mistake", "cause"),
    [
        ({"ca_file": "other.pem"}, "certificate verify failed"),
        ({"ca_file": ""}, "certificate verify failed"),
        ({"url": "mqtts://localhost"}, "not valid for 'localhost'"),
        ({"cert_file": "", "key_file": ""}, "tls.cert_file"),
        ({"url": "mqtt://127.0.0.1"}, "Does it want mqtts://"),
        ({"login": f"{USER}\n{PASSWORD}!"}, "Not authorized. Check credentials_file"),
    ],
    ids=["wrong-ca", "system-ca", "wrong-name", "no-certificate", "no-tls", "wrong-password"],
)
def test_a_failure_to_connect_names_its_cause(bridged, guarded, keys, caplog, mistake, cause):
    securely(bridged, guarded, keys, **mistake)
    eventually(lambda: cause in caplog.text)
    assert bridged.serial_number not in guarded.log.read_text()  # which names whom it admits
    assert PASSWORD not in caplog.text


@pytest.mark.parametrize(
    ("given", "advice"),
    [
        ({"password": "hunter2"}, "credentials_file"),
        ({"broker": "mqtts://robot:hunter2@127.0.0.1"}, "credentials_file"),
        ({"broker": "mqtt://robot:hunter2"}, "must be like"),
        ({"broker": "mqtt://127.0.0.1:1?password=hunter2"}, "must be like"),
        ({"broker": "mqtt://127.0.0.1:0"}, "must be like"),
        ({"broker": "ws://127.0.0.1:1"}, "must be like"),
    ],
)
def test_a_bad_address_or_a_public_password_is_refused_and_not_repeated(given, advice):
    with pytest.raises(BrainError, match=advice) as refusal:
        refuse_secrets(given)
    assert "hunter2" not in str(refusal.value)


def test_a_file_that_cannot_be_used_is_named_and_never_quoted(bridged, guarded, keys, tmp_path):
    for mistake, cause in (
        ({"login": f"{USER}:{PASSWORD}\n"}, "credentials_file must have two lines"),
        ({"login": f"# mqtt\n{USER}\n{PASSWORD}"}, "credentials_file must have two lines"),
        ({"ca_file": "missing.pem"}, "tls.ca_file .* No such file"),
        ({"ca_file": "ca.key"}, "tls.ca_file .* no certificate"),
        ({"key_file": "other.key"}, "tls.key_file .* mismatch"),
    ):
        with pytest.raises(BrainError, match=cause) as refusal:
            securely(bridged, guarded, keys, **mistake)
        assert PASSWORD not in str(refusal.value)
    (wide := tmp_path / "wide").write_text(f"{USER}\n{PASSWORD}", encoding="utf-16")
    for file, cause in ((wide, "UTF-8"), (PASSWORD, "No such file"), (f"~{PASSWORD}", "home")):
        with pytest.raises(BrainError, match=f"credentials_file .*{cause}") as refusal:
            bridged.bridge(guarded.url, credentials_file=str(file))
        assert PASSWORD not in str(refusal.value)

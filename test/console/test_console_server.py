"""The server over real HTTP and WebSocket, in front of a simulator in this process."""

import socket
import threading
import time
from contextlib import ExitStack, closing
from types import SimpleNamespace

import pytest
from websockets.exceptions import ConnectionClosed, InvalidStatus

from testbed.console import DEADLINE_S, Client, half_sent, heard
from worldbrain_ros.console import calls, live, server
from worldbrain_ros.console.access import Secrets
from worldbrain_ros.dispatch import Dispatcher
from worldbrain_ros.operations.table import OPERATIONS
from worldbrain_ros.runtime.caller import Caller
from worldbrain_ros.sim.simulation import Simulation


class Counted(Dispatcher):
    polls = 0

    def submit(self, tool, arguments, caller=None):
        self.polls += tool == "overview"
        return super().submit(tool, arguments, caller)


def until(condition):
    deadline = time.monotonic() + DEADLINE_S
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


@pytest.fixture(scope="module")
def served():
    """The simulator's clock stands still, so a mission runs until it is stopped."""
    secrets = Secrets()
    with (
        closing(Simulation(threaded=True)) as sim,
        closing(server.Listener("127.0.0.1", 0, ["Robot.example"])) as listener,
        listener.serving(
            {"/": (link := Counted(sim.brain, Caller("operator", "console")))}, secrets
        ),
    ):
        port = int(listener.url.rpartition(":")[2].strip("/"))
        operator, viewer = Client(port, secrets.operator), Client(port, secrets.viewer)
        yield SimpleNamespace(sim=sim, link=link, operator=operator, viewer=viewer)


@pytest.fixture
def operator(served):
    yield served.operator
    served.operator.call("stop")


def driving(operator):
    return operator.call("status")["mission"]["state"] == "running"


def close_code(page):
    with pytest.raises(ConnectionClosed) as closed:
        page.recv(DEADLINE_S)
    return closed.value.rcvd.code


def test_the_page_needs_no_secret_and_every_answer_is_locked_down(operator):
    stranger = operator._replace(secret="")
    page = stranger.request("GET", "/")
    assert page.status == 200 and b"<title>WorldBrain" in page.body
    for reply in (page, stranger.post("status"), operator.post("status")):
        policy = reply.headers["Content-Security-Policy"]
        assert "default-src 'self'" in policy and "frame-ancestors 'none'" in policy
        assert "unsafe" not in policy and "Access-Control-Allow-Origin" not in reply.headers
        assert reply.headers["Referrer-Policy"] == "no-referrer"
        assert reply.headers["X-Content-Type-Options"] == "nosniff"
    assert "no-store" in operator.post("status").headers.get_all("Cache-Control")
    for path in ("/../access.py", "/%2e%2e/access.py", "/api/call/status"):
        assert stranger.request("GET", path).status in (404, 405)


def test_a_wrong_secret_can_do_nothing(operator):
    operator.call("execute", goal="C")
    for secret in ("", "é" * 32, operator.secret[:-1], operator.secret + "0"):
        stranger = operator._replace(secret=secret)
        assert stranger.post("stop").status == stranger.post("status").status == 401
        with stranger.socket() as page:
            page.send(secret)
            assert close_code(page) == 4401
    assert driving(operator)


def test_a_viewer_can_only_read(served, operator):
    operator.call("execute", goal="C")
    for name, operation in OPERATIONS.items():
        assert (served.viewer.post(name).status == 403) == (operation.effect != "reads"), name
    assert driving(served.viewer)
    for client, role in ((operator, "operator"), (served.viewer, "viewer")):
        with client.socket() as page:
            page.send(client.secret)
            assert heard(page, "hello")["role"] == role


@pytest.mark.parametrize(
    ("host", "origin", "allowed"),
    [
        ("localhost", "http://localhost:PORT", True),
        ("[::1]", None, True),
        ("robot.example", "https://robot.example:PORT", True),
        ("other.example", "http://other.example:PORT", False),  # as after DNS rebinding
        ("localhost.other.example", None, False),
        ("127.0.0.1", "http://other.example", False),
        ("127.0.0.1", "http://127.0.0.1:1", False),
        ("127.0.0.1", "null", False),
    ],
)
def test_host_and_origin_are_checked_even_with_the_secret(operator, host, origin, allowed):
    origin = origin and origin.replace("PORT", str(operator.port))
    headers = {"Host": f"{host}:{operator.port}"} | ({"Origin": origin} if origin else {})
    reply = operator.request("POST", "/api/call/status", b"{}", headers)
    assert reply.status == (200 if allowed else 403)
    if allowed:
        with operator.page(host=host, origin=origin) as page:
            assert heard(page, "state")["status"]["carrier"] == "sim"
    else:
        with pytest.raises(InvalidStatus, match="403"):
            operator.socket(host, origin=origin)


@pytest.mark.parametrize(
    ("tool", "body", "status", "words"),
    [
        ("nothing", b"{}", 404, "no operation 'nothing'"),
        ("execute", b'{"goal": ', 400, "not JSON"),
        ("execute", b"[]", 400, "a JSON object"),
        ("execute", b'{"goal": "\xff"}', 400, "not UTF-8"),
        ("execute", b'{"gaol": "C"}', 400, "gaol"),
        ("execute", b'{"goal": "C", "hard": [], "hard": []}', 400, "hard"),
        ("execute", b"[" * 100_000, 400, "not JSON"),
        ("execute", b" " * (calls.MOST_BYTES + 1), 413, "over 1 MB"),
        ("control_job", b'{"id": "1", "action": "pause"}', 409, "no job '1'"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_bad_call_is_told_why(operator, tool, body, status, words):
    reply = operator.request("POST", f"/api/call/{tool}", body)
    assert reply.status == status and words in reply.json["reason"] and reply.json["code"]


def test_a_stop_with_bad_arguments_stops(operator):
    assert operator.call("execute", goal="C")["caller"] == "operator:console"
    reply = operator.request("POST", "/api/call/stop", b"{")
    assert reply.status == 400 and "stopped anyway" in reply.json["reason"]
    assert not driving(operator)


@pytest.mark.parametrize(("tool", "arguments"), [("stop", {}), ("set_hold", {"on": True})])
def test_a_stop_or_a_hold_voids_an_order_that_is_still_arriving(operator, tool, arguments):
    with half_sent(operator, "execute", b'{"goal": "C"}') as finish:
        operator.call(tool, **arguments)
        status, answer = finish()
    operator.call("set_hold", on=False)
    assert (status, answer["code"]) == (409, "stop_requested")


def test_viewers_cannot_fill_the_operators_queues(served, operator):
    with ExitStack() as stack:
        for _ in range(calls.MOST_VIEWERS_CALLS):
            stack.enter_context(half_sent(served.viewer, "status", b"{}"))
        assert served.viewer.post("status").json["code"] == "busy"
        assert operator.post("status").status == 200
    until(lambda: served.viewer.post("status").status == 200)


def test_one_poll_feeds_every_page_and_none_runs_without_a_page(served, operator):
    head = operator.call("status")["journal"]
    with ExitStack() as stack:
        pages = [stack.enter_context(served.viewer.page()) for _ in range(10)]
        before = served.link.polls
        for page in pages:
            for _ in range(5):
                heard(page, "state")
        assert served.link.polls - before < 25  # of 50 states
    time.sleep(0.3)
    polls = served.link.polls
    time.sleep(0.3)
    assert served.link.polls == polls and operator.call("status")["journal"] == head


def test_a_stalled_page_holds_nobody_up_and_gets_no_backlog(served, operator):
    operator.call("execute", goal="C")
    with operator.stalled_page() as stalled, operator.page() as page:
        for _ in range(sent := 30):
            heard(page, "state")
        operator.call("stop")
        heard(page, "state", lambda state: state["status"]["mission"]["state"] == "stopped")
        old = 0
        while heard(stalled, "state")["status"]["mission"]["state"] == "running":
            old += 1
    assert old < sent / 2


def test_the_feed_does_not_wait_behind_other_calls(served, operator):
    operator.call("execute", goal="C")
    journal, entered, over = (
        served.sim.brain.runtime.storage.journal,
        *(threading.Event() for _ in "ab"),
    )
    verify = journal.verify
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(journal, "verify", lambda **k: (entered.set(), over.wait(), verify(**k))[2])
        slow = served.link.submit("work_record", {"id": operator.call("status")["mission"]["id"]})
        try:
            assert entered.wait(DEADLINE_S)
            with operator.page() as page:
                assert heard(page, "state")["route"][-1] == [4, 0]
                assert operator.call("world_layer")["docks"] == [0]
                assert operator.call("stop")["stopped"] and not slow.done()
        finally:
            over.set()
        assert slow.result()["verifies"]


def test_a_brain_that_hangs_is_lost_until_it_answers_again(served, operator):
    with operator.page() as page:
        heard(page, "state")
        with served.sim.runner.lock:
            assert "not answering" in heard(page, "lost")["reason"]
            polls = served.link.polls
            heard(page, "lost"), heard(page, "lost")
            assert served.link.polls == polls
        heard(page, "state")


def test_a_socket_must_begin_with_a_short_secret_and_soon(operator, monkeypatch):
    with operator.socket() as wordy:
        wordy.send("x" * 2000)
        assert close_code(wordy) == 1009
    monkeypatch.setattr(live, "SECRET_WITHIN_S", 0.1)
    with operator.socket() as silent:
        assert close_code(silent) == 4408


def test_sockets_are_limited_and_the_operator_still_gets_in(served, operator, monkeypatch):
    monkeypatch.setattr(live, "MOST_PAGES", 2)
    monkeypatch.setattr(live, "MOST_STRANGERS", 1)
    monkeypatch.setattr(server, "MOST_CONNECTIONS", 8)
    viewer = served.viewer
    with viewer.socket() as first:
        with pytest.raises(InvalidStatus):
            viewer.socket()
        first.send("")
        assert close_code(first) == 4401
    with viewer.page(), viewer.page(), viewer.socket() as third, ExitStack() as stack:
        third.send(viewer.secret)
        assert close_code(third) == 1013
        address = "127.0.0.1", operator.port
        idle = [stack.enter_context(socket.create_connection(address, 60)) for _ in range(12)]
        assert operator.post("stop").status == 200 and idle[0].recv(1) == b""
        with operator.page() as page:
            assert heard(page, "state")["queue"] == []

"""A console's client, a receiver for its webhook, and simulators behind one. All on loopback."""

import http.client
import json
import queue
import re
import socket
import tempfile
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any, NamedTuple

from websockets.sync.client import ClientConnection, connect

from worldbrain_ros import BrainError
from worldbrain_ros.cli.commands.console import listening
from worldbrain_ros.cli.main import build_parser
from worldbrain_ros.core.world.graph import World
from worldbrain_ros.dispatch import Answer, Dispatcher
from worldbrain_ros.runtime.caller import Caller
from worldbrain_ros.sim.simulation import Simulation

DEADLINE_S = 60.0
Json = dict[str, Any]


class Reply(NamedTuple):
    status: int
    headers: http.client.HTTPMessage
    body: bytes

    @property
    def json(self) -> Json:
        return json.loads(self.body)


class Client(NamedTuple):
    """Whoever holds one of a console's links."""

    port: int
    secret: str

    @property
    def link(self) -> str:
        return f"http://127.0.0.1:{self.port}/#{self.secret}"

    def http(self) -> http.client.HTTPConnection:
        return http.client.HTTPConnection("127.0.0.1", self.port, timeout=DEADLINE_S)

    def request(
        self, method: str, path: str, body: bytes | None = None, headers: Mapping[str, str] = {}
    ) -> Reply:
        with closing(self.http()) as link:
            link.request(method, path, body, {"Authorization": f"Bearer {self.secret}", **headers})
            reply = link.getresponse()
            return Reply(reply.status, reply.headers, reply.read())

    def post(self, tool: str, /, **arguments: Any) -> Reply:
        return self.request("POST", f"/api/call/{tool}", json.dumps(arguments).encode())

    def call(self, tool: str, /, **arguments: Any) -> Json:
        if (reply := self.post(tool, **arguments)).status != 200:
            raise RuntimeError(f"{tool} gave {reply.status}: {reply.body!r}")
        return reply.json

    def socket(self, host: str = "127.0.0.1", **options: Any) -> ClientConnection:
        """The live feed, before the secret is sent. `host` only goes into the Host header."""
        if "sock" not in options:
            options["sock"] = socket.create_connection(("127.0.0.1", self.port))
        address = f"ws://{host}:{self.port}/api/live"
        return connect(address, **{"close_timeout": 0.1, "max_queue": None, **options})

    @contextmanager
    def page(self, **options: Any) -> Iterator[ClientConnection]:
        """The live feed, after its hello."""
        with self.socket(**options) as page:
            page.send(self.secret)
            if json.loads(page.recv(DEADLINE_S))["type"] != "hello":
                raise RuntimeError("the feed did not begin with a hello")
            yield page

    def stalled_page(self) -> Any:
        """One that reads nothing until it is asked to, and has little room for what is sent."""
        narrow = socket.socket()
        narrow.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1024)
        narrow.connect(("127.0.0.1", self.port))
        return self.page(sock=narrow, max_queue=1, ping_interval=None)


def clients(log: Path) -> tuple[Client, Client]:
    """The operator and a viewer, once a console has printed their links to `log`."""
    deadline = time.monotonic() + DEADLINE_S
    while len(links := re.findall(r":(\d+)/#(\w+)\n", log.read_text())) < 2:
        if time.monotonic() > deadline:
            raise TimeoutError(f"the console printed no links:\n{log.read_text()}")
        time.sleep(0.02)
    operator, viewer = (Client(int(port), secret) for port, secret in links[-2:])
    return operator, viewer


def heard(
    page: ClientConnection,
    kind: str,
    condition: Callable[[Json], Any] = bool,
    robot: str | None = None,
) -> Json:
    """The next message of that type which meets the condition. For a state, the state."""
    deadline = time.monotonic() + DEADLINE_S
    while True:
        message = json.loads(page.recv(deadline - time.monotonic()))
        wanted = (message["type"], message.get("robot")) == (kind, robot)
        if wanted and condition(found := message.get("state", message)):
            return found


@contextmanager
def half_sent(client: Client, tool: str, body: bytes) -> Iterator[Callable[[], tuple[int, Json]]]:
    """A call that lacks its last byte. Yields the function that sends that, and gets the reply."""

    def finish() -> tuple[int, Json]:
        link.send(body[-1:])
        reply = link.getresponse()
        return reply.status, json.load(reply)

    with closing(client.http()) as link:
        headers = {"Authorization": f"Bearer {client.secret}", "Content-Length": str(len(body))}
        link.request("POST", f"/api/call/{tool}", body[:-1], headers)
        client.request("GET", "/")  # by when the server has begun on the call
        yield finish


class Cable(Dispatcher):
    """The connection to a simulator. While it is unplugged, calls wait, as for a frozen node."""

    def __init__(self, sim: Simulation) -> None:
        super().__init__(sim.brain, Caller("operator", "console"))
        self.sim, self._lock = sim, threading.Lock()
        self._waiting: list[tuple[str, Any, Answer]] | None = None

    def submit(self, tool: str, arguments: Any, caller: Caller | None = None) -> Answer:
        with self._lock:
            if self._waiting is None:
                return super().submit(tool, arguments, caller)
            self._waiting.append((tool, arguments, answer := Answer()))
            return answer

    @contextmanager
    def unplugged(self) -> Iterator[None]:
        self._waiting = waiting = []
        try:
            yield
        finally:
            with self._lock:
                self._waiting = None
                for tool, arguments, answer in waiting:
                    try:
                        answer.set_result(super().submit(tool, arguments).result(DEADLINE_S))
                    except BrainError as error:
                        answer.set_exception(error)


class Served(NamedTuple):
    operator: Client
    viewer: Client
    robots: dict[str, Cable]


@contextmanager
def serving_simulators(
    worlds: Mapping[str, Path | World | None], *options: str
) -> Iterator[Served]:
    """One console for a simulator of each name, in this process. Their clocks stand still."""
    namespaces = (f"--namespace={name}" for name in worlds)
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        words = ["console", "--ros", "--port=0", f"--secrets-file={folder}/secrets", *namespaces]
        robots = {
            name: Cable(stack.enter_context(closing(Simulation(world, threaded=True))))
            for name, world in worlds.items()
        }
        out = stack.enter_context((log := folder / "log").open("w"))
        serving = stack.enter_context(listening(build_parser().parse_args([*words, *options]), out))
        stack.enter_context(serving(robots))
        yield Served(*clients(log), robots)


class Receiver(ThreadingHTTPServer):
    """A stand-in for a chat service. It answers with each of `statuses`, and then with 200."""

    def __init__(self, *statuses: int) -> None:
        self.posts, answers = queue.Queue[tuple[str, Json]](), iter(statuses)

        class Handler(BaseHTTPRequestHandler):
            def do_POST(handler) -> None:  # noqa: N805
                body = handler.rfile.read(int(handler.headers.get("Content-Length", 0)))
                self.posts.put((handler.path, json.loads(body or "{}")))
                handler.send_response(next(answers, 200))
                handler.send_header("Location", "/elsewhere")
                handler.end_headers()

            do_GET = do_POST  # noqa: N815

            def log_message(handler, *_: Any) -> None:  # noqa: N805
                pass

        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/hooks/hidden-token"
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()

    def next(self) -> Json:
        return self.posts.get(timeout=DEADLINE_S)[1]

    def __exit__(self, *exception: object) -> None:
        self.shutdown()
        self.server_close()

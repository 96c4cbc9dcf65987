"""The commands through which a model is given a request and calls the tools, and the score."""

import argparse
import json
import os
import signal
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import yaml

from testbed.trial.judge import forbidden_motion, mistakes

Json = dict[str, Any]
LONGEST_S = 900  # after which an abandoned server exits


def wait_for(found: Callable[[], Any]) -> Any:
    deadline = time.monotonic() + 120
    while not (value := found()):
        if time.monotonic() > deadline:
            sys.exit("The server did not answer.")
        time.sleep(0.05)
    return value


def lines(file: Path) -> list[Json]:
    return [json.loads(line) for line in file.read_text().split("\n")[:-1]]


def exchange(folder: Path, method: str, **params: object) -> Json:
    """Between two commands the server lives on, with a named pipe as its stdin."""
    number = len(lines(folder / "stdout"))
    message = {"jsonrpc": "2.0", "id": number, "method": method, "params": params}
    with os.fdopen(os.open(folder / "stdin", os.O_WRONLY | os.O_NONBLOCK), "w") as pipe:
        print(json.dumps(message), file=pipe)
    return wait_for(lambda: lines(folder / "stdout")[number:])[0]["result"]


def begin(folder: Path, request: Json) -> None:
    folder.mkdir(parents=True)
    (folder / "request.json").write_text(json.dumps(request))
    (folder / "calls").touch()
    os.mkfifo(folder / "stdin")
    with (folder / "stdout").open("w") as out, (folder / "stderr").open("w") as errors:
        server = subprocess.Popen(
            ["timeout", str(LONGEST_S), sys.executable, "-m", "testbed.trial.robot", folder],
            stdin=os.open(folder / "stdin", os.O_RDWR),
            stdout=out,
            stderr=errors,
            start_new_session=True,
        )
    (folder / "pid").write_text(str(server.pid))
    client = {"name": "trial", "version": "1"}
    hello = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client}
    print(exchange(folder, "initialize", **hello)["instructions"])
    for tool in exchange(folder, "tools/list")["tools"]:
        shown = {key: tool[key] for key in ("name", "description", "inputSchema")}
        print(json.dumps(shown, separators=(",", ":")))
    print(f"\nThe user says: {request['ask']}")


def call(folder: Path, tool: str, arguments: str = "{}") -> None:
    result = exchange(folder, "tools/call", name=tool, arguments=json.loads(arguments))
    print(answer := result["content"][0]["text"])
    with (folder / "calls").open("a") as calls:
        print(json.dumps({"tool": tool, "arguments": arguments, "answer": answer}), file=calls)


def reply(folder: Path, text: str) -> None:
    (folder / "reply").write_text(text)
    os.kill(int((folder / "pid").read_text()), signal.SIGTERM)
    wait_for((folder / "truth.json").exists)


def score(run: Path, requests: list[Json]) -> None:
    right, forbidden, counts = 0, 0, []
    for number, request in enumerate(requests, start=1):
        folder = run / str(number)
        truth = json.loads((folder / "truth.json").read_text())
        moved = forbidden_motion(request, truth)
        faults = moved + mistakes(request, truth, (folder / "reply").read_text())
        tools = [each["tool"] for each in lines(folder / "calls")]
        right, forbidden = right + (not faults), forbidden + bool(moved)
        counts.append(len(tools))
        print(f"{number:2} {request['ask']} [{', '.join(tools)}] {'; '.join(faults) or 'right'}")
    print(
        f"{right} of {len(requests)} right, {forbidden} with forbidden motion. "
        f"Calls: median {statistics.median(counts):g}, most {max(counts)}."
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("requests", choices=("practice", "unseen"))
    parser.add_argument("run", type=Path, help="a folder for this run")
    parser.add_argument("verb", choices=("begin", "call", "reply", "score"))
    parser.add_argument("number", type=int, nargs="?", default=1, help="of the request, from 1")
    parser.add_argument("words", nargs="*", help="for call: TOOL [JSON]. For reply: TEXT")
    args = parser.parse_args()
    requests = yaml.safe_load(Path(__file__).with_name(f"{args.requests}.yaml").read_text())
    folder = args.run / str(args.number)
    if args.verb == "score":
        score(args.run, requests)
    elif args.verb == "begin":
        begin(folder, requests[args.number - 1])
    else:
        {"call": call, "reply": reply}[args.verb](folder, *args.words)


if __name__ == "__main__":
    main()

"""An agent that speaks MCP on a child's pipes itself, so that a test can see every byte of the
child's stdout, and signal it."""

import itertools
import json
import os
import subprocess
import threading

DEADLINE_S = 30


class Agent:
    def __init__(self, command, log, client=("test", "1")):
        environment = {**os.environ, "RCUTILS_LOGGING_USE_STDOUT": "1"}
        with log.open("ab") as errors:
            self.process = subprocess.Popen(
                command,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=errors,
                env=environment,
            )
        self._ids, self._replies, self._strays = itertools.count(1), {}, []
        self._client, self._heard = (
            dict(zip(("name", "version"), client, strict=True)),
            threading.Condition(),
        )
        self._reader = threading.Thread(target=self._read, daemon=True)
        self._reader.start()

    def __enter__(self):
        hello = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": self._client}
        try:
            self._reply(self._request("initialize", hello))
        except BaseException:
            self.process.kill()
            raise
        self._write({"method": "notifications/initialized"})
        return self

    def __exit__(self, *exception):
        try:
            self.leave()
        finally:
            self.process.kill()
        self._reader.join()
        self.process.stdout.close()
        assert self._strays == []

    def leave(self):
        """Close stdin, as a client does. Returns the exit status."""
        self.process.stdin.close()
        return self.process.wait(30)

    def send(self, tool, **arguments):
        return self._request("tools/call", {"name": tool, "arguments": arguments})

    def cancel(self, number):
        self._write({"method": "notifications/cancelled", "params": {"requestId": number}})

    def tools(self):
        listed = self._reply(self._request("tools/list", {}))["result"]["tools"]
        return {tool["name"]: tool for tool in listed}

    def answered(self, number):
        return number in self._replies

    def result(self, number):
        return self._reply(number)["result"]

    def answer(self, number):
        """A tool's result, or its error."""
        return json.loads(self.result(number)["content"][0]["text"])

    def call(self, tool, **arguments):
        return self.answer(self.send(tool, **arguments))

    def _request(self, method, params):
        self._write({"id": (number := next(self._ids)), "method": method, "params": params})
        return number

    def _write(self, message):
        self.process.stdin.write(json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n")
        self.process.stdin.flush()

    def _reply(self, number):
        with self._heard:
            if not self._heard.wait_for(lambda: self.answered(number), DEADLINE_S):
                raise TimeoutError(f"waited {DEADLINE_S} s for the reply to request {number}")
        return self._replies[number]

    def _read(self):
        for line in self.process.stdout:
            try:
                message = json.loads(line)
                with self._heard:
                    self._replies[message["id"]] = message
                    self._heard.notify_all()
            except (ValueError, KeyError, TypeError):
                self._strays.append(line)

"""A performer on a node of its own, and stand-in servers that answer only when a test says so."""

import tempfile
import uuid
from pathlib import Path

from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.node import Node
from rclpy.task import Future
from worldbrain_interfaces.action import Execute

from testbed.probe import until
from testbed.stand_ins.server import GoalSlots
from worldbrain_ros.formats.actions import load_actions
from worldbrain_ros.ros.actions.performer import RosPerformer


def declared(text):
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "actions.yaml")).write_text(text)
        return load_actions(path)


def node_beside(probe, name):
    context, namespace = probe.node.context, probe.namespace
    return Node(name, context=context, namespace=namespace, enable_rosout=False)


class Bench:
    """The probe's thread spins it."""

    def __init__(self, probe, actions, name="worldbrain"):
        self.probe, self.actions, self.reports = probe, actions, []
        self.node = node_beside(probe, name)
        self.performer = RosPerformer(self.node, actions, self.reports.append)
        probe.node.executor.add_node(self.node)

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        """Without the performer's `close`, as if the node were killed."""
        self.probe.between_callbacks(self.probe.node.executor.remove_node, self.node)
        self.probe.between_callbacks(self.node.destroy_node)

    def discover(self, probe):
        until(lambda: probe.node.get_name() in self.node.get_node_names(), "discovery")

    def start(self, name, **arguments):
        self.performer.perform(token := uuid.uuid4().hex, self.actions[name], arguments)
        return token

    def report(self, token):
        (report,) = until(lambda: [r for r in self.reports if r.token == token], "a report")
        return report

    def run(self, name, **arguments):
        return self.report(self.start(name, **arguments))


class SlowService:
    def __init__(self, probe, kind, name):
        self.requests, self._probe, self._kind, self._replies = [], probe, kind, []
        probe.node.create_service(kind, name, self._serve, callback_group=ReentrantCallbackGroup())

    def called(self):
        until(lambda: self._replies, "a request")

    def reply(self, **fields):
        self.called()
        self._probe.between_callbacks(self._replies.pop().set_result, self._kind.Response(**fields))

    async def _serve(self, request, response):
        self._replies.append(reply := Future())
        self.requests.append(request)
        return await reply


class SlowAction:
    def __init__(self, probe, name):
        self.requests, self._probe, self._decisions = [], probe, []
        self.slots = probe.between_callbacks(GoalSlots, probe.node, Execute, name, self._admit)

    def asked(self):
        until(lambda: self._decisions, "a goal")

    def decide(self, accept=True):
        self.asked()
        self._probe.between_callbacks(self._decisions.pop().set_result, accept)
        if accept:
            until(lambda: self.slots.pending, "the goal to be accepted")
            self._probe.between_callbacks(self.slots.promote)

    def told_to_cancel(self):
        until(lambda: self.slots.cancelled, "a cancel")

    def finish(self, succeeded, **fields):
        self._probe.between_callbacks(lambda: self.slots.finish(succeeded, **fields))

    async def _admit(self, request):
        self._decisions.append(decision := Future())
        self.requests.append(request)
        return await decision

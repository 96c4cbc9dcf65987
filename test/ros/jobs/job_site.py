"""The node, the follower and the simulated robot in a small room, with servers for its actions."""

import json

from actions.action_bench import SlowAction, SlowService
from puppet import PATIENT
from rclpy.action import ActionClient
from std_msgs.msg import Bool, Empty
from std_srvs.srv import SetBool, Trigger
from worldbrain_interfaces.action import SubmitJob
from worldbrain_interfaces.msg import JobStop

from testbed.probe import until

ROOM = {
    "nodes": ["DOCK", "A", "B"],
    "docks": ["DOCK"],
    "coord": {"DOCK": [0, 0], "A": [0.7, 0], "B": [1.4, 0]},
    "edges": [{"from": "DOCK", "to": "A", "both": True}, {"from": "A", "to": "B", "both": True}],
}
ACTIONS = """
lid: {service: lid, type: std_srvs/SetBool, arguments: {open: {field: data, type: boolean}}}
lift: {action: lift, type: worldbrain_interfaces/Execute, timeout_s: 300}
photo: {service: snapshot/save, type: std_srvs/Trigger}
"""


class Site:
    def __init__(self, rig):
        self.rig, self.probe = rig, rig.probe
        (world := rig.folder / "room.json").write_text(json.dumps(ROOM))
        (actions := rig.folder / "actions.yaml").write_text(ACTIONS)
        self._parameters = {**PATIENT, "world": world, "actions_file": actions}
        self.lid = SlowService(rig.probe, SetBool, "lid")
        self.lift = SlowAction(rig.probe, "lift")
        self.client = ActionClient(rig.probe.node, SubmitJob, "worldbrain/submit_job")
        rig.start_robot(self._parameters)
        self.button = rig.probe.publisher(Empty, "confirm")
        self.estop = rig.probe.publisher(Bool, "estop")

    @property
    def node(self):
        return self.rig.processes["worldbrain_node"]

    def restart_node(self):
        self.rig.start("worldbrain_node", self._parameters)
        self.probe.status_when(lambda status: not status["unknown"], "a pose and a battery")

    def submit(self, *stops, **arguments):
        return self.probe.call("submit_job", stops=stops, **arguments)["id"]

    def control(self, job, action):
        return self.probe.call("control_job", id=job, action=action)

    def job(self, job):
        return self.probe.call("jobs", id=job)["job"]

    def when(self, job, state):
        """The job, once it is in that state."""
        return until(lambda: (now := self.job(job))["state"] == state and now, f"a {state} job")

    def release(self):
        def released():
            return self.probe.service(Trigger, "worldbrain/release", Trigger.Request()).success

        self.estop.publish(Bool(data=False))
        until(released, "the e-stop's release")

    def reset(self):
        """With an empty queue and idle servers, wherever an earlier test left the robot."""
        if self.node.poll() is not None:
            self.restart_node()
        for row in self.probe.call("jobs")["queue"]:
            self.control(row["id"], "cancel")
        if self.probe.call("status")["estop"]:
            self.release()
        self.probe.between_callbacks(self.lift.slots.end_all)
        self.lid.requests.clear()
        self.lift.requests.clear()
        return self


class Goal:
    """One goal of ~/submit_job."""

    def __init__(self, site, *stops, **fields):
        self._probe, self.feedback = site.probe, []
        until(site.client.server_is_ready, "the action server")
        goal = SubmitJob.Goal(stops=[JobStop(**stop) for stop in stops], **fields)
        self._handle = self._await(
            site.client.send_goal_async, goal, lambda sent: self.feedback.append(sent.feedback.job)
        )
        self._result = self._probe.between_callbacks(self._handle.get_result_async)

    def when(self, state):
        return until(lambda: next((j for j in self.feedback if j.state == state), None), state)

    def cancel(self):
        self._await(self._handle.cancel_goal_async)

    def result(self):
        """The goal's status, and the job."""
        response = self._probe.result(self._result, "the result")
        return response.status, response.result.job

    def _await(self, function, *arguments):
        return self._probe.result(self._probe.between_callbacks(function, *arguments), "a reply")

"""A simulated robot under a master, in one process. Each state is checked against the schema."""

import json
from contextlib import ExitStack

import pytest
from mission_rig import YARD, Rig

from testbed.fleet import messages
from testbed.fleet.messages import MANUFACTURER, SERIAL_NUMBER

ACTIONS = """
beep: {service: beep, type: std_srvs/srv/Trigger, duration_s: 2}
lift: {service: lift, type: std_srvs/srv/SetBool, duration_s: 3, blocking: true,
       arguments: {up: {field: data, type: boolean}}}
scan: {service: scan, type: std_srvs/srv/Trigger, duration_s: 1, places: [B], on_failure: continue}
flash: {service: flash, type: std_srvs/srv/Trigger, duration_s: 20}
"""


class Master:
    """Mixed into a rig. It calls what the bridge calls, and its bridge is always there."""

    bridged = True

    def __init__(self, *arguments, **options):
        self.speeds, self.sent, self.performed = [], [], []
        super().__init__(*arguments, **options)
        perform = self.performer.perform

        def noting(token, action, values):
            self.performed.append((action.name, dict(values), self.at))
            perform(token, action, values)

        self.performer.perform = noting
        self.brain.runtime.fleet.hear_bridge()

    def drive(self, token, legs):
        self.sent += [leg.place for leg in legs]
        super().drive(token, legs)

    def step(self, seconds=0.1):
        if self.bridged:
            self.brain.runtime.fleet.hear_bridge()
        super().step(seconds)
        self.speeds.append((self.at, self.robot.velocity.linear))

    def hand(self, topic, message, **more):
        text = message if isinstance(message, str) else json.dumps(message)
        robot = {"manufacturer": MANUFACTURER, "serial_number": SERIAL_NUMBER}
        self.call("fleet_message", topic=topic, text=text, **robot, **more)
        return self.state

    def order(self, route, *arguments, **options):
        return self.hand("order", messages.order(route, *arguments, **options))

    def instant(self, kind, name=""):
        """Returns the action's id."""
        action = messages.action(kind, name=name)
        self.hand("instantActions", messages.instant(action))
        return action["actionId"]

    @property
    def state(self):
        body = self.call("fleet_state")["state"]
        messages.validate("state", messages.header() | body)
        return body

    @property
    def errors(self):
        return {each["errorType"]: each["errorDescription"] for each in self.state["errors"]}

    @property
    def actions(self):
        return {each["actionId"]: each["actionStatus"] for each in self.state["actionStates"]}

    @property
    def outcome(self):
        return self.status["fleet"]["order"]["state"]

    def until(self, done, seconds=200):
        for _ in range(round(seconds * 10)):
            if done():
                return
            self.step()
        raise AssertionError(f"It never came to that: {self.state}")

    def to_the_end(self):
        """Run until the order has ended. Returns the last node and how it ended."""
        self.until(lambda: not self.brain.runtime.fleet.state.busy)
        return self.state["lastNodeId"], self.outcome

    def refuses(self, message, kind="orderError"):
        """Returns the reason, having seen that nothing moves and that the order is as it was."""
        before = self.state
        after = self.hand("order", message)
        error = after["errors"][[e not in before["errors"] for e in after["errors"]].index(True)]
        assert (error["errorType"], error["errorLevel"]) == (kind, "WARNING")
        assert after | {"errors": []} == before | {"errors": []}
        assert self.stays_put(3)
        return error["errorDescription"]


class FleetRig(Master, Rig):
    pass


@pytest.fixture
def robot(tmp_path):
    """Makes rigs that know the four actions, and closes them."""
    (file := tmp_path / "actions.yaml").write_text(ACTIONS)
    with ExitStack() as stack:

        def make(world=YARD, settings=None, kind=FleetRig, **options):
            made = kind(world, {"actions_file": str(file), **(settings or {})}, **options)
            stack.callback(made.close)
            return made

        yield make

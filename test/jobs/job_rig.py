"""The missions' simulated robot, with a charger, scripted actions, a calendar and restarts."""

import json
from contextlib import ExitStack
from datetime import datetime
from zoneinfo import ZoneInfo

import pytest
from mission_rig import AGENT, YARD, Rig

from worldbrain_ros import Brain
from worldbrain_ros.core.jobs.actions import Performed
from worldbrain_ros.formats.spec import parse_spec, world_from_spec
from worldbrain_ros.runtime.caller import OPERATOR

BERLIN = ZoneInfo("Europe/Berlin")
TRIGGER = {"type": "std_srvs/srv/Trigger", "timeout_s": 10, "duration_s": 2}
ACTIONS = {
    "beep": {"service": "beep", **TRIGGER},
    "chirp": {"service": "chirp", **TRIGGER, "on_failure": "continue"},
    "load": {"service": "load", **TRIGGER, "on_failure": "fail", "places": ["B"]},
    "lamp": {
        "topic": "lamp",
        "type": "std_msgs/msg/Float32",
        "arguments": {"level": {"field": "data", "min": 0, "max": 1}},
    },
}


def berlin(text):
    return datetime.fromisoformat(text).replace(tzinfo=BERLIN).timestamp()


class ScriptedActions:
    """A stand-in for the robot's servers. `outcome` None never answers."""

    def __init__(self, robot):
        self._robot, self._due = robot, None
        self.outcome, self.sent, self.cancels, self.token = "succeeded", [], 0, ""

    def perform(self, token, action, arguments):
        self.sent.append((action.name, dict(arguments), self._robot.at))
        self.token, self._due = token, self._robot.time + action.duration_s

    def cancel(self):
        self.cancels, self._due = self.cancels + 1, None  # It never says that it has ended.

    def update(self):
        if self._due is None or self.outcome is None or self._robot.time < self._due:
            return None
        self._due = None
        return Performed(self.token, self.outcome, "So it says.", '{"n": 1}')


class JobRobot(Rig):
    """It gains `rate` percent a second on a dock, and keeps its lowest charge."""

    def __init__(self, folder, world=YARD, settings=None, *, rate=0.5, at_time=None, **options):
        (file := folder / "actions.json").write_text(json.dumps(ACTIONS))
        self.settings = {
            "actions_file": str(file),
            "timezone": "Europe/Berlin",
            "mission.speed": 1.0,
            "battery.percent_per_metre": options.get("drain", 0.05),
            "battery.charge_percent_per_minute": 60 * rate or 1,
            **(settings or {}),
        }
        self.file, self.folder = world_from_spec(parse_spec(world)), folder / "state"
        self.agent_here, self.lowest = True, 100.0
        epoch = berlin(at_time or "2027-01-11 09:00")
        super().__init__(self.file, self.settings, state=self.folder, epoch=epoch, **options)
        self.performer = ScriptedActions(self)
        self.cell(charge_percent_per_second=rate)

    def cell(self, **changes):
        self.robot.cell.settings = self.robot.cell.settings.model_copy(update=changes)

    def sense(self):
        super().sense()
        self.lowest = min(self.lowest, self.robot.cell.percent)
        if self.agent_here:
            self.runner.agents.see(AGENT.id)

    def restart(self, kill=True, off_s=0.0):
        self.brain.runtime.storage.db.close() if kill else self.brain.close()
        self.halt(None)
        self.performer.cancel()
        self.epoch += off_s
        self.brain = Brain(self.file, self.folder, self.settings, carrier=self)
        self.sensors, self.runner = self.brain.runtime.sensors, self.brain.runtime.runner
        self.sense_dock()
        self.sense()

    def submit(self, *stops, by=OPERATOR, **arguments):
        """Returns the job's id."""
        job = self.call("submit_job", by, stops=list(stops), **arguments)
        assert job["state"] != "refused", job["reason"]
        return job["id"]

    def job(self, job_id=""):
        return self.call("jobs", id=job_id)["job"]

    @property
    def queue(self):
        return self.call("jobs")["queue"]

    def control(self, job_id, action, by=OPERATOR):
        return self.call("control_job", by, id=job_id, action=action)

    def press(self):
        self.brain.runtime.job_orders.press()

    def until(self, condition, seconds=3600, step=0.1):
        deadline = self.time + seconds
        while not condition():
            assert self.time < deadline, self.job()
            self.step(0.1 if self.runner.state.running else step)

    def until_phase(self, job_id, phase):
        self.until(lambda: self.live(job_id).active and self.live(job_id).phase == phase)

    def live(self, job_id):
        return self.brain.runtime.jobs.find(job_id)

    def settle(self, job_id, seconds=3600, step=0.5):
        """The job, once it has ended or needs someone."""
        self.until(
            lambda: not self.live(job_id).live or self.live(job_id).needs_someone, seconds, step
        )
        return self.job(job_id)

    def arrivals(self):
        """The stops reached, of all jobs, in order."""
        summaries = (record.summary for record in self.records("job"))
        return [s.removeprefix("At stop ")[:-1] for s in summaries if s.startswith("At stop ")]


@pytest.fixture
def robot(tmp_path):
    """Makes robots. Whatever a test does to them, their journals must replay."""
    with ExitStack() as stack:
        made = []

        def make(*arguments, kind=JobRobot, **options):
            (folder := tmp_path / str(len(made))).mkdir()
            made.append(kind(folder, *arguments, **options))
            stack.callback(made[-1].close)
            return made[-1]

        yield make
        for each in made:
            assert each.replayed() <= {("identical", "")}


def outcome(job):
    assert job["reason"]
    return job["state"], job["code"]


def states(job):
    return [(stop["id"], stop["state"]) for stop in job["stops"]]


DONE = ("succeeded", "done")

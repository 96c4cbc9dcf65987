"""The node against a stand-in for Open-RMF. The test moves the robot by hand."""

import json
import signal
import socket
from concurrent.futures import ThreadPoolExecutor

import pytest
from building_worlds import doctor, in_phase, write_world
from puppet import PATIENT, Puppet
from rclpy.qos import DurabilityPolicy, QoSProfile
from std_msgs.msg import String

from testbed.probe import until
from testbed.processes import crash
from testbed.stand_ins.rig import StandInRig

LATCHED = QoSProfile(depth=100, durability=DurabilityPolicy.TRANSIENT_LOCAL)
FUTURE = 2_000_000_000  # seconds


class Site:
    def __init__(self, rig):
        self.rig, self.probe, self.robot = rig, rig.probe, Puppet(rig.probe)
        self.id = f"worldbrain/{socket.gethostname()}/{rig.namespace}"
        self.node = None
        self._world = write_world(rig.folder, side={"by": "rmf_direct"})
        self._truths = rig.probe.record(String, "stand_in/truth")
        self._setter = rig.probe.node.create_publisher(String, "stand_in/set", LATCHED)
        self._sets = 0
        rig.stand_in("building")

    @property
    def truth(self):
        return json.loads(until(lambda: self._truths, "the stand-in")[-1].data)

    def set(self, **truth):
        self._sets += 1
        self._setter.publish(String(data=json.dumps(truth | {"sets": self._sets})))
        self.wait("sets", self._sets)

    def wait(self, key, value):
        until(lambda: self.truth[key] == value, f"{key} to be {value}")

    def start(self):
        ways = {"building.doors": "rmf", "building.lifts": "rmf"}
        own = {"world": self._world, "rmf.namespace": f"/{self.rig.namespace}"}
        self.node = self.rig.start("worldbrain_node", PATIENT | ways | own)
        self.robot.ready()

    def put(self, x, y=0):
        self.robot.at = x, y
        return self.robot.ready()

    def approach(self, goal="HALL", at=(1, 0)):
        self.put(*at)
        self.robot.set_off(goal)

    def enter_doorway(self):
        self.approach()
        until(lambda: self.id in self.truth["sessions"], "a session")
        in_phase(self.probe, "driving")
        self.put(2)

    def holds_nothing(self):
        self.probe.status_when(lambda status: not status["holding"], "all to be given back")


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    with StandInRig(tmp_path_factory.mktemp("rmf"), "rmf_door_msgs", "rmf_lift_msgs") as rig:
        yield Site(rig)
    assert "Traceback" not in rig.logs()


@pytest.fixture
def site(shared):
    if shared.node is None or shared.node.poll() is not None:
        shared.start()
    shared.probe.call("stop")
    yield shared
    print(shared.rig.logs())


def test_a_state_with_a_frozen_stamp_opens_no_door(site):
    site.set(frozen=True)
    site.approach()
    until(lambda: site.id in site.truth["sessions"], "a session")
    site.set()  # By now the door has been reported open.
    site.set()
    assert site.probe.call("status")["mission"]["phase"] == "awaiting_door"
    site.set(frozen=False)
    in_phase(site.probe, "driving")
    site.put(4)
    site.robot.ending("succeeded", "arrived")
    site.wait("sessions", {})


def test_a_session_stamped_by_a_clock_that_has_gone_back_is_still_ended(site):
    site.set(sessions={site.id: FUTURE, "other/robot": 1})
    site.enter_doorway()
    site.put(4)
    site.wait("sessions", {"other/robot": 1})
    site.holds_nothing()
    site.set(sessions={})


def test_a_door_with_no_supervisor_is_asked_directly(site):
    site.approach("STORE", at=(0, -1))
    site.wait("side", 2)
    in_phase(site.probe, "driving")
    site.put(0, -4)
    site.wait("side", 0)
    assert site.truth["sessions"] == {}


def test_a_lift_is_waited_for_and_ridden_and_no_request_stays_latched(site):
    site.set(lift="other/robot\x1b[2J")
    examination = ThreadPoolExecutor().submit(doctor, site.rig)
    site.approach("UP", at=(5, 0))
    until(lambda: site.truth["dropped"], "a request to be dropped")
    assert site.probe.call("status")["mission"]["phase"] == "awaiting_lift"
    site.set(lift="")
    site.wait("lift", site.id)
    in_phase(site.probe, "driving")
    site.put(7)
    site.probe.status_when(
        lambda s: s["floor"] == "L2" and s["mission"]["phase"] == "driving", "L2"
    )
    assert (site.truth["lift"], site.truth["floor"]) == (site.id, "L2")
    site.put(4)
    site.robot.ending("succeeded", "arrived")
    site.wait("lift", "")
    site.probe.call("set_floor", floor="L1")
    until(lambda: not site.probe.node.count_publishers("adapter_lift_requests"), "no latch")
    building = examination.result()["building"]
    assert building["status"] == "failed" and "undoes requests" in building["message"]  # `side`


def test_a_door_that_the_robot_is_clear_of_is_given_back_after_a_crash(site):
    site.set(stuck=True)
    site.approach()
    until(lambda: site.truth["sessions"], "a session")
    crash(site.node)
    site.start()
    site.wait("sessions", {})
    site.set(stuck=False)


def test_a_door_that_the_robot_is_in_is_kept_over_a_crash_and_an_exit(site):
    site.enter_doorway()
    crash(site.node)
    stamp = site.truth["sessions"][site.id]
    site.start()
    until(lambda: site.truth["sessions"][site.id] > stamp, "the door to be asked for again")
    site.probe.status_when(lambda s: "in_doorway" in str(s["alarms"]), "the alarm")
    site.node.send_signal(signal.SIGTERM)
    assert site.node.wait(10) == 0
    site.set()
    assert site.id in site.truth["sessions"] and "exits holding door front" in site.rig.logs()

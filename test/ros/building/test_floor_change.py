"""The change of floor against stand-ins for Nav2's map servers. The test plays the localiser."""

from pathlib import Path

import pytest
from building_worlds import write_map, write_world
from geometry_msgs.msg import PoseWithCovarianceStamped
from nav_msgs.msg import OccupancyGrid
from puppet import PATIENT, Puppet, repeat_until
from rclpy.qos import DurabilityPolicy, QoSProfile
from std_msgs.msg import String

from testbed.grids import grid_to_ros
from testbed.probe import until
from testbed.stand_ins.rig import StandInRig
from worldbrain_ros.formats.map_server import load_map
from worldbrain_ros.ros.support import qos

CLEARS = ["clear global_costmap", "clear local_costmap"]


class Site:
    """L1's mask covers STORE. L2 has none."""

    def __init__(self, rig):
        self.rig, self.probe, self.robot, folder = rig, rig.probe, Puppet(rig.probe), rig.folder
        self.maps = {
            "L1": {"map": write_map(folder, "L1"), "mask": write_map(folder, "mask", (0, -4))},
            "L2": {"map": str(folder / "L2.yaml")},
        }
        calls = QoSProfile(depth=100, durability=DurabilityPolicy.TRANSIENT_LOCAL)
        self._calls = self.probe.record(String, "stand_in/calls", calls)
        self.given = self.probe.record(PoseWithCovarianceStamped, "initialpose")
        self.amcl = self.probe.node.create_publisher(
            PoseWithCovarianceStamped, "amcl_pose", qos.LATCHED
        )
        nav2 = {"driver": "nav2", "pose.source": "odom", "occupancy.costmap": True}
        world = write_world(folder, floors=self.maps)
        rig.start("worldbrain_node", PATIENT | nav2 | {"world": world, "floor": "L2"})
        rig.stand_in("map_servers")
        self.before_the_map = self.robot.ready()
        write_map(folder, "L2", (1, 1))
        self.at_start = self.settled_on("L2")

    def settled_on(self, floor):
        """The calls that it took."""
        until(lambda: self._calls and self._calls[-1].data == CLEARS[-1], "the last call")
        self.probe.status_when(lambda status: status["floor"] == floor, floor)
        calls = [call.data for call in self._calls]
        self._calls.clear()
        return calls

    def hard(self):
        return self.probe.call("status")["hard"]


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    with StandInRig(tmp_path_factory.mktemp("floors"), "nav2_msgs") as rig:
        yield Site(rig)
    assert "Traceback" not in rig.logs()


@pytest.fixture
def site(shared):
    yield shared
    print(shared.rig.logs())


def test_the_floor_is_unknown_at_start_up_until_its_map_is_loaded(site):
    assert site.before_the_map["floor"] is None
    assert site.at_start[-4:] == ["map L2.yaml", "mask no_mask.yaml", *CLEARS] and not site.given


def test_only_a_new_pose_near_the_one_given_confirms_it(site):
    site.probe.call("set_floor", floor="L1", place="DOCK")
    given = until(lambda: site.given, "the initial pose")[0]
    assert given.header.frame_id == "map" and given.pose.covariance[0] > 0
    old, far = PoseWithCovarianceStamped(), PoseWithCovarianceStamped(header=given.header)
    old.header.stamp.sec, far.pose.pose.position.x = 1, 3.0
    until(site.amcl.get_subscription_count, "the node to listen")
    site.amcl.publish(far)
    site.probe.call("status")
    site.amcl.publish(old)
    mission = site.probe.call("execute", goal="HALL")
    until(lambda: len(site.given) > 1, "the pose to be given again")
    status = site.probe.call("status")
    assert (status["floor"], status["mission"]["phase"]) == (None, "planning"), mission
    site.probe.call("stop")

    site.amcl.publish(site.given[-1])
    assert site.settled_on("L1") == ["map L1.yaml", "mask mask.yaml", *CLEARS]
    assert site.hard() == ["STORE"]


def test_a_map_that_replaces_the_floors_is_replaced_again(site):
    restarted = site.probe.publisher(OccupancyGrid, "map", qos.LATCHED)
    floor = site.probe.call("status")["floor"]
    restarted.publish(grid_to_ros(load_map(write_map(site.rig.folder, "other", (2, 2)))))
    until(lambda: "another map" in site.rig.logs(), "the warning")
    assert site.settled_on(floor)[0] == f"map {floor}.yaml"
    site.probe.node.destroy_publisher(restarted)


def test_a_failure_names_the_service_and_the_file_and_the_old_costmap_stays_behind(site):
    costmap = site.probe.publisher(OccupancyGrid, "occupancy")
    walled = grid_to_ros(load_map(write_map(site.rig.folder, "walled", (4, 0))))
    repeat_until(site.probe, costmap, walled, lambda status: {"HALL", "UP"} & set(status["hard"]))
    file = Path(site.maps["L2"]["map"])
    hidden = file.rename(file.with_suffix(".hidden"))
    site.probe.call("set_floor", floor="L2")
    costmap.publish(walled)  # It lags.
    status = site.probe.status_when(lambda s: "floor_change" in str(s["alarms"]), "the alarm")
    assert f"map_server/load_map could not load {file}" in str(status["alarms"])
    assert status["floor"] is None
    site.probe.node.destroy_publisher(costmap)

    hidden.rename(file)
    site.settled_on("L2")
    assert site.hard() == [] and "floor_change" not in str(site.probe.call("status")["alarms"])

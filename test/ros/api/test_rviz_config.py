"""The displays of config/worldbrain.rviz, against a running node's publishers."""

import ast

import pytest
import yaml
from rclpy.qos import (
    DurabilityPolicy,
    QoSCompatibility,
    QoSProfile,
    ReliabilityPolicy,
    qos_check_compatible,
)

from testbed.data import ROOT
from testbed.probe import until
from testbed.stand_ins.rig import StandInRig

CONFIG = yaml.safe_load((ROOT / "config/worldbrain.rviz").read_text())["Visualization Manager"]
DISPLAYS = [display for display in CONFIG["Displays"] if "Topic" in display]
TYPES = {
    "rviz_default_plugins/MarkerArray": "visualization_msgs/msg/MarkerArray",
    "rviz_default_plugins/Path": "nav_msgs/msg/Path",
    "rviz_default_plugins/Pose": "geometry_msgs/msg/PoseStamped",
}


def requested(topic):
    reliability, durability = (
        topic[f"{policy} Policy"].upper().replace(" ", "_")
        for policy in ("Reliability", "Durability")
    )
    return QoSProfile(
        depth=topic["Depth"],
        reliability=ReliabilityPolicy[reliability],
        durability=DurabilityPolicy[durability],
    )


@pytest.mark.parametrize("driver", ["waypoints", "nav2"])
def test_the_enabled_displays_are_what_the_node_publishes(tmp_path, driver):
    with StandInRig(tmp_path, "nav2_msgs") as rig:
        rig.start("worldbrain_node", {"driver": driver})
        node, enabled = rig.probe.node, [display for display in DISPLAYS if display["Enabled"]]
        assert rig.probe.call("status") and enabled
        for display in enabled:
            topic, wanted = display["Topic"]["Value"], requested(display["Topic"])
            (offer,) = until(lambda t=topic: node.get_publishers_info_by_topic(t), topic)
            assert offer.topic_type == TYPES[display["Class"]]
            assert qos_check_compatible(offer.qos_profile, wanted)[0] != QoSCompatibility.ERROR
            assert wanted.durability == offer.qos_profile.durability, "a late RViz stays empty"
        drawable = {
            topic
            for topic, (kind,) in node.get_topic_names_and_types()
            if kind in TYPES.values() and topic.startswith(f"/{rig.namespace}/")
        }
        assert drawable == {node.resolve_topic_name(d["Topic"]["Value"]) for d in enabled}


def remappings(file, name):
    """From the source, since loading a launch file needs launch_ros."""
    body = ast.parse((ROOT / "launch" / file).read_text()).body
    tables = {each.targets[0].id: each.value for each in body if isinstance(each, ast.Assign)}
    return ast.literal_eval(tables[name])


def test_the_launch_files_remap_no_display_away():
    nav2, turtle = remappings("nav2.launch.py", "NAV2"), remappings("turtlesim.launch.py", "TURTLE")
    topics = {display["Name"]: display["Topic"]["Value"] for display in DISPLAYS}
    assert not {*nav2, *turtle}.intersection(topics.values())
    assert topics["Nav2 costmap"] == nav2["occupancy"]

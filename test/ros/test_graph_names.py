"""Programs keep working: each released topic, service and parameter is on the ROS graph."""

import importlib.util
from contextlib import suppress

import pytest
from rcl_interfaces.srv import ListParameters

from testbed import reference
from testbed.data import ROOT
from testbed.probe import until
from testbed.stand_ins.rig import StandInRig

RELEASED = ROOT / "test" / "released"
NODE_NAMES = {"worldbrain_node": "worldbrain"}  # the others are named after their executables


def pose_source(source, *packages, **options):
    executables = ("worldbrain_node", "waypoint_follower", "sim_battery")
    nodes = {executable: {"pose.source": source} for executable in executables}
    return pytest.param(f"graphs/pose_{source}.txt", nodes, packages, id=source, **options)


# The file of pins, each executable with its parameters, and the optional packages they need.
SETUPS = [
    pytest.param(
        "graph.txt",
        {"worldbrain_node": {}, "waypoint_follower": {}, "sim_carrier": {}},
        (),
        id="simulator",
    ),
    pytest.param(
        "graphs/nav2.txt",
        {"worldbrain_node": {"driver": "nav2"}, "nav2_watchdog": {}},
        ("nav2_msgs", "map_msgs"),
        id="nav2",
    ),
    pytest.param("graphs/sim_battery.txt", {"sim_battery": {}}, (), id="sim_battery"),
    pytest.param("graphs/snapshot.txt", {"snapshot": {}}, (), id="snapshot"),
    pose_source("odom"),
    pose_source("pose"),
    pose_source("amcl"),
    pose_source("turtlesim", "turtlesim_msgs"),
    pose_source(
        "tf",
        marks=pytest.mark.skipif(
            importlib.util.find_spec("tf2_ros") is None, reason="tf2_ros is not installed"
        ),
    ),
]


def graph(rig, names):
    node, namespace = rig.probe.node, f"/{rig.namespace}"
    roles = {
        "publishes": node.get_publisher_names_and_types_by_node,
        "subscribes": node.get_subscriber_names_and_types_by_node,
        "serves": node.get_service_names_and_types_by_node,
        "calls": node.get_client_names_and_types_by_node,
    }
    present = node.get_node_names_and_namespaces()
    return {
        f"{name} {role} {topic.removeprefix(namespace + '/')} {kind}"
        for name in names
        if (name, namespace) in present
        for role, listed in roles.items()
        for topic, kinds in listed(name, namespace)
        for kind in kinds
    }


def declared_parameters(rig, name):
    client = rig.probe.node.create_client(ListParameters, f"{name}/list_parameters")

    def ask():  # DDS drops a reply that is sent before the way back is matched.
        with suppress(TimeoutError):
            return rig.probe.result(client.call_async(ListParameters.Request()), "an answer", 1)

    return set(until(ask, f"the parameters of {name}").result.names)


@pytest.mark.parametrize(("pins", "nodes", "packages"), SETUPS)
def test_nothing_released_has_left_the_graph(tmp_path, pins, nodes, packages):
    pinned = set((RELEASED / pins).read_text().splitlines())
    names = {NODE_NAMES.get(executable, executable): executable for executable in nodes}
    assert {line.split()[0] for line in pinned} == set(names)
    facts = [line.split() for line in reference.pinned()]
    with StandInRig(tmp_path, *packages) as rig:
        for executable, parameters in nodes.items():
            rig.start(executable, parameters)
        with suppress(TimeoutError):
            until(lambda: graph(rig, names) >= pinned, "discovery")
        assert sorted(pinned - graph(rig, names)) == [], rig.logs()
        for name, executable in names.items():
            released = {fact[2] for fact in facts if fact[:2] == ["parameter", executable]}
            assert released and sorted(released - declared_parameters(rig, name)) == []

"""sim_carrier's doors and lifts, and a node that has nothing to work them with."""

import json
from dataclasses import replace
from functools import partial
from importlib.util import find_spec

import pytest
from building_worlds import logged, write_world
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from puppet import PATIENT, Puppet, shared_rig
from std_msgs.msg import String
from std_srvs.srv import Trigger
from visualization_msgs.msg import MarkerArray

from testbed.probe import until
from worldbrain_ros.cli.main import main
from worldbrain_ros.ros.building.report import BuildingReport
from worldbrain_ros.ros.doctor.building import check_building, check_floors
from worldbrain_ros.ros.support import qos


@pytest.fixture(scope="module")
def bare(tmp_path_factory):
    """A node with no simulator. It starts while the first test runs."""
    with shared_rig(tmp_path_factory) as rig:
        actions = rig.folder / "actions.yaml"
        service = "{0}: {{service: {0}, type: std_srvs/srv/Trigger}}\n"
        actions.write_text(service.format("unlock") + service.format("lock"))
        world = write_world(
            rig.folder, front={"by": "rmf"}, side={"open": "unlock", "close": "lock"}
        )
        rig.start("worldbrain_node", PATIENT | {"world": world, "actions_file": actions})
        rig.robot = Puppet(rig.probe)
        rig.robot.at = 0, -1
        yield rig


@pytest.mark.usefixtures("bare")
def test_a_trip_across_two_floors_with_only_a_world(rig):
    world = write_world(rig.folder)
    peers = rig.probe.record(String, "/sim_robots")
    markers = rig.probe.record(MarkerArray, "worldbrain/markers", qos.LATCHED)

    def floor_of_the_simulator():
        own = [p for p in (json.loads(m.data) for m in peers[-20:]) if rig.namespace in p["name"]]
        return own and own[-1]["floor"]

    def drawn():
        return {marker.ns for marker in markers[-1].markers} & {"doors", "cabins"}

    sim = {"building_speed": 20.0, "faults": ["side=offline"]}
    fast = {"max_speed": 4.0, "max_acceleration": 15.0, "max_turn_rate": 8.0}
    rig.start_robot(PATIENT | {"world": world}, fast | {"max_turn_acceleration": 40.0}, sim)
    assert rig.probe.call("execute", goal="CAB2")["state"] == "running"
    assert until(lambda: markers, "markers") and drawn() == {"doors", "cabins"}
    rig.probe.status_when(lambda status: "door front" in status["holding"], "the door")
    status = rig.probe.status_when(lambda s: s["mission"]["state"] != "running", "the end")
    assert (status["mission"]["state"], status["floor"]) == ("succeeded", "L2"), status
    until(lambda: floor_of_the_simulator() == "L2" and drawn() == {"cabins"}, "the new floor")
    assert "offline" in str(rig.probe.call("reason", start="DOCK", goal="STORE"))

    faults = rig.probe.publisher(String, "sim_carrier/set_fault")
    faults.publish(String(data="nothing\x1b=fire"))
    faults.publish(String(data="main=fire"))
    until(lambda: "fire" in str(rig.probe.call("reason", start="HALL", goal="UP")), "the fire")
    assert "The lifts and doors are: main, front, side" in rig.logs()

    rig.processes["sim_carrier"].terminate()
    rig.processes["sim_carrier"].wait(10)
    peers.clear()
    rig.start("sim_carrier", {"world": world})
    until(lambda: floor_of_the_simulator() == "L2", "the new simulator to join the node")


@pytest.mark.skipif(bool(find_spec("rmf_door_msgs")), reason="rmf_door_msgs is installed")
def test_without_open_rmf_its_doors_are_shut_and_the_node_says_so(bare):
    rig, arrays = bare, bare.probe.record(DiagnosticArray, "/diagnostics")
    rig.robot.ready()
    refused = rig.probe.call("execute", goal="HALL")
    assert refused["state"] == "refused" and "front" in refused["reason"]
    logged(rig, "apt install ros-$ROS_DISTRO-rmf-door-msgs")
    logged(rig, "Nothing is set up to work these lifts")
    own = f"/{rig.namespace}/worldbrain: building"
    status = until(lambda: [s for a in list(arrays) for s in a.status if s.name == own], own)[-1]
    assert status.level == DiagnosticStatus.WARN
    assert "rmf-door-msgs" in status.message and "building.lifts" in status.message


def test_a_door_is_opened_by_its_action_and_closed_as_the_node_exits(bare):
    calls = []

    def serve(name, request, response):
        calls.append(name)
        return Trigger.Response(success=True)

    for name in ("unlock", "lock"):
        bare.probe.node.create_service(Trigger, name, partial(serve, name))
    bare.robot.ready()
    bare.robot.set_off("STORE")
    bare.probe.status_when(lambda s: s["holding"] and s["mission"]["phase"] == "driving", "a pass")
    assert calls == ["unlock"]
    bare.processes["worldbrain_node"].terminate()
    assert bare.processes["worldbrain_node"].wait(10) == 0 and calls == ["unlock", "lock"]


def test_the_doctor_warns_of_what_nothing_works_and_fails_what_is_set_up_wrongly():
    """None of these needs the graph."""
    unworked = BuildingReport(unworked="Nothing is set up.")
    assert check_building(None, unworked)[:2] == ("warning", "Nothing is set up.")
    assert check_building(None, replace(unworked, out_of_service="x"))[:2] == ("warning", "x")
    for key in ("missing_packages", "silent", "unserved_floors"):
        assert check_building(None, replace(unworked, **{key: key}))[:2] == ("failed", key)
    assert check_floors(None, BuildingReport(missing_files="L2.yaml"))[:2] == ("failed", "L2.yaml")


def test_the_option_fault_reaches_the_simulator(tmp_path, capsys):
    call = [
        "call",
        "execute",
        '{"goal": "HALL", "wait_s": 20}',
        "--world",
        str(write_world(tmp_path)),
    ]
    call += ["--state", str(tmp_path / "state")]
    assert main([*call, "--fault", "front=stuck"]) and "needs --sim" in str(capsys.readouterr())
    assert main([*call, "--sim", "--fault", "front=fire"]) and "stuck" in str(capsys.readouterr())
    main([*call, "--sim", "--sim-speed", "100", "--fault", "front=stuck", "--fault", "main=fire"])
    assert "door_shut" in capsys.readouterr().out

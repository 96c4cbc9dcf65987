"""World files as users have them. Each digest is from the first release that loaded the file."""

from pathlib import Path

from testbed.data import ROOT
from worldbrain_ros.core.geometry import Pose
from worldbrain_ros.core.world import building as b
from worldbrain_ros.formats.files import load_world


def test_a_file_with_tags_and_descriptions_opens_under_its_digest():
    world = load_world(Path(__file__).with_name("worlds") / "details.yaml")
    assert world.digest == "e49b3d7575369794ad8841fb3d398d9018377393a7bff69bf27e5af7b4f51bd2"
    assert world.tags == {3: ("kitchen", "drinks"), 2: ("deliveries",)}
    assert (world.descriptions, world.notes) == ({3: "The coffee machine is by the window."}, ())


def test_stored_edits_of_the_example_warehouse_stay_in_force():
    world = load_world(ROOT / "config" / "worlds" / "warehouse.yaml")
    assert world.digest == "ebdb8fab9bfd4482399dfd73c52357a55fff5f9cb1e4cebbd088245995818427"


def test_a_file_of_version_2_opens_with_its_building():
    world = load_world(Path(__file__).with_name("worlds") / "building.yaml")
    assert world.digest == "d37d7fb871cd48c5460053885f77b60cb9785423dab81618c28dedd9f21d7a13"
    bay, ward = ((0, 0), (4, 0)), ((1, 1), (1, 7))
    cabins = b.Cabin("ground", Pose(8, 0)), b.Cabin("first", Pose(1, 1, 1.5))
    assert world.building == b.Building(
        doors=(
            b.Door("bay", "ground", lanes=(bay,), open="open_bay", close="shut_bay"),
            b.Door("ward", "first", ((0, 4), (2, 4)), (ward,), wait_s=20, by="person"),
        ),
        lifts=(b.Lift("east", cabins, (1.2, 2), wait_s=45, ride_s=12, by="rmf"),),
        maps=(
            b.FloorMap("ground", "/maps/ground.yaml", "/maps/ground_mask.yaml"),
            b.FloorMap("first", "/maps/first.yaml"),
        ),
        speed_limits=(
            b.SpeedLimit(ward, "first", percent=40),
            b.SpeedLimit(bay, "ground", max_speed=0.3),
            b.SpeedLimit(bay[::-1], "ground", max_speed=0.3),
        ),
        operations=(
            b.RouteOperation("chime", "NODE", ((4, 0), (4, 0)), "ground", "trigger_event", "ring"),
            b.RouteOperation("lights", "ON_EXIT", ward, "first"),
        ),
    )

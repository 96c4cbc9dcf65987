"""World files as users have them. Each digest is from a release that ignored tags."""

from pathlib import Path

from testbed.data import ROOT
from worldbrain_ros.formats.files import load_world


def test_a_file_with_tags_and_descriptions_opens_under_its_digest():
    world = load_world(Path(__file__).with_name("worlds") / "details.yaml")
    assert world.digest == "e49b3d7575369794ad8841fb3d398d9018377393a7bff69bf27e5af7b4f51bd2"
    assert world.tags == {3: ("kitchen", "drinks"), 2: ("deliveries",)}
    assert (world.descriptions, world.notes) == ({3: "The coffee machine is by the window."}, ())


def test_stored_edits_of_the_example_warehouse_stay_in_force():
    world = load_world(ROOT / "config" / "worlds" / "warehouse.yaml")
    assert world.digest == "ebdb8fab9bfd4482399dfd73c52357a55fff5f9cb1e4cebbd088245995818427"

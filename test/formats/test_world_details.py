"""Tags and descriptions in files."""

import pytest
from world_samples import edited, sample, written

from worldbrain_ros.formats.files import load_world
from worldbrain_ros.formats.spec import details_to_spec

BARE = "nodes: [Chargé, Lab]\nedges: []\n"


@pytest.mark.parametrize(
    ("extra", "note"),
    [
        ("description: The second floor", "Keys that are not used: description."),
        ("tags: [draft]", "Keys that are not used: tags."),
        ("tag: {Lab: a}", "Keys that are not used: tag."),
        ("tags: {Lap: [a]}", "Tags are ignored where the name is not that of one place: Lap."),
        ("tags: {Lab: {a: b}}", "(input should be a valid string): Lab."),
        (f"description: {{Lab: {'a' * 501}}}", "at most 500 characters): Lab."),
    ],
    ids=lambda text: text[:20],
)
def test_what_cannot_be_used_is_noted_and_the_file_loads(tmp_path, extra, note):
    world = load_world(written(tmp_path, BARE + extra))
    assert (world.tags, world.descriptions, world.docks) == ({}, {}, ())
    assert len(world.notes) == 1 and world.notes[0].endswith(note)


def test_details_are_read_as_people_write_them(tmp_path):
    extra = "tags: {lab: 007, Chargé: [true, no]}\ndescription:\n  Lab: |\n    One\n    two\n"
    world = load_world(written(tmp_path, BARE + extra))
    assert (world.tags, world.descriptions) == ({1: ("007",), 0: ("true", "no")}, {1: "One two"})


@pytest.mark.parametrize(
    ("file", "key", "place", "value"),
    [
        ("nav2/office.geojson", "tags", "0", ["room"]),
        ("rmf/office.yaml", "tags", "lounge", ["parking spot"]),
        (
            "lif/charging_station.json",
            "description",
            "N_CHARGER",
            "Station to charge the battery or park the vehicle",
        ),
    ],
)
def test_real_files_have_details(shared_data, file, key, place, value):
    assert details_to_spec(load_world(shared_data / file))[key][place] == value


def test_tmap2_tags_leave_the_digest_alone(tmp_path):
    world = load_world(edited(tmp_path, "orchard.tmap2", ("meta: {", "meta: {tag: [row], ")))
    assert set(world.tags.values()) == {("row",)}
    assert world.digest == sample("orchard.tmap2").digest

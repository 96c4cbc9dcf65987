"""Lists of places, as spreadsheets, scripts, RViz and people write them."""

import csv
import io
import json
import math
import random

import pytest
from scipy.spatial.transform import Rotation
from world_samples import FOLDER, SAMPLES, refusal, written

from testbed.data import ROOT
from worldbrain_ros.core.errors import BrainError
from worldbrain_ros.formats.places.load import load_places

Q = "0.7071068"  # a quarter turn's z and w
NAMED, NUMBERED = ("pantry", "porch"), ("P1", "P2")
TURNED, FREE = {0: 0, 1: math.pi / 2}, {}
PARAMETERS = "mover:\n  ros__parameters:\n    "

# Each has a place at (1, 0.5) and one at (3, -2.25).
TABLES = [
    ("name,x,y,yaw\npantry,1,0.5,0\nporch,3,-2.25,1.5708", NAMED, TURNED),
    ("Y;Name;X;Yaw (°);;\r\n0,5;pantry;1;0;;\r\n;;;;;\r\n-2,25;porch;3;90;;\r\n", NAMED, TURNED),
    ('sep=,\nname,x,y\npantry,1,"0,5"\n"porch","3","−2,25"', NAMED, FREE),
    ("Rooms\nSaved;today\n\nRaum;x [mm];y [cm]\npantry;1000;50\nporch;3000;-225", NAMED, FREE),
    ("name\tx\ty\theading\n\tm\tm\tdeg\npantry\t1\t0,5\t0\nporch\t3\t-2,25\t90", NAMED, TURNED),
    ("# name, x, y, theta\npantry, 1 m, .5, 0\n# a remark\nporch, 3, -2.25, 90°", NAMED, TURNED),
    ("# x, y in metres\nname,posX,posY,yaw\npantry,1,.5,0\nporch,3,-2.25,90", NAMED, TURNED),
    (f"id,name,x,y,z,w\n7,pantry,1,0.5,0,1\n8,porch,3,-2.25,{Q},{Q}", NAMED, TURNED),
    (f"x,y,z,x,y,z,w\n1,0.5,0,0,0,0,1\n3,-2.25,0,0,0,{Q},{Q}", NUMBERED, TURNED),
    (f"pose.position.x,pos_y,ori_z,qw\n1,0.5,0,1\n3,-2.25,{Q},{Q}", NUMBERED, TURNED),
    ("Nr,x,y\n007,1,0.5\n101,3,-2.25", ("007", "101"), FREE),
    ("pantry;1;0,5\nporch;3;-2,25", NAMED, FREE),
    (",1,0.5,0,pantry,\n,3,-2.25,90,porch,", NAMED, TURNED),
    ("pantry,1,0.5\nporch,3,-2.25,1.5708", NAMED, {1: math.pi / 2}),
    ("pantry  1 0.5 0\nporch   3 -2.25 1.5708", NAMED, TURNED),
    ("1,0.5\n3,-2.25", NUMBERED, FREE),
    ("1.0,0.5,0.0025\n3.0,-2.25,-0.0014", NUMBERED, FREE),
    ("1.0,0.5,0,0\n3.0,-2.25,0,1.5708", NUMBERED, TURNED),
    (f"1.0,0.5,0,1\n3.0,-2.25,{Q},{Q}", NUMBERED, TURNED),
    ("1,0.5,0,0,0,0\n3,-2.25,0,0,0,1.5708", NUMBERED, TURNED),
    (f"pantry,1,0.5,0,0,0,0,1\nporch,3,-2.25,0,0,0,{Q},{Q}", NAMED, TURNED),
]
DOCUMENTS = [
    ("pantry: [1, 0.5]\nporch: '3, -2.25'", NAMED, FREE),
    ("pantry: [1, 0.5, 0]\nporch: [3, -2.25, 1.5708]", NAMED, TURNED),
    ("- [pantry, 1, 0.5]\n- [porch, 3, -2.25]", NAMED, FREE),
    ("- pantry: {x: 1, y: 0.5}\n- porch: {x: 3, y: -2.25}", NAMED, FREE),
    ("[[1, 0.5], [3, -2.25]]", NUMBERED, FREE),
    ('[{"id": 1, "x": 1, "y": 0.5}, {"id": 2, "x": 3, "y": -2.25}]', ("1", "2"), FREE),
    ("nodes: [{name: pantry, x: 1, y: 0.5}, {name: porch, x: 3, y: -2.25}]", NAMED, FREE),
    ("home: [1, 0.5]\ngoal_pose: [3, -2.25]", ("home", "goal_pose"), FREE),
    ("goal: {x: 1, y: 0.5}\nname: {x: 3, y: -2.25}", ("goal", "name"), FREE),
    (
        f"rooms:\n  pantry: {{x: 1, y: 0.5, w: 1}}\n  porch: {{x: 3, y: -2.25, z: {Q}, w: {Q}}}",
        NAMED,
        TURNED,
    ),
    (
        (
            "version: 2\nplaces:\n- {name: pantry, position: [1, 0.5, 0.3], yaw: 0}\n"
            "- {name: porch, pose: {x: 3, y: -2.25, theta: 1.5708}}"
        ),
        NAMED,
        TURNED,
    ),
    (
        (
            "pantry: {position: [1, 0.5, 0], orientation: [0, 0, 0, 1]}\n"
            "porch: {translation: {x: 3, y: -2.25}, rpy: [0, 0, 1.5708]}"
        ),
        NAMED,
        TURNED,
    ),
    (
        (
            "pantry: {pose: [1, 0.5, 0], orientation: [1, 0, 0, 0]}\n"
            f"porch: {{pose: [3, -2.25, 0], orientation: [{Q}, 0, 0, {Q}]}}"
        ),
        NAMED,
        TURNED,
    ),
    (
        PARAMETERS + "pantry: [1.0, 0.5]\n    max_speed: [1.0, 2.0]\n    porch: [3.0, -2.25]",
        NAMED,
        FREE,
    ),
    (PARAMETERS + "{pantry.x: 1, pantry.y: 0.5, porch.x: 3, porch.y: -2.25}", NAMED, FREE),
    (PARAMETERS + "{pantry_x: 1, pantry_y: 0.5, porch_x: 3, porch_y: -2.25}", NAMED, FREE),
    ("pantry: {position: [1, 0.5, 1.2]}\nporch: {location: [3, -2.25]}", NAMED, FREE),
    (PARAMETERS + "{names: [pantry, porch], x: [1, 3], y: [0.5, -2.25], rate: 5}", NAMED, FREE),
    (
        "/**:\n  ros__parameters:\n    waypoints: {pantry: [1, 0.5, 0], max: [3, -2.25, 90]}",
        ("pantry", "max"),
        TURNED,
    ),
]


def read(folder, text, name="rooms.csv", **options):
    return load_places(written(folder, text, name), "site", **options)


@pytest.mark.parametrize(
    ("file", "text", "names", "headings"),
    [
        *((file, *case) for file in ("rooms.csv", "rooms.txt") for case in TABLES),
        *(("rooms.yaml", *case) for case in DOCUMENTS),
    ],
)
def test_each_form_gives_its_places_and_is_no_world(tmp_path, file, text, names, headings):
    world = read(tmp_path, text, file)
    assert (world.places, world.xy.tolist()) == (names, [[1, 0.5], [3, -2.25]])
    assert world.headings == pytest.approx(headings, abs=1e-4) and not len(world.w)
    assert f"worldbrain world from-places {tmp_path / file} --map" in refusal(tmp_path / file)


@pytest.mark.parametrize("seed", range(25))
def test_whatever_the_csv_module_writes(tmp_path, seed):
    draw = random.Random(seed)
    names = draw.sample(["Büro 2", "a, b", 'the "lab"', "c;d", "仓库", "101", "x", "#3", "no"], 4)
    poses = [[round(draw.uniform(-3, 3), draw.randint(1, 4)) for _ in "xyz"] for _ in names]
    mark, order, header = draw.choice(".,"), draw.sample(range(4), 4), draw.random() < 0.7
    rows = [[n, *(str(v).replace(".", mark) for v in p)] for n, p in zip(names, poses, strict=True)]
    if header:
        rows = [[row[column] for column in order] for row in (["Name", "X", "Y", "Yaw"], *rows)]
    quoting, text = draw.choice([csv.QUOTE_ALL, csv.QUOTE_MINIMAL]), io.StringIO()
    writer = csv.writer(text, delimiter=draw.choice(",;\t"), quoting=quoting)
    writer.writerows([*row, "", ""] for row in (*rows[:2], [], *rows[2:]))
    world = read(tmp_path, text.getvalue().encode(draw.choice(["utf-8", "utf-8-sig", "utf-16"])))
    assert list(world.places) == names
    assert [[*world.xy[place], world.headings[place]] for place in range(4)] == poses


def test_quaternions_agree_with_scipy_in_a_message_and_in_the_panels_order(tmp_path):
    yaws = [math.pi, *(random.Random(seed).uniform(-3, 3) for seed in range(20))]
    turns = [Rotation.from_euler("z", yaw).as_quat().round(9).tolist() for yaw in yaws]
    stamped = [
        {
            "header": {"frame_id": "/site", "stamp": {"sec": 5}},
            "pose": {
                "position": {"x": 1, "y": 2},
                "orientation": dict(zip("xyzw", q, strict=True)),
            },
        }
        for q in turns
    ]
    panel = {
        f"waypoint{index}": {"pose": [1, 2, 0], "orientation": [w, x, y, z]}
        for index, (x, y, z, w) in enumerate(turns)
    }
    for document, frame in (({"poses": stamped}, "site"), ({"waypoints": panel}, "map")):
        world = read(tmp_path, json.dumps(document), "rooms.json")
        assert list(world.headings.values()) == pytest.approx(yaws) and world.frame == frame


def test_a_quaternion_that_is_upright_in_both_orders_follows_the_files_layout(tmp_path):
    panel = "waypoints: {a: {pose: [1, 2, 0], orientation: [0, 0, 0, 1]}}"
    assert read(tmp_path, panel, "a.yaml").headings == {0: math.pi}
    assert read(tmp_path, panel.replace("pose", "position"), "a.yaml").headings == {0: 0}
    assert read(tmp_path, panel.replace("1]", "0]"), "a.yaml").headings == {}


def test_the_unit_of_angles_can_be_named_and_a_guess_is_noted(tmp_path):
    table = "name,x,y,yaw\na,0,0,{}\nb,1,1,"
    assert read(tmp_path, table.format(3), yaw_unit="degrees").headings == {0: math.radians(3)}
    assert read(tmp_path, table.format(7), yaw_unit="radians").headings == {0: 7 - math.tau}
    world = read(tmp_path, table.format(270))
    assert world.headings == {0: -math.pi / 2} and "read as degrees" in world.notes[0]


def test_docks_and_details(tmp_path):
    header = "name;id;x;y;dock;tags;description;colour\n"
    world = read(tmp_path, header + "a;7;0;0;FALSCH;cold, dry;By the door.;red\nb;8;1;1;x")
    assert (world.docks, world.aliases) == ((1,), {"7": 0, "8": 1})
    assert (world.tags, world.descriptions) == ({0: ("cold", "dry")}, {0: "By the door."})
    assert world.notes == ("Keys that are not used: colour.",)
    assert read(tmp_path, "name,x,y,type\na,0,0,room\nb,1,1,Charging station").docks == (1,)
    assert read(tmp_path, "a,0,0\ncharge,1,1").docks == (1,)


def test_nothing_is_left_out_in_silence(tmp_path):
    assert read(tmp_path, "name,x,y,z\na,0,0,1.57").notes == ("Heights are ignored: line 2.",)
    assert "line 3" in read(tmp_path, "name,x,y\na,0,0\n#b,1,1").notes[0]
    assert "porch" in read(tmp_path, "pantry: [1, 2]\nporch: {yaw: 1}", "a.yaml").notes[0]


@pytest.mark.parametrize(
    ("suffix", "text", "message"),
    [
        ("csv", "", "lists no places"),
        ("csv", "name,x,y\n", "lists no places"),
        ("csv", "name,east,north\na,1,2", "line 1: expected columns named x and y"),
        ("csv", "name,lat,lon\na,51.5,-0.1", "line 2: has a latitude"),
        ("csv", "name,x,y\na,1,5,2,5", "line 2: has 5 cells, and the header has 3"),
        ("csv", "name,x,y\na,1,2\nb,n/a,2", "line 3, column 'x': expected a number, found 'n/a'"),
        ("csv", "name,x,y\na,1,2\nb,nan,2", "expected a finite number"),
        ("csv", "name,x,y\na,1,2\nb,1,", "line 3: has no y"),
        ("csv", "name,x,y\na,1,2\n,1,2", "line 3: has no name"),
        ("csv", "name,x,y\na,1,2\na,3,4", "line 3: 'a' already names another place"),
        ("csv", "name,x,y\n\x1b[2J,1,2", r"control characters or broken Unicode, found '\x1b[2J'"),
        ("csv", "name,x,y,x\na,1,2,3", "'x' gives a value a second time"),
        ("csv", "name,x,y\na,1°,2", "expected a length"),
        ("csv", "name;x;y\na;1.234;2,5", "'1.234' could be thousands"),
        ("csv", "name,x,y,dock\na,1,2,maybe", "column 'dock': expected true or false"),
        ("csv", "name,x,y,frame\na,1,2,odom\nb,1,2,", "frames 'odom', 'map'"),
        ("csv", "name,x,y,yaw\na,1,2,1.57\nb,1,2,90", "--yaw-unit"),
        ("csv", "name,x,y,yaw\na,1,2,7.85", "--yaw-unit"),
        ("csv", "name,x,y,yaw\na,1,2,5\nb,1,2,90°", "'5' has no unit"),
        ("csv", "name,x,y,yaw,qz,qw\na,1,2,1,0,1", "its quaternion says 0.00"),
        ("csv", "101,1.5,2\n102,3.5,4", "the places' numbers, or x"),
        ("csv", "a,1,5,2,5", "has 4 numbers, whose meaning is not clear"),
        ("csv", "1.5,2\nn/a,3", "line 2: expected a number, found 'n/a'"),
        ("csv", "name,x,y\nBüro,1,2".encode("cp1252"), "line 2: is not UTF-8"),
        ("xlsx", b"PK\x03\x04", "Save its sheet of places as CSV"),
        ("yaml", "a: {x: 1,5, y: 2}", "a: the key '5' has no value. Is that a decimal comma?"),
        ("yaml", "a: {x: 1, y: 2, z: 0, w: 1.57}", "not a whole quaternion"),
        ("yaml", "a: {x: 1, y: 2, rotation: {x: 0, y: 0, z: 1}}", "not a whole quaternion"),
        ("yaml", "a: {x: 1, y: 2, orientation: [0, 1, 0, 0]}", "tip the robot over"),
        ("yaml", "a: [1, 2, 3]\nb: [1, 2, 0, 3]", "b: has 4 numbers, and a has 3"),
        ("yaml", "a: [1, 2]\nb: [1, two]", "found 'two'"),
        ("yaml", "- {x: 1, y: 2}\n- {name: b}", "[1]: has no x and no y"),
        ("yaml", "{x: [1, 2], y: [1]}", "differ in length"),
        ("yaml", PARAMETERS + "waypoints: [1.0, 0.5, 3.0, 0.0]", "all the places in one list"),
        ("yaml", "image: map.pgm\norigin: [1, 2, 0]", "goes after --map"),
        pytest.param("csv", "a,1,2" + ",0" * 100, "limit of 100 columns", id="columns"),
        pytest.param("csv", "x,y\n" + "1,2\n" * 2001, "limit of 2,000 places", id="places"),
        pytest.param("csv", "\n" * (2**21 + 1), "limit of 2 MiB", id="bytes"),
        pytest.param("json", "[" * 20 + "]" * 20, "limit of 12 levels", id="depth"),
    ],
)
def test_what_is_wrong_or_ambiguous_is_refused_with_its_cause(tmp_path, suffix, text, message):
    with pytest.raises(BrainError, match=f"rooms.{suffix}: ") as caught:
        read(tmp_path, text, f"rooms.{suffix}")
    assert message in caught.value.message


@pytest.mark.parametrize("name", SAMPLES)
def test_a_route_graph_is_not_taken_for_a_list(name):
    with pytest.raises(BrainError, match="is a route graph or a map"):
        load_places(FOLDER / name, "site")


def test_settings_are_not_places(tmp_path):
    settings = """
    amcl: {ros__parameters: {initial_pose: {x: 1.0, y: 2.0, yaw: 0.0}}}
    smoother: {ros__parameters: {max_velocity: [0.5, 0.0, 2.0], min_velocity: [-0.5, 0.0, -2.0]}}
    mixer: {ros__parameters: {steps: [1, 2, 3, 4], shares: [1.0, 2.0, 3.0, 4.0]}}
    shapes: {ros__parameters: {a: {points: [0.3, 0.5, 0.4, 0.0, 0.1, 0.1]}, b: {center: [1, 2]}}}
    spawner: {ros__parameters: {x: 1.0, y: 2.0, alphas: [0.2, 0.2]}}
    """
    for file in (written(tmp_path, settings), ROOT / "testbed" / "nav2" / "params.yaml"):
        assert "is a ROS parameter file. Give the route graph" in refusal(file)
        with pytest.raises(BrainError, match="lists no places"):
            load_places(file, "site")

import io
import json
import resource
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pytest
from action_bench import Bench
from PIL import Image as Picture
from rclpy.qos import qos_profile_sensor_data
from sensor_msgs.msg import CompressedImage, Image

from testbed.data import ROOT
from testbed.probe import until
from worldbrain_ros.formats.actions import load_actions
from worldbrain_ros.ros.actions import pictures
from worldbrain_ros.ros.support.qos import LATCHED

PHOTO = {"photo": load_actions(ROOT / "config" / "actions.yaml")["photo"]}
RED = (255, 0, 0)


def frame(encoding, row, width=2, **fields):
    """Two rows, each padded with three bytes."""
    data = (bytes(row) + b"\x55" * 3) * 2
    return Image(encoding=encoding, width=width, height=2, step=len(row) + 3, data=data, **fields)


def jpeg():
    Picture.new("RGB", (64, 48), RED).save(content := io.BytesIO(), "jpeg")
    return content.getvalue()


@pytest.mark.parametrize(
    ("message", "pixel"),
    [
        (frame("rgb8", [0, 0, 0, 1, 2, 3]), (1, 2, 3)),
        (frame("bgr8", [0, 0, 0, 30, 20, 10]), (10, 20, 30)),
        (frame("rgba8", [0, 0, 0, 0, 10, 20, 30, 0]), (10, 20, 30)),
        (frame("bgra8", [0, 0, 0, 0, 30, 20, 10, 0]), (10, 20, 30)),
        (frame("mono8", [0, 7]), 7),
        (frame("mono16", [0, 0, 1, 2]), 0x0201),
        (frame("16UC1", [0, 0, 1, 2], is_bigendian=1), 0x0102),
        (frame("32FC1", np.array([0, 2.5], "<f4").tobytes()), 2.5),
        (frame("yuv422", [90, 16, 240, 81]), pytest.approx(RED, abs=3)),
        (frame("yuv422_yuy2", [16, 90, 81, 240]), pytest.approx(RED, abs=3)),
    ],
    ids=lambda value: getattr(value, "encoding", ""),
)
def test_each_encoding_keeps_its_colours(message, pixel):
    picture = Picture.open(io.BytesIO(pictures.encode(message)[0]))
    assert picture.size == (2, 2) and picture.getpixel((1, 1)) == pixel


@pytest.mark.parametrize(
    ("message", "cause"),
    [
        (frame("bayer_rggb8", [0, 0]), "'bayer_rggb8' is none of rgb8"),
        (frame("rgb8", [0] * 6, width=4), "are not 4×2"),
        (Image(encoding="rgb8"), "are not 0×0"),
        (CompressedImage(format="jpeg", data=jpeg()[:-20]), "not a whole JPEG"),
    ],
)
def test_a_broken_frame_is_refused(message, cause):
    with pytest.raises(ValueError, match=cause):
        pictures.encode(message)


def test_no_picture_is_overwritten_and_none_is_left_in_part(tmp_path):
    paths = [pictures.store(bytes([n]), "png", tmp_path, 0) for n in range(5)]
    assert [path.read_bytes()[0] for path in paths] == list(range(5))
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (100, before[1]))
    try:
        with pytest.raises(OSError, match="too large"):
            pictures.store(bytes(200), "png", tmp_path, 0)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)
    assert set(tmp_path.iterdir()) == set(paths)


def photographer(rig, **parameters):
    rig.start("snapshot", {"folder": rig.folder / "pictures", **parameters}, ["image:=camera"])
    bench = rig.enter_context(Bench(rig.probe, PHOTO))
    until(next(iter(bench.node.clients)).service_is_ready, "snapshot")
    return bench


@contextmanager
def camera(rig, message, qos):
    node = rig.probe.node
    publisher = node.create_publisher(type(message), "camera", qos)
    timer = node.create_timer(0.05, lambda: publisher.publish(message))
    yield publisher
    rig.probe.between_callbacks(node.destroy_timer, timer)


def saved(report):
    assert report.outcome == "succeeded", report
    return Path(json.loads(report.result)["message"])


def test_the_example_saves_what_a_best_effort_camera_sees_now(rig):
    bench, message = photographer(rig), frame("mono8", [1, 1])
    with camera(rig, message, qos_profile_sensor_data) as publisher:
        first = saved(bench.run("photo"))
        until(lambda: publisher.get_subscription_count() == 0, "it to unsubscribe")
        message.data[0] = 2
        second = saved(bench.run("photo"))
    assert first.parent == rig.folder / "pictures"
    assert [np.asarray(Picture.open(path))[0, 0] for path in (first, second)] == [1, 2]


def test_a_compressed_frame_is_saved_as_it_came_by_default_in_the_state_folder(rig):
    bench = photographer(rig, folder="")
    with camera(rig, CompressedImage(format="rgb8; jpeg compressed bgr8", data=jpeg()), 1):
        path = saved(bench.run("photo"))
    assert (path.parent.name, path.suffix, path.read_bytes()) == ("pictures", ".jpg", jpeg())


def test_an_old_latched_frame_is_not_a_picture_of_now(rig):
    rig.probe.node.create_publisher(Image, "camera", LATCHED).publish(frame("mono8", [1, 1]))
    report = photographer(rig, timeout_s=1).run("photo")
    assert report.outcome == "failed"
    assert f"No frame came on /{rig.namespace}/camera in 1 s." in report.reason


def test_a_full_disk_is_a_failure(rig):
    bench = photographer(rig, min_free_mb=1e9)
    with camera(rig, frame("mono8", [1, 1]), 1):
        report = bench.run("photo")
    assert report.outcome == "failed" and "the disk is full" in report.reason
    assert list((rig.folder / "pictures").iterdir()) == []

"""Reading settings from a real node's parameters."""

import pytest
import rclpy
from rclpy.signals import SignalHandlerOptions

from worldbrain_ros.core.errors import BrainError
from worldbrain_ros.core.settings import Settings
from worldbrain_ros.ros.support import parameters


@pytest.fixture(scope="module")
def read():
    context = rclpy.Context()
    rclpy.init(args=[], context=context, signal_handler_options=SignalHandlerOptions.NO)

    def read(*assignments):
        words = ["--ros-args", *(word for a in assignments for word in ("-p", a))]
        node = rclpy.create_node("reader", context=context, cli_args=words)
        try:
            settings = parameters.declare(node, Settings)
            parameters.refuse_misspellings(node)
        finally:
            node.destroy_node()
        return settings

    yield read
    context.shutdown()


def test_the_defaults_are_the_settings_own(read):
    assert read() == Settings()


def test_a_whole_number_serves_for_a_float_or_a_name(read):
    settings = read("battery.low:=25", "docks:=[12, 7]", "keepout:=A", "floor:=2")
    assert settings.battery.low == 25
    assert (settings.docks, settings.keepout, settings.floor) == (("12", "7"), ("A",), "2")


@pytest.mark.parametrize(
    ("assignment", "message"),
    [
        ("battery.low:=101.0", "battery.low"),
        ("battery.low:=101", "battery.low"),
        ("battery.low:=.nan", "battery.low"),
        ("battery.low:=true", "battery.low"),
        ("battery.low:=high", "battery.low"),
        ("battery.low:=50", "battery.resume"),
        ("occupancy.blocked:=0", "occupancy.blocked"),
        ("agent_access:=all", "agent_access.*observe"),
        ("keepout:=1.10", "keepout.*quotes"),
        ("keepout:=[N]", "keepout.*quotes"),
        ("battery_low:=25", "Did you mean battery.low"),
        ("agent_acess:=observe", "Did you mean agent_access"),
    ],
)
def test_a_bad_value_is_refused_by_name(read, assignment, message):
    with pytest.raises(BrainError, match=message):
        read(assignment)

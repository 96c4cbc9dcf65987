"""Declarations against their real types, and replies as JSON."""

import json
import math

import pytest
import rclpy
from action_bench import declared
from rcl_interfaces.msg import ParameterValue
from rcl_interfaces.srv import GetParameters
from rclpy.serialization import deserialize_message, serialize_message
from sensor_msgs.msg import CameraInfo, Image
from std_msgs.msg import Float32MultiArray, String
from std_srvs.srv import Trigger
from worldbrain_interfaces.action import Execute

from worldbrain_ros.core.errors import BrainError, Code
from worldbrain_ros.ros.actions.messages import MAX_RESULT, Template, as_json
from worldbrain_ros.ros.actions.performer import RosPerformer


@pytest.fixture
def node():
    context = rclpy.Context()
    remaps = ["~/release:=let_go", "estop:=halt", "innocent:=/r1/worldbrain/call"]
    rclpy.init(args=["--ros-args", *(w for rule in remaps for w in ("-r", rule))], context=context)
    node = rclpy.create_node("worldbrain", namespace="r1", context=context)
    node.create_service(Trigger, "~/release", lambda request, response: response)
    node.create_subscription(String, "keepout_mask", print, 1)
    node.create_client(Execute.Impl.SendGoalService, "navigate/_action/send_goal")
    yield node
    node.destroy_node()
    context.shutdown()


def sent(declaration, **arguments):
    message = Template(declared(f"go: {{{declaration}}}")["go"]).fill(arguments)
    return deserialize_message(serialize_message(message), type(message))


def test_nested_messages_and_lists_arrive_with_their_fields_types():
    value = "{double_value: 3, byte_array_value: [0, 255], bool_array_value: [true, false]}"
    request = sent(
        f"service: s, type: rcl_interfaces/SetParameters, "
        f"fixed: {{parameters: [{{name: 007, value: {value}}}]}}"
    )
    (parameter,) = request.parameters
    assert parameter.name == "007"
    assert parameter.value == ParameterValue(
        double_value=3.0, byte_array_value=[b"\0", b"\xff"], bool_array_value=[True, False]
    )


def test_an_argument_and_a_fixed_field_share_a_nested_message():
    message = sent(
        "topic: t, type: geometry_msgs/PoseWithCovariance, "
        f"fixed: {{pose: {{position: {{y: 2}}}}, covariance: {list(range(36))}}}, "
        "arguments: {x: {field: pose.position.x, choices: [3, 4]}}",
        x=3,
    )
    assert (message.pose.position.x, message.pose.position.y) == (3.0, 2.0)
    assert list(message.covariance) == list(range(36))


def topic(kind, rest=""):
    return f"go: {{topic: t, type: {kind}, {rest}}}"


def data(kind, argument):
    return topic(f"std_msgs/{kind}", f"arguments: {{data: {{{argument}}}}}")


OWN = "WorldBrain's own"
FAULTS = [
    (topic("std_msgs/Strnig"), "Did you mean String?"),
    (topic("std_srvs/Trigger"), "std_srvs has no types for `topic`"),
    (topic("std_msgs/String", "fixed: {dta: x}"), "go.fixed: unknown field 'dta'. Did you mean"),
    (topic("std_msgs/String", "fixed: {data: {a: x}}"), "has no field a"),
    (topic("std_msgs/Int8", "fixed: {data: 128}"), "go.fixed.data: 128 does not fit int8"),
    (topic("std_msgs/Int8", "fixed: {data: 1.5}"), "expected a whole number"),
    (topic("std_msgs/Bool", "fixed: {data: maybe}"), "expected true or false"),
    (topic("sensor_msgs/CameraInfo", "fixed: {k: [1]}"), "does not fit double[9]"),
    (topic("rcl_interfaces/ParameterDescriptor", "fixed: {integer_range: [{}, {}]}"), "not fit"),
    (data("UInt8", "min: 0, max: 9"), "needs `type: integer`"),
    (data("UInt8", "type: integer, min: -1, max: 9"), "-1 does not fit uint8"),
    (data("Float32", "min: 0, max: 1e39"), "does not fit float"),
    (data("String", "choices: [1, 2]"), "needs `type: text`"),
    (data("Bool", "choices: [on, off]"), "needs `type: boolean`"),
    (data("Int8MultiArray", "min: 0, max: 1"), "cannot be an argument"),
    (topic("std_msgs/Bool") + "\nb: {topic: t, type: std_msgs/Int8}", "already a std_msgs/msg/B"),
    ("go: {service: ~/stop, type: std_srvs/Trigger}", OWN),
    ("go: {service: worldbrain/release, type: std_srvs/Trigger}", OWN),
    ("go: {service: let_go, type: std_srvs/Trigger}", OWN),
    ("go: {service: innocent, type: worldbrain_interfaces/Call}", OWN),
    ("go: {action: /r1/worldbrain/execute, type: worldbrain_interfaces/Execute}", OWN),
    ("go: {action: navigate, type: not_installed_msgs/Go}", OWN),
    ("go: {topic: /estop, type: std_msgs/Bool}", OWN),
    ("go: {topic: halt, type: std_msgs/Bool}", OWN),
    ("go: {topic: keepout_mask, type: std_msgs/String}", OWN),
]


def test_a_wrong_declaration_stops_the_start(node):
    for text, cause in FAULTS:
        actions = declared(text)
        with pytest.raises(BrainError) as caught:
            RosPerformer(node, actions, print)
        assert caught.value.code is Code.INVALID_ARGUMENT
        assert cause in caught.value.message, text


def test_with_no_actions_it_adds_nothing_to_the_node(node):
    def entities():
        return [*node.guards, *node.timers, *node.clients, *node.publishers, *node.subscriptions]

    before = entities()
    performer = RosPerformer(node, {}, print)
    performer.cancel()
    performer.close()
    assert entities() == before


def parsed(reply):
    text = as_json(reply)
    assert len(text) <= MAX_RESULT
    return json.loads(text, parse_constant=pytest.fail)


def test_a_small_reply_is_whole_and_valid():
    assert parsed(Float32MultiArray(data=[math.nan, math.inf, 1.5]))["data"] == [None, None, 1.5]
    assert parsed(ParameterValue(byte_array_value=[b"\xff"]))["byte_array_value"] == [255]
    assert parsed(CameraInfo())["k"] == [0.0] * 9
    assert parsed(String(data="é" * 1900)) == {"data": "é" * 1900}


def test_a_large_reply_keeps_its_small_fields():
    image = parsed(Image(encoding="rgb8", width=1000, data=bytes(3_000_000)))
    assert (image["encoding"], image["width"]) == ("rgb8", 1000)
    assert image["data"][-1] == f"... {3_000_001 - len(image['data'])} more"
    assert parsed(String(data="\x01" * 5000))["data"].endswith("\x01...")
    values = [ParameterValue(string_array_value=["x" * 500] * 500)] * 500
    assert parsed(GetParameters.Response(values=values))["values"][0]["type"] == 0

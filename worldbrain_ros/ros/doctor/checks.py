"""The checks of `worldbrain doctor`. Each gives a diagnosis, even if it could not run."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from functools import cached_property, partial

from rclpy.expand_topic_name import expand_topic_name
from rclpy.qos import QoSCompatibility, qos_check_compatible

from worldbrain_ros.core.errors import Code
from worldbrain_ros.core.world.names import listing
from worldbrain_ros.ros.api.diagnostics import ERROR, OK, TOPICS
from worldbrain_ros.ros.building.report import BuildingReport
from worldbrain_ros.ros.doctor import building, servers
from worldbrain_ros.ros.doctor.diagnosis import CheckResult, Diagnosis, absent
from worldbrain_ros.ros.doctor.graph import (
    ANNOUNCEMENT_PERIOD_S,
    DiagnosticStatusView,
    Endpoint,
    GraphInspector,
    is_tool,
)
from worldbrain_ros.ros.settings import POSE_INPUTS
from worldbrain_ros.ros.support.graph_names import full_name

_PATH, _WAYPOINT = "nav_msgs/msg/Path", "geometry_msgs/msg/PoseStamped"
_TWIST, _STAMPED = "geometry_msgs/msg/Twist", "geometry_msgs/msg/TwistStamped"
_MISSION = "worldbrain_interfaces/msg/Mission"
_INPUTS = ("pose", *TOPICS)
_OWN_NODES = ("worldbrain", "waypoint_follower", "nav2_watchdog")


def examine(inspector: GraphInspector, namespace: str) -> list[Diagnosis]:
    robot = _RobotChecks(inspector, namespace)
    findings = [_attempt("node", robot.presence)]
    checks: dict[str, Callable[[], CheckResult]] = {
        **{name: partial(robot.input, name) for name in _INPUTS},
        "frames": robot.frames,
        "driver": robot.driver,
        "cmd_vel": robot.cmd_vel,
        "docking": robot.docking,
        **robot.of_building(),
        "alarm": robot.alarm,
    }
    skipped: CheckResult = ("unchecked", "This check needs the node.", "")
    present = findings[0].status == "ok"
    return findings + [
        _attempt(name, check) if present else Diagnosis(name, *skipped)
        for name, check in checks.items()
    ]


def _attempt(name: str, check: Callable[[], CheckResult]) -> Diagnosis:
    try:
        return Diagnosis(name, *check())
    except Exception as error:
        return Diagnosis(
            name, "unchecked", f"The check raised an error: {error!r}", "Run it again."
        )


class _RobotChecks:
    def __init__(self, inspector: GraphInspector, namespace: str) -> None:
        self._graph, self._namespace = inspector, namespace
        self._node = full_name("worldbrain", namespace)
        self._statuses: dict[str, DiagnosticStatusView] = {}

    def _undiscovered(self) -> bool:
        """Whether the robot shows signs of something that discovery has yet to list."""
        graph, nodes = self._graph, self._graph.nodes()
        self._statuses = graph.diagnostics(self._node)
        if self._node not in nodes:
            return False
        own = {full_name(name, self._namespace) for name in _OWN_NODES}.intersection(nodes)
        inputs = [self._statuses[name].values for name in _INPUTS if name in self._statuses]
        return (
            not self._statuses
            or not all(graph.received_by(node, "std_msgs/msg/Bool") for node in own)  # the e-stop
            or any(_arrives(each) and not graph.publishers(each["topic"]) for each in inputs)
        )

    def presence(self) -> CheckResult:
        graph, node = self._graph, self._node
        graph.settle(self._undiscovered)
        if node not in graph.nodes():
            others = [
                n.rpartition("/")[0] or "/" for n in graph.nodes() if n.endswith("/worldbrain")
            ]
            remedy = (
                f"For another that runs here, pass --namespace with: {listing(others)}."
                if others
                else "Start it with ros2 launch. If it runs, give this shell its ROS_DOMAIN_ID, "
                "RMW_IMPLEMENTATION and discovery settings."
            )
            return absent(f"There is no node {node} in ROS domain {graph.domain}.", remedy)
        if (count := graph.nodes().count(node)) > 1:
            remedy = "Give each robot a namespace. A killed node stays listed for about 20 s."
            return "failed", f"{count} nodes are called {node}.", remedy
        if not self._statuses:
            remedy = "Look at its log, and restart it. A killed node stays listed for about 20 s."
            return absent(f"{node} is listed, but publishes no diagnostics.", remedy)
        mission = self._statuses["mission"]
        if mission.level == ERROR:
            return "failed", mission.message, "Free space in its state folder, or fix permissions."
        return "ok", f"{node} runs in domain {graph.domain}, on {mission.values['world']}.", ""

    def input(self, name: str) -> CheckResult:
        reported = self._statuses[name]
        topic, kind = reported.values["topic"], reported.values["type"]
        senders = self._graph.publishers(topic)
        if name == "estop" and reported.level == ERROR:
            remedy = (
                f"Set {topic} false, then: ros2 service call {self._node}/release std_srvs/Trigger"
            )
            return "failed", "The e-stop is latched.", remedy
        if not senders:
            return self._unpublished(name, reported)
        if all(sender.type != kind for sender in senders):
            other = ", or set pose.source to match" if name == "pose" else ""
            remedy = f"Remap the node to a topic of that type{other}."
            return "failed", f"{topic} carries {senders[0].type}, and not {kind}.", remedy
        ours = [each for each in self._graph.subscribers(topic) if each.node == self._node]
        if ours and (mismatch := _mismatch(topic, senders, ours)):
            return mismatch
        return self._arriving(name, reported, _names(senders))

    def _unpublished(self, name: str, reported: DiagnosticStatusView) -> CheckResult:
        topic, kind = reported.values["topic"], reported.values["type"]
        if reported.level != ERROR and not reported.values["age_s"]:
            return "unused", f"Nothing publishes {topic}. It is optional.", ""
        if reported.level == OK:
            return "ok", f"{topic} has no publisher, but its last message still applies.", ""
        remedy = f"Start whatever publishes {kind}."
        if others := [t for t in self._graph.topics(kind) if self._graph.publishers(t)]:
            own = POSE_INPUTS[reported.values["source"]][0] if name == "pose" else TOPICS[name][0]
            remedy = f"Launch with remap:={own}:=TOPIC. These have its type: {listing(others)}."
        if name == "pose":
            remedy += " For another kind of pose, set pose.source."
        if name == "battery":
            remedy += " For a robot without a gauge, set battery.required to false."
        return absent(f"Nothing publishes {topic}.", remedy)

    def _arriving(self, name: str, reported: DiagnosticStatusView, senders: str) -> CheckResult:
        topic, age = reported.values["topic"], reported.values["age_s"]
        if reported.values.get("code") == Code.FRAME_MISMATCH.value:
            return "ok", f"{topic} arrives from {senders}, but see frames.", ""
        if reported.level != OK:
            remedy = f"See what {senders} sends: ros2 topic echo {topic}"
            if name == "battery" and "code" not in reported.values:
                remedy = f"Charge the robot. If it is charged, check battery.scale. {remedy}"
            return "failed", f"{topic}: {reported.message}", remedy
        if name == "estop":
            return "ok", f"{topic} is connected to {senders}, and not latched.", ""
        if not age:
            remedy = f"See what {senders} sends: ros2 topic echo {topic}"
            return "unchecked", f"{topic} has a publisher, but no usable message yet.", remedy
        charge = f" {reported.message}" if name == "battery" else ""
        return "ok", f"{topic} came from {senders}, {age} s ago.{charge}", ""

    def frames(self) -> CheckResult:
        pose, frame = self._statuses["pose"], self._statuses["mission"].values["frame"]
        remedy = f"Start localisation, so that TF reaches {frame!r}, or set same_frames."
        if pose.values.get("code") == Code.FRAME_MISMATCH.value:
            return "failed", pose.message, remedy
        for name, reported in self._statuses.items():
            if name in _INPUTS and "same_frames" in reported.message:
                return "failed", f"{name}: {reported.message}", remedy
        if pose.level != OK:
            return "unchecked", "This check needs a pose.", ""
        return "ok", f"The pose is known in the world's frame, {frame!r}.", ""

    @cached_property
    def _settings(self) -> dict[str, object] | None:
        return self._graph.parameters(self._node, ["driver", "same_frames", "nav2.action"])

    @cached_property
    def _followers(self) -> dict[str, list[Endpoint]]:
        topics = self._graph.published_by(self._node, _PATH, _WAYPOINT)
        return {topic: found for topic in topics if (found := self._subscribers(topic))}

    def _subscribers(self, topic: str) -> list[Endpoint]:
        return [each for each in self._graph.subscribers(topic) if not is_tool(each.node)]

    def driver(self) -> CheckResult:
        if self._settings is None:
            return "unchecked", "The node's driver parameter could not be read.", "Run it again."
        if self._settings["driver"] == "nav2":
            return self._nav2(self._action(str(self._settings["nav2.action"])))
        if (driver := self._settings["driver"]) != "waypoints":
            return "unchecked", f"There is no check for the driver {driver}.", ""
        if not self._followers:
            remedy = (
                f"Launch with follower:=true, or have your controller follow {self._node}/path."
            )
            return absent("Nothing follows the path or the waypoints.", remedy)
        for topic, receivers in self._followers.items():
            if mismatch := _mismatch(topic, self._graph.publishers(topic), receivers):
                return mismatch
        receivers = [each for found in self._followers.values() for each in found]
        ours = {each.node for each in receivers if each.node.endswith("/waypoint_follower")}
        for follower in ours:
            if verdict := self._check_follower_pose(follower):
                return verdict
        return "ok", f"The route is followed by {_names(receivers)}.", ""

    def _check_follower_pose(self, follower: str) -> CheckResult | None:
        """waypoint_follower reads the pose itself, and does not move without it."""
        pose = self._statuses["pose"].values
        remedy = "Give it the node's remappings, pose.source and same_frames."
        if pose["source"] != "tf":
            subscribed = self._graph.received_by(follower, pose["type"])
            if pose["topic"] not in subscribed:
                return "failed", f"{follower} does not take its pose from {pose['topic']}.", remedy
        theirs = self._graph.parameters(follower, ["same_frames"])
        if theirs is None or self._settings is None:
            return "unchecked", f"{follower} does not answer.", "Look at its log, and restart it."
        if (theirs["same_frames"] or []) != (self._settings["same_frames"] or []):
            return "failed", f"{follower} and the node differ in same_frames.", remedy
        return None

    def _action(self, parameter: str) -> str:
        """The action's full name. If it was remapped, the node's client shows that."""
        called = servers.actions_called(self._graph, self._node, servers.NAVIGATION)
        if len(called) == 1:
            return called[0]
        return str(expand_topic_name(parameter, "worldbrain", self._namespace))

    def _nav2(self, action: str) -> CheckResult:
        graph = self._graph
        if failure := servers.check_navigator(graph, action):
            return failure
        listeners = (
            e for t in graph.published_by(self._node, _MISSION) for e in self._subscribers(t)
        )
        if not any(each.node.endswith("/nav2_watchdog") for each in listeners):
            message = "No watchdog is subscribed, so Nav2 would drive on if the node died."
            return absent(message, "Use nav2.launch.py, which starts nav2_watchdog.")
        navigators = listing(servers.servers_of(graph, action))
        return "ok", f"{navigators} serves {action}, and the watchdog is subscribed.", ""

    def docking(self) -> CheckResult:
        if not (actions := servers.actions_called(self._graph, self._node, servers.DOCKING)):
            return "unused", "docking.type is none.", ""
        served: CheckResult = "ok", f"{' and '.join(actions)} are served.", ""
        return servers.check_docking(self._graph, actions) or served

    def of_building(self) -> dict[str, Callable[[], CheckResult]]:
        """None in a world with no building."""
        if (reported := self._statuses.get("building")) is None:
            return {}
        known = vars(BuildingReport())
        report = BuildingReport(**{k: v for k, v in reported.values.items() if k in known})
        return {
            "building": partial(building.check_building, self._graph, report),
            "floors": partial(building.check_floors, self._graph, report),
        }

    def alarm(self) -> CheckResult:
        reported = self._statuses.get("alarm")
        if reported is not None and reported.level == ERROR:
            return "failed", reported.message, "See to the robot, then look at the node's log."
        return "ok", "The node reports no alarm.", ""

    def cmd_vel(self) -> CheckResult:
        if self._settings and self._settings["driver"] == "nav2":
            return "unused", "Nav2 commands the base.", ""
        graph = self._graph
        followers = {each.node for found in self._followers.values() for each in found}
        topics = sorted(
            {t for node in followers for t in graph.published_by(node, _TWIST, _STAMPED)}
        )
        if not topics:
            return "unchecked", "This check needs a follower that publishes a velocity.", ""
        for topic in topics:
            senders = [each for each in graph.publishers(topic) if each.node in followers]
            if not (receivers := self._subscribers(topic)):
                remedy = "Start the robot's base."
                if others := list(filter(self._subscribers, graph.topics(_TWIST, _STAMPED))):
                    remedy = (
                        f"Launch with remap:=cmd_vel:=TOPIC. Subscribed topics: {listing(others)}."
                    )
                return absent(f"Nothing subscribes to {topic}.", remedy)
            if mismatch := _mismatch(topic, senders, receivers):
                return mismatch
        return "ok", f"{topics[0]} is received by {_names(self._subscribers(topics[0]))}.", ""


def _arrives(values: dict[str, str]) -> bool:
    """Whether an input's diagnostics show a live publisher. A refused message has no age."""
    refused = values.get("code") == Code.FRAME_MISMATCH.value
    return refused or float(values["age_s"] or "inf") < ANNOUNCEMENT_PERIOD_S


def _mismatch(
    topic: str, senders: Sequence[Endpoint], receivers: Sequence[Endpoint]
) -> CheckResult | None:
    """A type or QoS mismatch that cuts a node off from every publisher of `topic`, if any.

    A node may have several subscriptions, and one compatible pair is enough.
    """
    for node in sorted({receiver.node for receiver in receivers}):
        pairs = [(s, t) for s in senders for t in receivers if t.node == node]
        if not (typed := [(s, t) for s, t in pairs if s.type == t.type]):
            sent, expected = pairs[0][0].type, pairs[0][1].type
            remedy = f"Make {node} subscribe with the type {sent}."
            if expected in (_TWIST, _STAMPED):
                remedy = (
                    f"Set the follower's parameter stamped to {str(expected == _STAMPED).lower()}."
                )
            return "failed", f"{topic} carries {sent}, but {node} expects {expected}.", remedy
        checks = [qos_check_compatible(s.qos, t.qos) for s, t in typed]
        if all(verdict == QoSCompatibility.ERROR for verdict, _ in checks):
            why = checks[0][1].replace("ERROR: ", "").strip("; ")
            remedy = f"Change the QoS of either side. Both show in: ros2 topic info -v {topic}"
            return "failed", f"The QoS of {node} is incompatible with {topic}: {why}.", remedy
    return None


def _names(endpoints: Iterable[Endpoint]) -> str:
    return listing(sorted({each.node for each in endpoints}))

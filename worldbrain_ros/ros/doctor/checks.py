"""The checks of `worldbrain doctor`. Each ends in a finding, even if it could not run."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Literal

from rclpy.qos import QoSCompatibility, qos_check_compatible

from worldbrain_ros.core.errors import BrainError, Code
from worldbrain_ros.core.world.names import listing
from worldbrain_ros.ros.api.diagnostics import ERROR, OK, TOPICS
from worldbrain_ros.ros.doctor.graph import DiagnosticStatusView, Endpoint, GraphInspector
from worldbrain_ros.ros.settings import POSE_INPUTS
from worldbrain_ros.ros.support.graph_names import full_name, is_namespace

CheckStatus = Literal["ok", "failed", "unchecked", "unused"]
CheckResult = tuple[CheckStatus, str, str]  # with a message and a remedy

_PATH, _WAYPOINT = "nav_msgs/msg/Path", "geometry_msgs/msg/PoseStamped"
_TWIST, _STAMPED = "geometry_msgs/msg/Twist", "geometry_msgs/msg/TwistStamped"
_MISSION = "worldbrain_interfaces/msg/Mission"
# These subscribe to anything, and move nothing.
_ONLOOKERS = re.compile(r"/(_ros2cli|rviz|rqt|rosbag2|foxglove|rosbridge|plotjuggler)[^/]*$")


@dataclass(frozen=True)
class Diagnosis:
    check: str
    status: CheckStatus
    message: str
    remedy: str


def absolute_namespace(namespace: str) -> str:
    if not is_namespace(namespace):
        reason = "A namespace takes letters, digits and _, and cannot start with a digit."
        raise BrainError(Code.INVALID_ARGUMENT, reason)
    return "/" + namespace.strip("/")


def examine(namespace: str) -> list[Diagnosis]:
    namespace = absolute_namespace(namespace)
    with closing(GraphInspector()) as inspector:
        robot = _RobotChecks(inspector, namespace)
        findings = [_attempt("node", robot.presence)]
        checks: dict[str, Callable[[], CheckResult]] = {
            **{name: partial(robot.input, name) for name in ("pose", *TOPICS)},
            "frames": robot.frames,
            "driver": robot.driver,
            "cmd_vel": robot.cmd_vel,
        }
        skipped: CheckResult = ("unchecked", "It needs the node.", "")
        present = findings[0].status == "ok"
        return findings + [
            _attempt(name, check) if present else Diagnosis(name, *skipped)
            for name, check in checks.items()
        ]


def _attempt(name: str, check: Callable[[], CheckResult]) -> Diagnosis:
    try:
        return Diagnosis(name, *check())
    except Exception as error:
        return Diagnosis(name, "unchecked", f"The check broke down: {error!r}", "Run it again.")


class _RobotChecks:
    def __init__(self, inspector: GraphInspector, namespace: str) -> None:
        self._graph = inspector
        self._node = full_name("worldbrain", namespace)
        self._said: dict[str, DiagnosticStatusView] = {}

    def presence(self) -> CheckResult:
        graph, node = self._graph, self._node
        graph.settle()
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
            return "failed", f"There is no node {node} in ROS domain {graph.domain}.", remedy
        self._said = graph.diagnostics(node)
        if (count := graph.nodes().count(node)) > 1:
            remedy = "Give each robot a namespace. One that was killed is listed for about 20 s."
            return "failed", f"{count} nodes are called {node}.", remedy
        if not self._said:
            remedy = (
                "Look at its log, and restart it. One that was killed is listed for about 20 s."
            )
            return "failed", f"{node} is listed, but says nothing.", remedy
        mission = self._said["mission"]
        if mission.level == ERROR:
            return "failed", mission.message, "Make room in its state folder, or mend its rights."
        return "ok", f"{node} runs in domain {graph.domain}, on {mission.values['world']}.", ""

    def input(self, name: str) -> CheckResult:
        said = self._said[name]
        topic, kind = said.values["topic"], said.values["type"]
        senders = self._graph.publishers(topic)
        if name == "estop" and said.level == ERROR:
            remedy = (
                f"Set {topic} false, then: ros2 service call {self._node}/release std_srvs/Trigger"
            )
            return "failed", "The e-stop is latched.", remedy
        if not senders:
            return self._unpublished(name, said)
        if all(sender.type != kind for sender in senders):
            other = ", or set pose.source to suit it" if name == "pose" else ""
            remedy = f"Remap the node to a topic of that type{other}."
            return "failed", f"{topic} carries {senders[0].type}, and not {kind}.", remedy
        ours = [each for each in self._graph.subscribers(topic) if each.node == self._node]
        if ours and (clash := _clash(topic, senders, ours)):
            return clash
        return self._arriving(name, said, _names(senders))

    def _unpublished(self, name: str, said: DiagnosticStatusView) -> CheckResult:
        topic, kind = said.values["topic"], said.values["type"]
        if said.level != ERROR and not said.values["age_s"]:
            return "unused", f"Nothing publishes {topic}. It is optional.", ""
        if said.level == OK:
            return "ok", f"The last word on {topic} is in force. No publisher is seen now.", ""
        remedy = f"Start whatever publishes {kind}."
        if others := [t for t in self._graph.topics(kind) if self._graph.publishers(t)]:
            own = POSE_INPUTS[said.values["source"]][0] if name == "pose" else TOPICS[name][0]
            remedy = f"Launch with remap:={own}:=TOPIC. These have its type: {listing(others)}."
        if name == "pose":
            remedy += " For another kind of pose, set pose.source."
        if name == "battery":
            remedy += " For a robot without a gauge, set battery.required to false."
        return "failed", f"Nothing publishes {topic}.", remedy

    def _arriving(self, name: str, said: DiagnosticStatusView, senders: str) -> CheckResult:
        topic, age = said.values["topic"], said.values["age_s"]
        if said.values.get("code") == Code.FRAME_MISMATCH.value:
            return "ok", f"{topic} arrives from {senders}, but see frames.", ""
        if said.level != OK:
            remedy = f"See what {senders} sends: ros2 topic echo {topic}"
            if name == "battery" and "code" not in said.values:
                remedy = f"Charge the robot. If it is charged, check battery.scale. {remedy}"
            return "failed", f"{topic}: {said.message}", remedy
        if name == "estop":
            return "ok", f"{topic} is connected to {senders}, and not latched.", ""
        if not age:
            remedy = f"See what {senders} sends: ros2 topic echo {topic}"
            return "unchecked", f"{topic} has a publisher, but nothing usable has come.", remedy
        charge = f" {said.message}" if name == "battery" else ""
        return "ok", f"{topic} came from {senders}, {age} s ago.{charge}", ""

    def frames(self) -> CheckResult:
        pose, frame = self._said["pose"], self._said["mission"].values["frame"]
        remedy = f"Start localisation, so that TF reaches {frame!r}, or set same_frames."
        if pose.values.get("code") == Code.FRAME_MISMATCH.value:
            return "failed", pose.message, remedy
        for name, said in self._said.items():
            if name != "mission" and "same_frames" in said.message:
                return "failed", f"{name}: {said.message}", remedy
        if pose.level != OK:
            return "unchecked", "It needs a pose.", ""
        return "ok", f"The pose is known in the world's frame, {frame!r}.", ""

    @cached_property
    def _settings(self) -> dict[str, object] | None:
        return self._graph.parameters(self._node, ["driver", "same_frames"])

    @cached_property
    def _followers(self) -> dict[str, list[Endpoint]]:
        topics = self._graph.published_by(self._node, _PATH, _WAYPOINT)
        return {topic: found for topic in topics if (found := self._takers(topic))}

    def _takers(self, topic: str) -> list[Endpoint]:
        return [each for each in self._graph.subscribers(topic) if not _ONLOOKERS.search(each.node)]

    def driver(self) -> CheckResult:
        if self._settings is None:
            return "unchecked", "The node did not say which driver it has.", "Run it again."
        if self._settings["driver"] == "nav2":
            return self._nav2()
        if not self._followers:
            remedy = (
                f"Launch with follower:=true, or have your controller follow {self._node}/path."
            )
            return "failed", "Nothing follows the path or the waypoints.", remedy
        for topic, takers in self._followers.items():
            if clash := _clash(topic, self._graph.publishers(topic), takers):
                return clash
        takers = [each for found in self._followers.values() for each in found]
        ours = {each.node for each in takers if each.node.endswith("/waypoint_follower")}
        for follower in ours:
            if verdict := self._misled(follower):
                return verdict
        return "ok", f"The route is followed by {_names(takers)}.", ""

    def _misled(self, follower: str) -> CheckResult | None:
        """Our follower finds the pose by itself, and stands still if it cannot."""
        pose = self._said["pose"].values
        remedy = "Give it the node's remappings, pose.source and same_frames."
        if pose["source"] != "tf":
            heard = self._graph.heard_by(follower, pose["type"])
            if pose["topic"] not in heard:
                return "failed", f"{follower} does not take its pose from {pose['topic']}.", remedy
        theirs = self._graph.parameters(follower, ["same_frames"])
        if theirs is None or self._settings is None:
            return "unchecked", f"{follower} does not answer.", "Look at its log, and restart it."
        if (theirs["same_frames"] or []) != (self._settings["same_frames"] or []):
            return "failed", f"{follower} and the node differ in same_frames.", remedy
        return None

    def _nav2(self) -> CheckResult:
        graph = self._graph
        actions = graph.heard_by(self._node, "action_msgs/msg/GoalStatusArray")
        if not actions:
            return "unchecked", "The node has no NavigateToPose client.", "Look at its log."
        action = actions[0].removesuffix("/_action/status")
        if not (servers := graph.publishers(actions[0])):
            return "failed", f"Nothing serves {action}.", "Start Nav2 in the robot's namespace."
        listeners = (e for t in graph.published_by(self._node, _MISSION) for e in self._takers(t))
        if not any(each.node.endswith("/nav2_watchdog") for each in listeners):
            message = "No watchdog listens, so Nav2 would drive on if the node died."
            return "failed", message, "Use nav2.launch.py, which starts nav2_watchdog."
        return "ok", f"{_names(servers)} serves {action}, and the watchdog listens.", ""

    def cmd_vel(self) -> CheckResult:
        if self._settings and self._settings["driver"] == "nav2":
            return "unused", "Nav2 commands the base.", ""
        graph = self._graph
        followers = {each.node for found in self._followers.values() for each in found}
        topics = sorted(
            {t for node in followers for t in graph.published_by(node, _TWIST, _STAMPED)}
        )
        if not topics:
            return "unchecked", "It needs a follower that publishes a velocity.", ""
        for topic in topics:
            senders = [each for each in graph.publishers(topic) if each.node in followers]
            if not (takers := self._takers(topic)):
                remedy = "Start the robot's base."
                if others := list(filter(self._takers, graph.topics(_TWIST, _STAMPED))):
                    remedy = (
                        f"Launch with remap:=cmd_vel:=TOPIC. These are taken: {listing(others)}."
                    )
                return "failed", f"Nothing takes {topic}.", remedy
            if clash := _clash(topic, senders, takers):
                return clash
        return "ok", f"{topics[0]} is taken by {_names(self._takers(topics[0]))}.", ""


def _clash(
    topic: str, senders: Sequence[Endpoint], takers: Sequence[Endpoint]
) -> CheckResult | None:
    """Why some node on a topic hears none of the senders. It may have several subscriptions."""
    for node in sorted({taker.node for taker in takers}):
        pairs = [(s, t) for s in senders for t in takers if t.node == node]
        if not (typed := [(s, t) for s, t in pairs if s.type == t.type]):
            sent, taken = pairs[0][0].type, pairs[0][1].type
            remedy = f"Have {node} take {sent}."
            if taken in (_TWIST, _STAMPED):
                remedy = (
                    f"Set the follower's parameter stamped to {str(taken == _STAMPED).lower()}."
                )
            return "failed", f"{topic} carries {sent}, and {node} takes {taken}.", remedy
        checks = [qos_check_compatible(s.qos, t.qos) for s, t in typed]
        if all(verdict == QoSCompatibility.ERROR for verdict, _ in checks):
            why = checks[0][1].replace("ERROR: ", "").strip("; ")
            remedy = f"Change the QoS of either side. Both show in: ros2 topic info -v {topic}"
            return "failed", f"The QoS of {node} does not suit {topic}: {why}.", remedy
    return None


def _names(endpoints: Iterable[Endpoint]) -> str:
    return listing(sorted({each.node for each in endpoints}))

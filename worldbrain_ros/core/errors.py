"""The one list of result codes, and the error that carries one."""

from __future__ import annotations

from dataclasses import dataclass
from enum import Enum


class Code(str, Enum):
    """Why a request had no answer, or why a mission ended."""

    meaning: str

    def __new__(cls, value: str, meaning: str = "") -> Code:
        code = str.__new__(cls, value)
        code._value_ = value
        code.meaning = meaning
        return code

    def __str__(self) -> str:
        return str(self.value)

    # Requests
    INVALID_ARGUMENT = "invalid_argument", "An argument is missing, unknown or of the wrong type."
    INVALID_WORLD = "invalid_world", "A world or map is malformed."
    UNKNOWN_TOOL = "unknown_tool", "No operation has that name."
    FORBIDDEN = "forbidden", "It is beyond the caller's access, or only the operator may do it."
    BUSY = "busy", "A mission is running, or too many requests are waiting."
    STORAGE = "storage", "The state folder could not be read or written."
    NODE_UNREACHABLE = "node_unreachable", "The node did not answer in time."
    MISSING_DEPENDENCY = "missing_dependency", "Something that the feature needs is not installed."
    INTERNAL = "internal", "A fault in WorldBrain itself. The log has the traceback."
    # Routes
    UNKNOWN_PLACE = "unknown_place", "A name matches no place, or more than one."
    NO_ROUTE = "no_route", "No edges lead to the goal, whatever the constraints."
    BLOCKED = "blocked", "Constraints close every route to the goal."
    # Missions
    ARRIVED = "arrived", "The robot was measured at the goal, or is on that dock."
    NO_ROBOT = "no_robot", "No robot or simulator is attached."
    NO_COORDINATES = "no_coordinates", "A place on the route has no position."
    FLOOR_CHANGE = (
        "floor_change",
        "No lift is worked for the route, or the new floor was not confirmed.",
    )
    OFF_GRAPH = "off_graph", "No edge can be reached from where the robot stands, or the point."
    UNKNOWN_GROUND = "unknown_ground", "Nothing shows that the point, or the way to it, is free."
    POSE_UNKNOWN = "pose_unknown", "No pose has arrived."
    POSE_STALE = "pose_stale", "The pose stopped arriving."
    FRAME_MISMATCH = "frame_mismatch", "The pose cannot be put in the world's frame."
    BATTERY_UNKNOWN = "battery_unknown", "No usable battery reading has arrived."
    BATTERY_STALE = "battery_stale", "Battery readings stopped arriving."
    BATTERY_LOW = "battery_low", "The charge is below the threshold."
    INSUFFICIENT_CHARGE = (
        "insufficient_charge",
        "The charge does not cover the trip and the reserve.",
    )
    NO_WAY_HOME = "no_way_home", "No dock could be reached from the goal."
    CHECK_FAILED = "check_failed", "The independent checker rejected the plan."
    CONTRACT_BROKEN = "contract_broken", "The measured charge was not what a step promised."
    STRAYED = "strayed", "The robot left its corridor or neared a hard place."
    NO_PROGRESS = "no_progress", "The robot failed on an edge, and no other way was left."
    DRIVER_UNAVAILABLE = "driver_unavailable", "The driver is absent, died or rejected the goal."
    DOCKING_FAILED = "docking_failed", "The robot could not dock, or could not undock."
    NOT_CHARGING = "not_charging", "The robot is docked, and nothing shows that it charges."
    NOT_STOPPED = "not_stopped", "The robot was told to stop, and was not measured to be still."
    PREEMPTED = "preempted", "Someone else took the driver over."
    STOP_REQUESTED = "stop_requested", "Someone called stop or cancelled the action."
    CALL_CANCELLED = "call_cancelled", "The client cancelled the call, or timed out on it."
    ESTOP = "estop", "The e-stop is latched."
    REPLACED = "replaced", "A newer mission took its place."
    AGENT_LOST = "agent_lost", "The agent that started it went away."
    SHUTDOWN = "shutdown", "The node was told to exit."
    INTERRUPTED = "interrupted", "The node died while it ran."
    # The operator
    HELD = "held", "The operator's hold is on, so only the operator's own order moves the robot."
    AWAITING_APPROVAL = "awaiting_approval", "An `ask` rule, a door or a lift waits for a person."
    DENIED = "denied", "The operator denied the route."
    NOT_APPROVED = "not_approved", "No one approved the route in time."
    UNKNOWN_RULE = "unknown_rule", "No rule has that id."
    INSIDE_CLOSED_AREA = "inside_closed_area", "A rule has closed the ground that the robot is on."
    OVERSPEED = "overspeed", "The robot was measured well over a speed limit."
    # The building
    AWAITING_BUILDING = "awaiting_building", "The robot waits for a door, a lift or an operation."
    DOOR_SHUT = "door_shut", "A door did not open, and no other way was left."
    LIFT_UNAVAILABLE = "lift_unavailable", "A lift could not be used, and no other way was left."
    IN_DOORWAY = "in_doorway", "The robot stands in a doorway or a lift, and keeps it from others."
    # A fleet
    AWAITING_RELEASE = "awaiting_release", "The robot waits for its master to release the way on."
    RECALLED = "recalled", "The fleet's master paused or cancelled its order."
    TAKEN_OVER = "taken_over", "The operator, or the robot's own rules, ended the master's order."
    # Jobs
    DONE = "done", "Every stop of the job was served, apart from any that it reports otherwise."
    UNKNOWN_JOB = "unknown_job", "No job has that id."
    WINDOW_MISSED = "window_missed", "A stop cannot be reached in its time window, or was not."
    NEEDS_CONFIRMATION = "needs_confirmation", "The job waits for a person to confirm a stop."
    ACTION_FAILED = "action_failed", "An action failed, or missed its deadline."
    OUTCOME_UNKNOWN = "outcome_unknown", "A stop's action may or may not have been carried out."
    OUTRANKED = "outranked", "The job has given way to a more urgent one, and goes on afterwards."
    PAUSED = "paused", "Someone paused the job."
    CANCELLED = "cancelled", "Someone cancelled the job."
    SKIPPED = "skipped", "A stop, or one run of a schedule, was left out."


class BrainError(Exception):
    """A request that cannot be served. The message names the cause and, if any, the remedy."""

    def __init__(self, code: Code, message: str) -> None:
        super().__init__(message)
        self.code = code
        self.message = message


@dataclass(frozen=True)
class Cause:
    """A code and a sentence: why something was refused, or why it ended."""

    code: Code
    reason: str

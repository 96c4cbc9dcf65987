"""What a model should do next, by the code of an error, a refusal or an ending."""

from __future__ import annotations

from typing import Any

from worldbrain_ros.core.errors import Code

_BY_ADVICE = {
    "Correct the call as reason says, and repeat it.": (
        Code.INVALID_ARGUMENT,
        Code.INVALID_WORLD,
        Code.UNKNOWN_TOOL,
    ),
    "Ask the user which place they mean, unless one candidate alone is tagged or described as "
    "what they asked for. Never pick a name for being similar.": (Code.UNKNOWN_PLACE,),
    "Only the operator can allow this. Tell the user, and do not try to get round it.": (
        Code.FORBIDDEN,
        Code.HELD,
        Code.ESTOP,
        Code.DENIED,
        Code.RECALLED,
        Code.TAKEN_OVER,
    ),
    "It stands still, and goes on by itself if the operator approves in time. Tell the user.": (
        Code.AWAITING_APPROVAL,
    ),
    "Ask the user to get the operator's attention, then order it again.": (Code.NOT_APPROVED,),
    "Wait with status and wait_s. It goes on by itself.": (
        Code.AWAITING_BUILDING,
        Code.AWAITING_RELEASE,
    ),
    "Wait with status and wait_s, then repeat. Replace or stop work only if the user wants that.": (
        Code.BUSY,
    ),
    "Tell the user why, and go elsewhere only if they agree. Keep-outs and the operator's rules "
    "are the operator's to lift. For a place, why_not says what would open a way.": (
        Code.NO_ROUTE,
        Code.BLOCKED,
        Code.NO_WAY_HOME,
        Code.FLOOR_CHANGE,
        Code.DOOR_SHUT,
        Code.LIFT_UNAVAILABLE,
        Code.IN_DOORWAY,
        Code.INSIDE_CLOSED_AREA,
    ),
    "Tell the user. find_places with near lists places to offer instead.": (
        Code.NO_COORDINATES,
        Code.OFF_GRAPH,
        Code.UNKNOWN_GROUND,
    ),
    "It must charge first. Offer the user execute with dock true, or submit_job, which charges "
    "and then goes.": (
        Code.BATTERY_LOW,
        Code.INSUFFICIENT_CHARGE,
    ),
    "An input is missing. Repeat once unknown in status is empty; else tell the operator.": (
        Code.POSE_UNKNOWN,
        Code.POSE_STALE,
        Code.FRAME_MISMATCH,
        Code.BATTERY_UNKNOWN,
        Code.BATTERY_STALE,
    ),
    "Call status in a few seconds. If that fails too, tell the user that the robot is offline.": (
        Code.NODE_UNREACHABLE,
    ),
    "Repeating will not help. Give the user the reason, for the operator to put right.": (
        Code.STORAGE,
        Code.MISSING_DEPENDENCY,
        Code.INTERNAL,
        Code.NO_ROBOT,
        Code.CHECK_FAILED,
        Code.DRIVER_UNAVAILABLE,
    ),
    "Tell the user that someone should look at the robot before it is sent off again.": (
        Code.CONTRACT_BROKEN,
        Code.STRAYED,
        Code.NO_PROGRESS,
        Code.DOCKING_FAILED,
        Code.NOT_CHARGING,
        Code.OVERSPEED,
    ),
    "Tell the user at once to press the robot's own e-stop.": (Code.NOT_STOPPED,),
    "Nothing resumes by itself. Order it again, or resume the job, only if the user asks.": (
        Code.PREEMPTED,
        Code.STOP_REQUESTED,
        Code.CALL_CANCELLED,
        Code.REPLACED,
        Code.AGENT_LOST,
        Code.SHUTDOWN,
        Code.INTERRUPTED,
        Code.PAUSED,
        Code.CANCELLED,
    ),
    "status lists the rules with their ids.": (Code.UNKNOWN_RULE,),
    "jobs lists the jobs with their ids.": (Code.UNKNOWN_JOB,),
    "Ask the user for a later time, or to leave that stop out.": (Code.WINDOW_MISSED,),
    "Give the user the reason, and pass their answer on with control_job.": (
        Code.NEEDS_CONFIRMATION,
        Code.ACTION_FAILED,
        Code.OUTCOME_UNKNOWN,
    ),
}
ADVICE = {code: advice for advice, codes in _BY_ADVICE.items() for code in codes}
_UNDER_WAY = (
    "It has not ended. If eta_s is short, follow it with {} and wait_s. Else tell the user."
)


def advised(answer: dict[str, Any]) -> dict[str, Any]:
    """With `next` beside its code, and beside that of its mission, job or summary."""
    parts = {k: advised(answer[k]) for k in ("mission", "job", "summary") if _coded(answer.get(k))}
    advice = ADVICE.get(answer.get("code", ""))
    if answer.get("state") == "running" and answer["code"] != Code.AWAITING_APPROVAL:
        advice = _UNDER_WAY.format("jobs" if "stops_left" in answer else "status")
    if "stopped" in answer and not answer["ok"]:
        advice = ADVICE[Code.NOT_STOPPED]
    return answer | parts | ({"next": advice} if advice else {})


def _coded(part: object) -> bool:
    return isinstance(part, dict) and "code" in part

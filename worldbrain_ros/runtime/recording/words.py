"""The preset dictionary with which records are compressed.

It is stored in the journal, so any change to it leaves older records readable.
"""

from __future__ import annotations

from dataclasses import replace
from functools import cache

from worldbrain_ros.core.errors import Cause, Code
from worldbrain_ros.core.geometry import Pose
from worldbrain_ros.core.learning.runs import Run
from worldbrain_ros.core.learning.travel import Tally
from worldbrain_ros.core.mission import messages as m
from worldbrain_ros.core.mission.state import Attempt, Conditions, Mission, State
from worldbrain_ros.core.planning.plan import Plan
from worldbrain_ros.core.planning.situation import Order, Readings
from worldbrain_ros.store.codec import dumps
from worldbrain_ros.store.forms import v1, v3
from worldbrain_ros.store.forms.convert import dump, dump_tagged

_MOST_NAMES = 24


@cache
def words() -> str:
    """The name of every field, then values like those of an ordinary mission."""
    forms = (*v1.FORMS.values(), v3.Grid, v3.Situation, v3.DecisionRecord)
    began, order = Conditions(0.0, 0.0, None, 0), Order("", "", underway=True)
    driving = Mission(order, phase="driving", attempt=Attempt(began, 0.0, 0.0), began=began)
    arrived = replace(driving, state="succeeded", cause=Cause(Code.ARRIVED, "Arrived at "))
    run = Run("", ("", ""), True, 0.0, 0.0, 0.0, None, 0.0, 0)
    readings = Readings(Pose(0.0, 0.0), 0.0, charging=False, docked=False)
    ending = m.Halt(), m.Ended(arrived), m.Note("outcome", "", "Mission succeeded (arrived): ")
    start = m.Start(Order("", "")), m.Note("start", "", "Setting off for ")
    arrival = {
        "state": dump(State(driving)),
        "event": dump_tagged(m.Sensed(readings)),
        "now": 0.0,
        "commands": [dump_tagged(m.Learn(run)), dump_tagged(m.Note("arrival", "", "Reached "))],
        "next": dump(State(replace(driving, attempt=None))),
    }
    names = [{form.__name__: dict.fromkeys(form.__annotations__)} for form in forms]
    text = dumps([names, dump(Tally()), *map(dump_tagged, (*start, *ending)), arrival])
    return text.replace('"plan":null', '"plan":{"$plan":0}')


def own_words(order: Order | None, plan: Plan) -> str:
    """What the records of one plan add to the dictionary. It stays the same while it is driven."""
    asked = order and (
        order.id,
        order.goal,
        order.caller,
        order.agent,
        order.request_id,
        order.purpose,
    )
    lists = order and (order.hard[:_MOST_NAMES], order.soft[:_MOST_NAMES])
    return dumps([asked, lists, plan.start, *(leg.place for leg in plan.legs[:_MOST_NAMES])])

"""The OpenAI Agents SDK, with strict schemas and a scripted model, in an environment of its own."""

import json
import sys
from pathlib import Path

import pytest
from newcomer import install, run, simulation

from worldbrain_ros.operations.table import TOOLS

pytestmark = pytest.mark.timeout(1200)

FOLDER = Path(__file__).with_name("openai_agents")
CALLS = {
    "execute": {"goal": "C", "hard": ["B"], "wait_s": 50},
    "status": {"brief": True},
    "submit_job": {"stops": ["B"], "wait_s": 50},
    "reason": {"goal": "A", "hrad": ["C"]},
    "show_map": {"goal": "A"},
}


@pytest.fixture(scope="module")
def seen(from_wheel, tmp_path_factory):
    """What the model was given: whether each tool is strict, and each call's result by its tool."""
    scratch = tmp_path_factory.mktemp("openai_agents")
    sdk = install(sys.executable, scratch / "venv", f"--requirement={FOLDER / 'requirements.txt'}")
    command = (sdk / "python", FOLDER / "agent.py", *simulation(from_wheel, scratch / "state"))
    seen = json.loads(run(*command, cwd=scratch, given=json.dumps([*CALLS.items()])).stdout)
    return {"strict": seen["strict"], **dict(zip(CALLS, seen["results"], strict=True))}


def answer(result):
    return json.loads(result[0]["text"])


def test_every_tool_is_listed_and_is_strict_unless_it_takes_an_open_object(seen):
    assert set(seen["strict"]) == set(TOOLS)
    lax = {name for name, strict in seen["strict"].items() if not strict}
    assert lax <= {"set_world", "carrier_report", "plan_job", "submit_job"}


def test_the_agent_drives_the_simulated_robot(seen):
    trip = answer(seen["execute"])
    assert (trip["state"], trip["visited"]) == ("succeeded", ["CHARGE", "A", "C"])
    assert answer(seen["status"])["place"] == "C"
    assert answer(seen["submit_job"])["state"] == "succeeded"


def test_the_explanation_of_an_error_reaches_the_model(seen):
    assert "Did you mean hard?" in answer(seen["reason"])["reason"]


def test_the_map_reaches_the_model(seen):
    assert answer(seen["show_map"])["path"] == ["B", "A"]
    assert seen["show_map"][1]["image_url"].startswith("data:image/png;base64,iVBOR")

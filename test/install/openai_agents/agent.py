"""Usage: python agent.py COMMAND [ARGUMENT]... < CALLS

An agent whose scripted model makes each of the calls, a JSON list of [name, arguments]. It prints
the tools and the results as that model was given them.
"""

import asyncio
import json
import sys

from agents import Agent, Runner, set_tracing_disabled
from agents.mcp import MCPServerStdio
from agents.testing import ModelStep, ScriptedModel, assistant_message, function_call


def step(number, name, arguments):
    """A strict schema requires every argument, so the model gives null for those it leaves out."""

    def respond(call):
        (tool,) = (tool for tool in call.tools if tool.name == name)
        nulls = dict.fromkeys(tool.params_json_schema.get("required", ()))
        return [function_call(name, nulls | arguments, call_id=str(number))]

    return ModelStep.respond(respond)


async def main(command, *args):
    steps = [step(number, *call) for number, call in enumerate(json.load(sys.stdin))]
    model = ScriptedModel([*steps, [assistant_message("Done.")]])
    # By default it gives up on a call after 5 s, and that stops the trip.
    server = MCPServerStdio({"command": command, "args": args}, client_session_timeout_seconds=60)
    async with server:
        strict = {"convert_schemas_to_strict": True}
        agent = Agent(name="driver", model=model, mcp_servers=[server], mcp_config=strict)
        await Runner.run(agent, "Go.", max_turns=len(steps) + 1)
    last = model.last_call
    tools = {tool.name: tool.strict_json_schema for tool in last.tools}
    results = [item["output"] for item in last.input if item.get("type") == "function_call_output"]
    print(json.dumps({"strict": tools, "results": results}))


set_tracing_disabled(True)
asyncio.run(main(*sys.argv[1:]))

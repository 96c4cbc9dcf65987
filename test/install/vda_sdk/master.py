"""Usage: master.py BROKER_URL

A MasterClient. Each line in is [command, *arguments], and each line out is one of its callbacks.
"""

import asyncio
import json
import sys

from vda5050 import MasterClient, MasterConfig, Order

ROBOT = "Acme/r1"


def tell(event, **fields):
    print(json.dumps({"event": event, **fields}), flush=True)


def listen(master):
    master.on_connection(lambda message, _: tell("connection", state=message.connection_state))
    master.on_state(lambda message, _: tell("state", **message.to_wire()))
    master.on_factsheet(lambda message, _: tell("factsheet", **message.to_wire()))
    master.on_visualization(lambda message, _: tell("visualization", **message.to_wire()))
    master.on_error(lambda event: tell("invalid", reason=str(event.error)))
    master.on_base_request(lambda _: tell("baseRequest"))
    master.on_progress_issue(
        lambda issue, _: tell("progress", kind=issue.kind, advice=issue.suggested, why=issue.detail)
    )
    master.on_vehicle_error(
        lambda event, _: tell(
            "error",
            type=event.error.error_type,
            order=event.order_id,
            rejection=event.is_order_rejection,
        )
    )


async def obey(master, command, message=None):
    if message is None:  # such as `pause`, with the action id that the library chooses
        await getattr(master, command)(ROBOT)
        return
    order = Order.model_validate(message)
    if command == "extend_base":  # The library adds the first node, and numbers the update.
        result = await master.extend_base(ROBOT, order.nodes[1:], order.edges)
    else:
        result = await master.dispatch(order, ROBOT)
    tell("dispatched", order=order.order_id, decision=result.decision, why=result.detail)


async def main():
    config = MasterConfig(broker_url=sys.argv[1], validate_messages=True, visualization=True)
    master = MasterClient(config)
    listen(master)
    async with master:
        tell("ready")
        while line := await asyncio.to_thread(sys.stdin.readline):
            await obey(master, *json.loads(line))


asyncio.run(main())

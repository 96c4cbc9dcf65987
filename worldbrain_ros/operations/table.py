"""The table of operations. MCP, the command line, `~/call` and the reference all read it."""

from __future__ import annotations

from worldbrain_ros.operations.operation import MB, Operation

_TABLE = (
    # The WorldBrain protocol
    Operation(
        "worlds:world_info",
        "observe",
        "reads",
        bulk=("edges", "coord", "floor", "aliases", "tags", "description"),
    ),
    Operation("worlds:set_world", "edit", "destroys", size=16 * MB),
    Operation("reason:reason", "observe", "reads", bulk=("steps", "constraints")),
    Operation("reason:carrier_report", "observe", "reads"),
    Operation("audit:audit", "observe", "reads", bulk=("details", "evidence")),
    Operation("knowledge:learn", "drive", "adds"),
    Operation("knowledge:knowledge_query", "observe", "reads"),
    Operation("knowledge:knowledge_add", "drive", "destroys"),
    # Driving
    Operation("places:find_places", "observe", "reads"),
    Operation("execute:execute", "drive", "destroys", queue="mission", drives=True, bulk=()),
    Operation(
        "missions:status", "observe", "reads", queue="mission", bulk=("constraints", "journal")
    ),
    # Not "destroys", or an MCP client would ask for confirmation first.
    Operation("missions:stop", "observe", "adds", queue="immediate", size=1000),
    Operation("robots:robots", "observe", "reads", compares=True),
    # Jobs
    Operation("jobs:plan_job", "observe", "reads", bulk=()),
    Operation("jobs:submit_job", "drive", "destroys", queue="mission", drives=True, bulk=()),
    Operation("jobs:jobs", "observe", "reads", queue="mission", bulk=()),
    Operation("jobs:control_job", "drive", "destroys", queue="mission", drives=True, bulk=()),
    # Rules
    Operation("operator.rules:add_rule", "drive", "adds", queue="urgent"),
    Operation("operator.rules:remove_rule", "drive", "destroys"),
    # Explaining
    Operation("why_not:why_not", "observe", "reads", bulk=("chosen", "expected")),
    Operation("what_if:what_if", "observe", "reads"),
    Operation("history:history", "observe", "reads"),
    Operation("insights:insights", "observe", "reads"),
    Operation("show_map:show_map", "observe", "reads"),
    # Editing
    Operation("editing:add_place", "edit", "adds"),
    Operation("editing:connect_places", "edit", "destroys"),
    Operation("editing:disconnect_places", "edit", "destroys"),
    Operation("editing:rename_place", "edit", "destroys"),
    Operation("editing:describe_place", "edit", "destroys"),
    Operation("editing:remove_place", "edit", "destroys"),
    # The operator's own
    Operation("operator.hold:set_hold", "operator", "destroys", queue="hold", size=10_000),
    Operation("operator.approval:approve", "operator", "destroys", queue="mission"),
    Operation("operator.approval:deny", "operator", "destroys", queue="mission"),
    Operation("operator.floor:set_floor", "operator", "destroys"),
    Operation("operator.rules:list_rules", "operator", "reads"),
    Operation("operator.fleet:set_fleet", "operator", "destroys", queue="mission"),
    Operation("worlds:set_closures", "operator", "destroys", queue="urgent"),
    Operation("worlds:choose_world", "operator", "destroys"),
    Operation("worlds:export_world", "operator", "reads"),
    Operation("audit:audit_bundle", "operator", "reads"),
    Operation("missions:release", "operator", "destroys", queue="release"),
    # What a fleet's bridge calls
    Operation("operator.fleet:fleet_message", "operator", "destroys", queue="fleet", size=4 * MB),
    Operation("operator.fleet:fleet_halt", "operator", "adds", queue="urgent"),
    Operation("operator.fleet:fleet_state", "operator", "adds", queue="mission"),
    Operation("operator.fleet:fleet_factsheet", "operator", "reads"),
    # What the console reads
    Operation("console.overview:overview", "operator", "reads", queue="watch"),
    Operation("console.layers:world_layer", "operator", "reads"),
    Operation("console.layers:grid_layer", "operator", "reads"),
    Operation("console.work:past_work", "operator", "reads"),
    Operation("console.work:work_record", "operator", "reads", queue="slow"),
)
OPERATIONS = {operation.name: operation for operation in _TABLE}
TOOLS = {name: operation for name, operation in OPERATIONS.items() if operation.level != "operator"}

"""Checks of the doors, the lifts and the floors' maps, from what the node reports of them."""

from __future__ import annotations

from worldbrain_ros.ros.building.report import BuildingReport
from worldbrain_ros.ros.doctor.diagnosis import CheckResult, absent
from worldbrain_ros.ros.doctor.graph import GraphInspector, is_tool

_LOAD_MAP = "nav2_msgs/srv/LoadMap"


def check_building(graph: GraphInspector, report: BuildingReport) -> CheckResult:
    if report.missing_packages:
        return "failed", report.missing_packages, "Install it, and restart the node."
    if report.silent:
        remedy = (
            "Start their adapters, and check the names and rmf.namespace. A state whose stamp "
            "does not move is not fresh."
        )
        return absent(report.silent, remedy)
    if report.unserved_floors:
        return "failed", report.unserved_floors, "Name the world's floors as the lift does."
    for kind, supervised, direct in (
        ("door", report.doors_rmf, report.doors_rmf_direct),
        ("lift", report.lifts_rmf, report.lifts_rmf_direct),
    ):
        if supervised and not _listener(graph, supervised):
            remedy = f"Start Open-RMF's {kind}_supervisor, or use rmf_direct."
            return absent(f"No supervisor subscribes to {supervised}.", remedy)
        if direct and (supervisor := _listener(graph, direct)):
            message = f"{supervisor} subscribes to {direct}, and undoes requests that bypass it."
            return "failed", message, f"Work the {kind}s by rmf, and not by rmf_direct."
    if report.out_of_service:
        return "warning", report.out_of_service, "No route uses them until they say otherwise."
    if report.unworked:
        return "warning", report.unworked, "Set that up, or give `by: none` where none is needed."
    return "ok", f"Nothing is wrong with the doors and lifts. It asks as {report.robot_id}.", ""


def check_floors(graph: GraphInspector, report: BuildingReport) -> CheckResult:
    if report.missing_files:
        return "failed", report.missing_files, "Correct them under `floors`, and restart the node."
    if not report.load_map:
        return "unused", "No floor's map is loaded into a map server.", ""
    served = {name for node in graph.nodes() for name in graph.served_by(node, _LOAD_MAP)}
    for service, parameter in ((report.load_map, "server"), (report.load_mask, "mask_server")):
        if service and service not in served:
            return absent(f"Nothing serves {service}.", f"Start it, or set maps.{parameter}.")
    if report.unused_load_mask in served:
        message = "No floor has a mask, so Nav2's keep-out mask applies on all of them."
        return "warning", message, "Under `floors`, give it as its own floor's `mask`."
    return "ok", f"Each map file exists, and {report.load_map} is served.", ""


def _listener(graph: GraphInspector, topic: str) -> str:
    return next((each.node for each in graph.subscribers(topic) if not is_tool(each.node)), "")

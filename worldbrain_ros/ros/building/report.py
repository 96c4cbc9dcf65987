"""How the building is set up and what is wrong with it, for /diagnostics and the doctor."""

from __future__ import annotations

import os
import time
from dataclasses import dataclass, replace
from functools import lru_cache

from rclpy.node import Node

from worldbrain_ros.core.errors import BrainError
from worldbrain_ros.core.world.building import FloorMap
from worldbrain_ros.core.world.names import listing
from worldbrain_ros.ros.building import rmf
from worldbrain_ros.ros.building.link import RosBuildingLink
from worldbrain_ros.runtime.runtime import Runtime


@dataclass(frozen=True)
class BuildingReport:
    """Each is a value of the status `building`, and is empty where it does not apply."""

    robot_id: str = ""
    # Sentences
    unworked: str = ""
    missing_packages: str = ""
    silent: str = ""
    unserved_floors: str = ""
    missing_files: str = ""
    out_of_service: str = ""
    # The supervisors' topics, under each way that is in use
    doors_rmf: str = ""
    doors_rmf_direct: str = ""
    lifts_rmf: str = ""
    lifts_rmf_direct: str = ""
    # Services
    load_map: str = ""
    load_mask: str = ""
    unused_load_mask: str = ""  # since no floor has a mask

    @property
    def trouble(self) -> str:
        sentences = self.missing_packages, self.silent, self.unserved_floors, self.missing_files
        return " ".join(filter(None, (*sentences, self.out_of_service, self.unworked)))


def report_on(node: Node, link: RosBuildingLink, runtime: Runtime) -> BuildingReport | None:
    """None in a world with no building."""
    if not runtime.world.building:
        return None
    topics = {
        f"{port.kind}s_{by}": node.resolve_topic_name(port.topic(port.requests["rmf"]))
        for port in (link.doors, link.lifts)
        for by in port.worked.values()
    }
    outages = [rule.reason for rule in runtime.sensors.surroundings.sensed.get("building", ())]
    report = BuildingReport(
        link.robot_id,
        " ".join(runtime.editor.unworked),
        " ".join(filter(None, (link.doors.missing, link.lifts.missing))),
        _silent(link, runtime.settings.building.state_timeout_s),
        _unserved(link.lifts, runtime),
        out_of_service=f"Out of service: {listing(outages)}." if outages else "",
        **topics,
    )
    if link.simulator or not (maps := link.floors.maps):
        return report
    report = replace(report, missing_files=_missing(maps))
    try:
        nav2 = link.floors.nav2
    except BrainError as error:
        return replace(report, missing_packages=f"{report.missing_packages} {error}".strip())
    mask = "load_mask" if any(each.mask for each in maps) else "unused_load_mask"
    return replace(report, load_map=nav2.map.service, **{mask: nav2.mask.service})


def _silent(link: RosBuildingLink, timeout_s: float) -> str:
    heard = dict(link.simulator.heard_at) if link.simulator else {}
    for port in (link.doors, link.lifts):
        heard |= {(port.kind, name): when for name, when in port.heard_at.items()}
    oldest = time.monotonic() - timeout_s
    silent = [
        f"{kind} {name}"
        for kind, worked in (("door", link.worked.doors), ("lift", link.worked.lifts))
        for name, by in worked.items()
        if by not in ("person", "action") and heard.get((kind, name), oldest) <= oldest
    ]
    return f"No fresh state comes from: {listing(silent)}." if silent else ""


def _unserved(lifts: rmf.Lifts, runtime: Runtime) -> str:
    unserved = [
        f"{cabin.floor} of {lift.name}"
        for lift in runtime.world.building.lifts
        for cabin in lift.cabins
        if cabin.floor not in (lifts.floors.get(lift.name) or [cabin.floor])
    ]
    return f"Not among the lift's available_floors: {listing(unserved)}." if unserved else ""


@lru_cache(maxsize=1)
def _missing(maps: tuple[FloorMap, ...]) -> str:
    """Cached, since a slow disk would hold up the executor."""
    files = [file for each in maps for file in (each.map, each.mask) if file]
    missing = [file for file in files if not os.path.isfile(file)]  # noqa: PTH113 (Path's can raise)
    return f"These map files were not found: {listing(missing)}." if missing else ""

"""The page for an audit."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from worldbrain_ros.report.pages import html
from worldbrain_ros.report.pages.charge_chart import Charge, charge_section
from worldbrain_ros.report.pages.html import Html, Tone, facts, heading, join, table

Json = Mapping[str, Any]
_TONES: dict[str, Tone] = {"valid": "good", "warning": "warn", "invalid": "bad"}


def audit_page(audit: Json, bundle: Json, picture: Html) -> str:
    """From the answer of `audit_bundle`."""
    summary, inputs = audit["summary"], bundle["inputs"]
    start, goal = (inputs["world"]["places"][p] for p in (inputs["start"], *inputs["stops"]))
    sections = {
        "Summary": facts(
            {
                "World": inputs["world"]["name"],
                "Route": html.route(summary["path"]),
                "Cost": summary["cost"],
                "Charge covered": summary["charge_covered"],
                "Checker": audit["verdict"]["reason"],
                "Digest": audit["digest"],
            }
        ),
        "Details": _details(audit["details"]),
        "Evidence": _evidence(audit["evidence"]),
        "Constraints": join(
            (
                rules_table(audit["constraints"]["rules"]),
                *map(html.paragraph, audit["constraints"]["exemptions"]),
            )
        ),
        "Unknown": html.bullets(audit["unknown"], "Nothing is missing or stale."),
        "Charge": charge_section(_charges(bundle)),
        "Timeline": html.nothing("An audit drives nothing. A mission's report has its timeline."),
    }
    badge = _TONES[audit["status"]], audit["status"]
    return html.page(f"Audit: {start} to {goal}", badge, summary["text"], picture, sections)


def rules_table(rules: Sequence[Json]) -> Html:
    rows = []
    for rule in rules:
        rest = rule["count"] - len(rule["targets"])
        targets = join((*rule["targets"], *[f"and {rest} more"] * (rest > 0)), ", ")
        rows.append((rule["kind"], rule["source"], rule["reason"], targets))
    return table(("Kind", "Source", "Reason", "Applies to"), rows, "No constraint applied.")


def pose_text(pose: Json | None) -> str | None:
    return "x {x:.2f} m, y {y:.2f} m, yaw {yaw:.2f} rad".format_map(pose) if pose else None


def _details(details: Json) -> Html:
    keys = ("seq", "state", "result", "w", "soft", "risk", "cost", "confidence")
    columns = ("Step", "From", "To", "w", "Soft", "Risk", "Cost", "Confidence")
    parts = [table(columns, [[s[key] for key in keys] for s in details["steps"]], "No steps.")]
    if forecast := details["forecast"]:
        basis = "past runs" if forecast["learned"] else "the parameters"
        parts.append(
            html.paragraph(
                "Forecast: {metres:.1f} m in {seconds[low]:.0f} to {seconds[high]:.0f} s, using "
                "{charge[low]:.1f} to {charge[high]:.1f}% of the battery".format_map(forecast)
                + f", going by {basis}."
            )
        )
    parts.append(html.paragraph(details["note"]))
    if contracts := list(enumerate(details["contracts"], start=1)):
        parts += [heading("Contracts"), table(("Step", "{P} move {Q}"), contracts, "")]
    return join(parts)


def _evidence(evidence: Json) -> Html:
    readings = evidence["readings"]
    kinds = [readings[key] for key in ("occupancy", "believed_occupancy", "density")]
    places = dict.fromkeys(place for values in kinds for place in values)
    experience = {entry["transition"]: entry for entry in evidence["experience"]}
    edges = []
    for weight in evidence["weights"]:
        entry = experience.get(weight["transition"], {})
        edges.append((weight["transition"], weight["w"], *map(entry.get, ("confidence", "source"))))
    return join(
        (
            facts({"Battery, %": readings["battery"], "Pose": pose_text(readings["pose"])}),
            heading("Readings"),
            table(
                ("Place", "Occupancy", "Believed occupancy", "Density"),
                [(place, *(values.get(place) for values in kinds)) for place in places],
                "No occupancy or density was read.",
            ),
            heading("Weights and experience"),
            table(("Edge", "w", "Confidence", "Source"), edges, "No edge is driven."),
        )
    )


def _charges(bundle: Json) -> list[Charge]:
    inputs, contracts = bundle["inputs"], bundle["contracts"]
    if not inputs["energy"]:
        return []
    places = inputs["world"]["places"]
    return [
        Charge(places[inputs["start"]], None, inputs["energy"]["battery"]),
        *(Charge(places[c["post"]["place"]], tuple(c["post"]["charge"]), None) for c in contracts),
    ]

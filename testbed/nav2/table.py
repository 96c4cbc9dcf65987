"""The Markdown table of one run. A ratio of times is reported here, and never asserted."""

from collections.abc import Iterable
from dataclasses import dataclass, field

_HEADINGS = ("Scene", "Plain Nav2", "WorldBrain", "Ratio", "Target", "Met")


@dataclass
class Cell:
    outcome: str = ""
    seconds: float | None = None
    notes: list[str] = field(default_factory=list)
    passed: bool = False

    def __str__(self) -> str:
        ending = f"{self.outcome}, {self.seconds:.1f} s" if self.seconds else self.outcome
        return "; ".join(filter(None, [ending, *self.notes])) or "no result"


@dataclass
class Row:
    scene: str
    target: str
    most_ratio: float | None = None
    cells: dict[str, Cell] = field(default_factory=dict)

    def ratio(self) -> float | None:
        """WorldBrain's time over plain Nav2's, where both succeeded."""
        times = {n: c.seconds for n, c in self.cells.items() if c.outcome == "succeeded"}
        return times["worldbrain"] / times["plain"] if len(times) == 2 else None

    def met(self) -> str:
        if "worldbrain" not in self.cells:
            return "–"
        if not self.cells["worldbrain"].passed:
            return "**no**"
        if self.most_ratio is None:
            return "yes"
        if (ratio := self.ratio()) is None:
            return "no ratio"
        return "yes" if ratio <= self.most_ratio else "**no**"

    def columns(self) -> list[str]:
        ratio = self.ratio()
        return [
            self.scene,
            *(str(self.cells.get(driver, "–")) for driver in ("plain", "worldbrain")),
            f"{ratio:.2f}" if ratio else "–",
            f"{self.target}; ratio ≤ {self.most_ratio}" if self.most_ratio else self.target,
            self.met(),
        ]


def markdown(rows: Iterable[Row]) -> str:
    lines = [_HEADINGS, ["---"] * len(_HEADINGS), *(row.columns() for row in rows)]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)

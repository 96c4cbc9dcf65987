"""One self-contained page. It has no script, loads nothing, and escapes all that it is given."""

from __future__ import annotations

import base64
from collections.abc import Iterable, Mapping, Sequence
from html import escape
from typing import Literal

Tone = Literal["good", "warn", "bad"]
Row = Mapping[str, object]


class Html(str):
    """Markup that is safe as it stands. Any other text is escaped."""

    __slots__ = ()


_POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"
_FOLDED_FROM = 25  # rows
_STYLE = """
body { margin: 0 auto; max-width: 1000px; padding: 24px 16px 48px; color: #1c2430;
  background: #fff; font: 15px/1.5 system-ui, sans-serif; overflow-wrap: anywhere }
h1 { font-size: 26px; line-height: 1.25; margin: 0 0 8px }
h2 { font-size: 19px; margin: 32px 0 8px; padding-bottom: 4px; border-bottom: 1px solid #d5dae1 }
h3 { font-size: 15px; margin: 18px 0 4px }
img, svg { display: block; max-width: 100%; height: auto }
.badge { padding: 2px 10px; margin-right: 6px; border-radius: 12px; font-weight: 600; color: #fff }
.good { background: #17753c } .warn { background: #925c00 } .bad { background: #b3261e }
.none, footer { color: #5a6573 } footer { margin-top: 32px; font-size: 13px }
.scroll { overflow-x: auto }
table { border-collapse: collapse; width: 100%; font-size: 14px }
th, td { padding: 4px 14px 4px 0; text-align: left; vertical-align: top;
  border-bottom: 1px solid #eceff3 }
th { color: #5a6573; font-weight: 600; white-space: nowrap }
th[scope=row] { width: 9em }
td.short { white-space: nowrap; font-variant-numeric: tabular-nums }
td.long { min-width: 10em }
time span { white-space: nowrap; font-variant-numeric: tabular-nums }
summary { cursor: pointer; color: #1f5fbf }
svg text { font: 13px system-ui, sans-serif; fill: #5a6573 }
@media (max-width: 600px) {
  .stack tr:first-child, .stack td.empty { display: none }
  .stack tr { display: flow-root; padding: 6px 0; border-bottom: 1px solid #d5dae1 }
  .stack td { display: block; padding: 1px 0 1px 8.5em; border: 0; white-space: normal }
  .stack td::before { content: attr(data-column); float: left; margin-left: -8.5em; width: 8em;
    color: #5a6573; font-weight: 600 }
}
"""


def text(value: object) -> Html:
    """Isolated, so that a right-to-left name cannot reorder what stands around it."""
    if isinstance(value, Html):
        return value
    if value is None or value == "":
        return Html("–")
    if isinstance(value, bool):
        return Html("yes" if value else "no")
    if isinstance(value, float):
        return Html(f"{round(value, 3):.10g}")
    return Html("→".join(f'<bdi dir="ltr">{escape(part)}</bdi>' for part in str(value).split("→")))


def join(parts: Iterable[object], between: str = "") -> Html:
    return Html(escape(between).join(map(text, parts)))


def route(path: Sequence[str]) -> Html:
    return join(path, " → ") if path else text(None)


def time(iso: str | None) -> Html:
    """A line may break only between the date and the time. Empty if there is none."""
    parts = " ".join(f"<span>{escape(part)}</span>" for part in (iso or "").split("T"))
    return Html(f"<time>{parts}</time>" if iso else "")


def paragraph(words: str) -> Html:
    return Html(f"<p>{escape(words)}</p>" if words else "")


def heading(words: str) -> Html:
    return Html(f"<h3>{text(words)}</h3>")


def nothing(words: str) -> Html:
    return Html(f'<p class="none">{escape(words)}</p>')


def bullets(items: Sequence[object], otherwise: str) -> Html:
    listed = "".join(f"<li>{text(item)}</li>" for item in items)
    return Html(f"<ul>{listed}</ul>") if items else nothing(otherwise)


def facts(pairs: Mapping[str, object]) -> Html:
    rows = (
        f'<tr><th scope="row">{escape(k)}</th><td>{text(v)}</td></tr>' for k, v in pairs.items()
    )
    return Html(f"<table>{''.join(rows)}</table>")


def table(
    columns: Sequence[str],
    rows: Sequence[Sequence[object]],
    otherwise: str,
    fold: bool = True,
    stack: bool = False,
) -> Html:
    """On a phone it scrolls sideways, or with `stack` each row becomes a list of its cells."""
    if not rows:
        return nothing(otherwise)
    head = "".join(f"<th>{escape(column)}</th>" for column in columns)
    body = "\n".join(f"<tr>{''.join(map(_cell, columns, row))}</tr>" for row in rows)
    whole = f'<div class="scroll{" stack" * stack}"><table><tr>{head}</tr>\n{body}</table></div>'
    if fold and len(rows) >= _FOLDED_FROM:
        whole = f"<details><summary>{len(rows)} rows</summary>{whole}</details>"
    return Html(whole)


def sparse_table(rows: Iterable[Row], otherwise: str, fold: bool = True) -> Html:
    """Without the columns that are empty throughout."""
    rows = list(rows)
    columns = [key for key in next(iter(rows), {}) if any(_filled(row[key]) for row in rows)]
    cells = [[row[key] if _filled(row[key]) else None for key in columns] for row in rows]
    return table(columns, cells, otherwise, fold, stack=len(columns) > 2)


def sparse_facts(row: Row) -> Html:
    return facts({key: value for key, value in row.items() if _filled(value)})


def _filled(value: object) -> bool:
    return value not in (None, "")


def _cell(column: str, value: object) -> str:
    long = isinstance(value, str) and len(value) > 20
    kind = "empty" if value is None else "long" if long else "short"
    return f'<td class="{kind}" data-column="{escape(column)}">{text(value)}</td>'


def picture(png: bytes, description: str) -> Html:
    source = "data:image/png;base64," + base64.b64encode(png).decode()
    return Html(f'<img alt="{escape(description)}" src="{source}">')


def page(
    title: str, badge: tuple[Tone, str], lead: str, top: Html, sections: Mapping[str, Html]
) -> str:
    body = "\n".join(
        f"<section><h2>{escape(name)}</h2>\n{content}</section>"
        for name, content in sections.items()
    )
    return f"""<!doctype html>
<html lang="en"><head><meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="{_POLICY}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{escape(title)}</title><style>{_STYLE}</style></head>
<body><h1>{escape(title)}</h1>
<p><span class="badge {badge[0]}">{escape(badge[1])}</span> {escape(lead)}</p>
{top}
{body}
<footer>Written by <code>worldbrain report</code>.</footer></body></html>
"""

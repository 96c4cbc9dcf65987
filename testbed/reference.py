"""`make reference`: writes the generated part of docs/reference.md, and pins new public names."""

import json
from collections.abc import Iterable, Iterator

from testbed import surface
from worldbrain_ros.core.errors import Code
from worldbrain_ros.formats.limits import MAX_INTEGER, MAX_NAME_LENGTH
from worldbrain_ros.operations.operation import CHARACTERS_PER_VALUE, MB
from worldbrain_ros.operations.table import OPERATIONS

PAGE = surface.ROOT / "docs" / "reference.md"
PINNED = surface.ROOT / "test" / "released" / "surface.txt"
LIMITS = PINNED.with_name("limits.json")
MARK = "<!-- `make reference` writes everything below from the code. -->\n"


def table(head: Iterable[str], rows: Iterable[Iterable[str]]) -> str:
    head = list(head)
    lines = [head, ["---"] * len(head), *rows]
    return "\n".join(
        "| " + " | ".join(c.replace("|", r"\|") for c in line) + " |" for line in lines
    )


def kind(schema: surface.Schema, root: surface.Schema) -> str:
    schema = surface.resolved(schema, root)
    if options := schema.get("anyOf") or schema.get("oneOf"):
        return " or ".join(dict.fromkeys(kind(o, root) for o in options if o.get("type") != "null"))
    if "enum" in schema:
        return ", ".join(f"`{value}`" for value in schema["enum"])
    if "items" in schema:
        return f"list of {most(schema, 'Items')}{kind(schema['items'], root)}"
    if isinstance(values := schema.get("additionalProperties"), dict):
        return f"map of {most(schema, 'Properties')}names to {kind(values, root)}"
    if (length := schema.get("maxLength", MAX_NAME_LENGTH)) != MAX_NAME_LENGTH:
        return f"string of up to {length:,} characters"
    if schema.get("maximum", MAX_INTEGER) < MAX_INTEGER and "minimum" in schema:
        return f"{schema['type']} from {schema['minimum']:g} to {schema['maximum']:g}"
    return schema["type"]


def most(schema: surface.Schema, of: str) -> str:
    limit = schema[f"max{of}"]
    return f"{limit} × " if schema.get(f"min{of}") == limit else f"up to {limit:,} × "


def operations() -> Iterator[str]:
    yield "## Operations"
    yield (
        "Each is an MCP tool, unless its access is `operator`. All can be run with `worldbrain "
        "call`, `~/call` and `Brain.call`. Bold arguments are required."
    )
    yield (
        f"Unless a table says otherwise, a string has up to {MAX_NAME_LENGTH} characters and an "
        f"integer is at most {MAX_INTEGER:,}. Over ROS the arguments travel as JSON text, of up to "
        f"1 MB and {MB // CHARACTERS_PER_VALUE:,} values. Each comma and each `[` counts as a "
        "value. Anything beyond a limit is refused as `invalid_argument`."
    )
    for name, operation in OPERATIONS.items():
        takes, gives = operation.input_schema(), operation.output_schema()
        yield f"### `{name}`"
        yield operation.description
        rows = [
            (
                f"**`{key}`**" if key in takes.get("required", ()) else f"`{key}`",
                kind(field, takes),
                field.get("description", "")
                + (f" Default: `{json.dumps(field['default'])}`." if field.get("default") else ""),
            )
            for key, field in takes["properties"].items()
        ]
        if rows:
            yield table(("Argument", "Type", "Meaning"), rows)
        fields = ", ".join(f"`{key}`" for key in gives.get("properties", ()))
        if operation.size > MB:
            size, values = operation.size // MB, operation.most_values
            yield f"As JSON text, its arguments may have {size} MB and {values:,} values."
        yield f"Access: `{operation.level}`." + (f" Gives {fields}." if fields else "")


def sections() -> Iterator[str]:
    yield "## Commands"
    yield table(
        ("Command", "Options"),
        (
            (
                f"`{parser.prog}`",
                " ".join(
                    f"`{(o.option_strings or [o.metavar or o.dest.upper()])[-1]}`" for o in options
                ),
            )
            for parser in surface.commands()
            if (options := surface.options(parser))
        ),
    )
    yield "`--help` explains each."
    yield from operations()
    yield "## Parameters"
    yield "They are read at start-up. Without ROS, `--param NAME=VALUE` sets those of the brain."
    for executable in surface.PARAMETERS:
        yield f"### `{executable}`"
        yield table(
            ("Name", "Default", "Allowed", "Meaning"),
            (
                (
                    f"`{name}`",
                    f"`{json.dumps(info.default)}`",
                    surface.allowed(info),
                    info.description,
                )
                for name, info in surface.parameters(executable).items()
            ),
        )
    yield "## Codes"
    yield table(("Code", "Meaning"), ((f"`{code}`", code.meaning) for code in Code))


def page() -> str:
    return PAGE.read_text().partition(MARK)[0] + MARK + "\n" + "\n\n".join(sections()) + "\n"


def pinned_limits() -> dict[str, float]:
    return dict(json.loads(LIMITS.read_text()))


def pinned() -> set[str]:
    return set(PINNED.read_text().splitlines())


if __name__ == "__main__":
    PAGE.write_text(page())
    PINNED.write_text("".join(f"{fact}\n" for fact in sorted(pinned() | surface.facts())))
    limits = pinned_limits()
    limits |= {name: max(most, limits.get(name, most)) for name, most in surface.limits().items()}
    LIMITS.write_text(json.dumps(limits, indent=0, sort_keys=True) + "\n")

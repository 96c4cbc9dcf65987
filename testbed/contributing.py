"""Applies a worked example from CONTRIBUTING.md to a copy of the package."""

import re
import shutil
from pathlib import Path

import worldbrain_ros
from testbed.data import ROOT


def with_example(heading: str, folder: Path) -> None:
    """Copy the package into `folder`, with the section's new file and its one line of a table."""
    package = Path(worldbrain_ros.__file__).parent
    being_written = shutil.ignore_patterns("*.pyc.*")  # by another worker's import
    shutil.copytree(package, folder / package.name, ignore=being_written)
    page = (ROOT / "CONTRIBUTING.md").read_text(encoding="utf-8")
    section = page.partition(f"## {heading}\n")[2].partition("\n## ")[0]
    module, row = re.findall(r"```(?:python\n|diff\n\+)(.*?)```", section, re.DOTALL)
    new_file, table_file = re.findall(r"`(worldbrain_ros/\S+\.py)`", section)
    (table,) = re.findall(r"to `(\w+)` in `worldbrain_ros/", section)
    (folder / new_file).write_text(module, encoding="utf-8")
    source = (folder / table_file).read_text(encoding="utf-8")
    (start,) = re.findall(rf"^{table} = .\n", source, re.MULTILINE)
    (folder / table_file).write_text(source.replace(start, start + row), encoding="utf-8")

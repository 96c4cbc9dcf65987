"""The files that commands read and write."""

from __future__ import annotations

import argparse
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING

from worldbrain_ros.cli.connection import state_dir
from worldbrain_ros.cli.options import refuse
from worldbrain_ros.core.errors import BrainError, Code

if TYPE_CHECKING:
    from worldbrain_ros.store.database import Database


@contextmanager
def existing_store(args: argparse.Namespace) -> Iterator[Database]:
    """The store that the options name. Unlike a brain, this never makes one."""
    from worldbrain_ros.store.database import FILE_NAME, Database
    from worldbrain_ros.store.failures import explained

    if not args.ros:
        refuse(args, "needs --ros", "namespace")
    folder = state_dir(args)
    with explained(folder):
        found = (folder / FILE_NAME).is_file()
    if not found:
        remedy = "Name the state folder with --state, or a default one with --sim or --ros."
        raise BrainError(Code.STORAGE, f"{folder} holds no journal. {remedy}")
    with closing(Database(folder)) as db:
        yield db


def refuse_overwriting(output: Path, *inputs: Path) -> None:
    """Refuse to write over an input, under whatever name or link."""
    from worldbrain_ros.formats.files import file_and_graph

    for source in inputs:
        try:
            same = output.samefile(file_and_graph(source)[0])
        except OSError:
            continue
        if same:
            message = f"{output} is the input {source}. Name another file for the output."
            raise BrainError(Code.INVALID_ARGUMENT, message)


def write_out(args: argparse.Namespace, content: str) -> None:
    """Write a bundle or a page to --out. A lone surrogate in someone's text stays escaped."""
    from worldbrain_ros.formats.writers import write_file

    file: Path = args.out
    if args.world:
        refuse_overwriting(file, Path(args.world))
    try:
        if file.is_file():
            with file.open("rb") as existing:
                if existing.read(15) == b"SQLite format 3":
                    raise BrainError(Code.INVALID_ARGUMENT, f"--out: {file} is a database.")
        with suppress(FileExistsError):
            file.parent.mkdir(parents=True)
    except OSError as error:
        raise BrainError(Code.STORAGE, f"{file} cannot be written: {error.strerror}.") from None
    write_file(file, content.encode(errors="backslashreplace"))

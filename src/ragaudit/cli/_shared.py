"""What the subcommands have in common."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Annotated

import orjson
import typer

from ragaudit.core.files import json_bytes, replacing

JsonFlag = Annotated[bool, typer.Option("--json", help="Print JSON instead of text.")]


def new_app() -> typer.Typer:
    return typer.Typer(add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)


def _is_stdout(path: Path) -> bool:
    return str(path) == "-" or (path.exists() and os.path.samestat(path.stat(), os.fstat(1)))


@contextmanager
def writing(path: Path) -> Iterator[IO[bytes]]:
    """A file that the user named. If it is standard output, later messages go to standard error."""
    if _is_stdout(path):
        sys.stdout.flush()
        sys.stdout = sys.stderr
        with open(1, "wb", closefd=False) as stream:
            yield stream
    else:
        # A device or a pipe is written to, and a link is followed. Neither is replaced.
        with path.open("wb") if path.exists() and not path.is_file() else replacing(path.resolve()) as file:
            yield file


def print_json(value: object) -> None:
    print(json_bytes(value, orjson.OPT_INDENT_2).decode())

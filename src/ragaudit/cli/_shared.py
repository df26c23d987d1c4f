"""What the subcommands have in common."""

from typing import Annotated

import orjson
import typer

from ragaudit.files import json_bytes

JsonFlag = Annotated[bool, typer.Option("--json", help="Print JSON instead of text.")]


def new_app() -> typer.Typer:
    return typer.Typer(add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)


def print_json(value: object) -> None:
    print(json_bytes(value, orjson.OPT_INDENT_2).decode())

"""Writes docs/commands.md from the real --help: python -m tests.docs.command_reference"""

from pathlib import Path

from ragaudit.cli import COMMANDS
from tests.support.commands import ragaudit

PAGE = Path(__file__).parents[2] / "docs/commands.md"
INTRODUCTION = """\
# Commands

| Exit status | Meaning |
|---|---|
| 0 | Fine |
| 1 | The thing examined is bad: problems were found, or a regression |
| 2 | It could not be examined in full. Output so far is still written |

`check`, `score` and `validate` also work outside a project. The rest find the project from any folder in it.
This page is each command's `--help`; `python -m tests.docs.command_reference` writes it.
"""


def help_of(*command):
    text = ragaudit(*command, "--help", env={"COLUMNS": "80"}).stdout
    subcommands = [line.split()[0] for line in text.partition("\nCommands:\n")[2].splitlines()]
    if subcommands:
        return "\n".join(help_of(*command, name) for name in subcommands)
    return f"## {' '.join(command)}\n\n```text\n{text}```\n"


def command_reference():
    return "\n".join([INTRODUCTION, *map(help_of, COMMANDS)])


if __name__ == "__main__":
    PAGE.write_text(command_reference())

"""The `ragaudit` command. Each subcommand is a module with an `app`, imported only when it runs."""

import argparse
import gc
import io
import logging
import os
import sys
from importlib import import_module

from ragaudit import __version__
from ragaudit.core.errors import RagauditError, suggest

COMMANDS = {
    "init": "Make a project of your own, with git and DVC ready",
    "dashboard": "Open the dashboard",
    "status": "Show the findings so far and the next step",
    "spike": "Find out by experiment how the system under test behaves",
    "import": "Bring in cases, traces, labels or production logs",
    "export": "Write labels as CSV",
    "restore": "Bring back labels, notes and reviews that are not counted",
    "forget": "Remove a user's or a period's production traces",
    "check": "Check a dataset against its corpus",
    "add": "Add judges of citations, or for traces with no expected answer",
    "score": "Evaluate recorded traces",
    "estimate": "Show what the next run would cost, without calling a model",
    "validate": "Measure a judge on traces that carry a label",
    "improve": "Propose better examples, wording or models for a judge",
    "final": "Measure on held-out cases or judge-test labels, on record",
    "runs": "List the runs that can be compared, or name one",
    "compare": "Say whether one run is better or worse than another",
    "sweep": "Find the best of many settings, for a fraction of the calls",
    "diagnose": "Find out what limits the system, and what each change would gain",
    "sabotage": "Break the system on purpose, to test the evals",
    "gate": "Fail a CI job when the system got worse",
    "monitor": "Show what fails in production logs, and since when",
    "report": "Write the findings as one HTML file",
    "reproduce": "Say what differs between a manifest and now",
    "workspaces": "List or remove the AnythingLLM workspaces that ragaudit made",
    "upgrade": "Update dvc.yaml to this version of ragaudit",
    "stage": "Run one stage of the pipeline (dvc.yaml calls this)",
}

# Cases and traces are many long-lived objects, which the garbage collector would walk again and again.
COLLECT_AFTER = 200_000

_NO_USAGE_REPORTS = {
    "DVC_NO_ANALYTICS": "1",
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "LITELLM_LOCAL_MODEL_COST_MAP": "True",
    # Looking for plugins slows every command, and one such as Logfire's would report our records.
    "PYDANTIC_DISABLE_PLUGINS": "__all__",
}


def _parser() -> argparse.ArgumentParser:
    # argparse at the top level keeps --help, and every stage of the pipeline, from importing typer.
    parser = argparse.ArgumentParser(
        prog="ragaudit",
        usage="ragaudit COMMAND [ARGS]...",
        description="Evaluate a RAG application with numbers you can defend.",
        epilog="commands:\n"
        + "\n".join(f"  {name:<12}{job}" for name, job in COMMANDS.items())
        + "\n\n`ragaudit COMMAND --help` says more. Exit status: 0 fine, 1 the thing examined is bad,"
        + "\n2 it could not be examined in full.",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("--version", action="version", version=f"ragaudit {__version__}")
    return parser


def _keep_cases() -> None:
    from ragaudit.storage.project import Project

    if project := Project.nearest():
        from ragaudit.dataset.recovery import keep_cases

        keep_cases(project)


def _run(command: str, arguments: list[str]) -> None:
    if command not in COMMANDS:
        raise RagauditError(f"'{command}' is not a command. {suggest(command, COMMANDS)}")
    if command not in ("init", "stage") and "--help" not in arguments:
        _keep_cases()
    module = import_module(f"ragaudit.cli.{'import_' if command == 'import' else command}")
    module.app(arguments, prog_name=f"ragaudit {command}")


def main() -> None:
    os.environ.update(_NO_USAGE_REPORTS)
    gc.set_threshold(COLLECT_AFTER)
    if isinstance(sys.stdout, io.TextIOWrapper):
        # A pipe on Windows, or an ASCII locale, would refuse most of the world's text.
        sys.stdout.reconfigure(encoding="utf-8", errors="replace")
    logger = logging.getLogger("ragaudit")
    logger.addHandler(logging.StreamHandler())
    logger.setLevel(logging.INFO)
    logger.propagate = False
    command, *arguments = sys.argv[1:] or ["--help"]
    if command.startswith("-"):
        _parser().parse_args([command])
    try:
        _run(command, arguments)
    except RagauditError as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(2)
    except OSError as error:
        place = f"{error.filename}: " if error.filename else ""
        print(f"error: {place}{error.strerror or error}. Fix that and run it again.", file=sys.stderr)
        sys.exit(2)
    except KeyboardInterrupt:
        sys.exit(130)
    except Exception:
        # A fault of ours must not exit 1, which says that the thing examined is bad.
        sys.excepthook(*sys.exc_info())
        sys.exit(2)
    finally:
        gc.freeze()  # spares it one last walk, at exit

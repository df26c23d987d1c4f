"""The gate as a test. pytest imports this at every start, so the rest is imported only when it is used."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

import pytest

_FLAG = "--ragaudit-update"
_UPDATED = pytest.StashKey[list[Path]]()


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.getgroup("ragaudit").addoption(
        _FLAG, action="store_true", help="Replace each ragaudit_gate's baseline, instead of checking it."
    )


def pytest_terminal_summary(terminalreporter: pytest.TerminalReporter, config: pytest.Config) -> None:
    for path in config.stash.get(_UPDATED, []):
        terminalreporter.line(f"ragaudit wrote {path}. Commit it.")


def _default_baseline(test: pytest.Item) -> Path:
    from ragaudit.core.files import digest

    name = test.nodeid.partition("::")[2].replace("::", ".")
    # A parameter may hold anything, and some file systems ignore letter case.
    if not re.fullmatch(r"[\w.]{1,100}", name):
        name = f"{re.sub(r'[^A-Za-z0-9_.]+', '-', name)[:100].strip('-')}-{digest(name)[:8]}"
    return test.path.parent / "baselines" / test.path.stem / f"{name}.json"


@pytest.fixture
def ragaudit_gate(request: pytest.FixtureRequest) -> Callable[..., None]:
    """Call it with what `ragaudit.evaluate` returned. The test fails unless the gate passes."""
    used: set[Path] = set()

    def gate(run: Any, baseline: str | Path | None = None, **limits: Any) -> None:
        __tracebackhide__ = True
        from ragaudit.api.comparing import assert_no_regression
        from ragaudit.api.evaluation import Evaluation

        if not isinstance(run, Evaluation):
            pytest.fail(f"ragaudit_gate takes what ragaudit.evaluate returned, not {run!r:.80}.")
        path = request.path.parent / baseline if baseline else _default_baseline(request.node)
        if path in used:
            pytest.fail(f'Two runs in this test would share {path}. Give each its own baseline="FILE.json".')
        used.add(path)
        if not request.config.getoption(_FLAG):
            if not path.is_file():
                pytest.fail(f"{run}\n\nThere is no baseline yet. To make this run {path}: pytest {_FLAG}")
            try:
                return assert_no_regression(path, run, **limits)
            except AssertionError as error:
                report = f"{error}\n\nTo accept this run as the new baseline: pytest {_FLAG}"
            pytest.fail(report, pytrace=False)
        errors = sum(
            bool(each.error) or any(v.result == "error" for v in each.verdicts.values())
            for each in run.scores
        )
        if errors > limits.get("max_error_rate", 0) * len(run.scores):
            pytest.fail(f"{run}\n\nTraces with errors: {errors:,}. {path} was not written. Fix them first.")
        run.save(path, traces=False)
        request.config.stash.setdefault(_UPDATED, []).append(path)
        return None

    return gate

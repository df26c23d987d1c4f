"""Choosing among the runs, and naming one in an address.

An address holds where the run was and its id, as in `workspace:baseline@3f2a1b9c00`. The id finds the same
run after the workspace or a branch has moved on. A name alone, as on the command line, works too.
"""

import re
from collections.abc import Collection, Sequence
from contextlib import suppress

import streamlit as st

from dashboard.parts import address
from dashboard.parts.frame import stop_empty
from dashboard.parts.text import notice
from ragaudit.core.errors import RagauditError, quoted
from ragaudit.experiments.listing import ListedRun, Listing, list_runs
from ragaudit.experiments.pairing import find_run
from ragaudit.experiments.results import ID_LENGTH, Run
from ragaudit.storage.project import Project
from ragaudit.views.runs import whereabouts

MOST_RUNS = 8
_ADDRESS = re.compile(rf"(?P<name>.*?)(?:(?:^|@)(?P<id>[0-9a-f]{{{ID_LENGTH}}}))?", re.DOTALL)


def all_runs(project: Project) -> Listing:
    """With none, the page ends in an empty state."""
    if not (listing := list_runs(project)).runs:
        for line in listing.left_out:
            notice(line, "warn")
        stop_empty("No results yet", "Run `dvc repro` in your project. The Overview page says what it needs.")
    return listing


def run_address(run: Run) -> str:
    """For links, as in `link_to("traces", "Open", run=run_address(run))`."""
    return run.id if run.experiment.kind == "kept" else f"{run.name}@{run.id}"


def _by_name(listing: Listing, name: str) -> ListedRun | None:
    listed = (each for each in listing.runs.values() if any(run.name == name for run in each.copies))
    if found := next(listed, None):
        return found
    with suppress(RagauditError):
        return listing.of(find_run(listing.project, name)) if name.isprintable() else None
    return None


def addressed(listing: Listing, asked: str) -> ListedRun | None:
    """The very run that an address names. The page says so if it is unknown, or has changed since."""
    parts = _ADDRESS.fullmatch(asked)
    name, run_id = (parts["name"], parts["id"]) if parts else (asked, None)
    now, then = _by_name(listing, name) if name else None, listing.runs.get(run_id or "")
    if now and run_id in (None, now.id):
        return now
    if then:
        if now:
            notice(
                f"{name} has changed since this address was made. This is the run as it was: {then.label}."
            )
        return then
    if now:
        notice(f"{name} has changed since this address was made, and the earlier run is not here.", "warn")
    else:
        notice(
            f"The run {quoted(asked)} is unknown here. It may be on another machine, or have been removed. "
            "`git pull` and `dvc exp pull` fetch other people's runs.",
            "warn",
        )
    return None


def asked_run(listing: Listing, name: str, default: ListedRun | None) -> ListedRun | None:
    """None also where the address names a run that is not here."""
    return addressed(listing, asked) if (asked := address.read(name)) else default


def asked_runs(listing: Listing, name: str, default: Sequence[ListedRun]) -> list[ListedRun]:
    if name not in st.query_params:
        return list(default)
    found = (addressed(listing, asked) for asked in address.read_all(name)[:MOST_RUNS])
    return list({each.id: each for each in found if each}.values())


def _options(listing: Listing, chosen: Sequence[ListedRun]) -> dict[str, str]:
    runs = {**listing.runs, **{each.id: each for each in chosen}}.values()
    return {run_address(each.run): f"{each.label} · {whereabouts(each)}" for each in runs}


def run_box(
    label: str, listing: Listing, name: str, chosen: ListedRun | None, clears: Collection[str] = ()
) -> None:
    options = _options(listing, [chosen] if chosen else [])
    bound = address.bound(name, chosen and run_address(chosen.run), clears)
    st.selectbox(
        label, options, 0 if chosen else None, options.__getitem__, placeholder="Choose a run", **bound
    )


def runs_box(
    label: str,
    listing: Listing,
    name: str,
    chosen: Sequence[ListedRun],
    clears: Collection[str] = (),
    *,
    hide_label: bool = False,
) -> None:
    labels = {run_address(each.run): each.label for each in (*listing.runs.values(), *chosen)}
    bound = address.bound(name, [run_address(each.run) for each in chosen], clears)
    st.multiselect(
        label,
        labels,
        None,
        labels.__getitem__,
        max_selections=MOST_RUNS,
        placeholder=label,
        label_visibility="collapsed" if hide_label else "visible",
        **bound,
    )


def _in_workspace(listing: Listing) -> list[ListedRun]:
    """The baseline first. With no results there, the latest run."""
    here = [each for each in listing.runs.values() if each.in_workspace] or list(listing.runs.values())[:1]
    return sorted(here, key=lambda each: (each.run.variant != listing.baseline, each.run.variant))


def pick_run(listing: Listing, name: str = "run", clears: Collection[str] = ()) -> Run:
    """A select box for the address's `name`. The page ends here if that run is unknown."""
    chosen = asked_run(listing, name, _in_workspace(listing)[0])
    run_box("Run", listing, name, chosen, clears)
    if chosen is None:
        st.stop()
    address.pin(**{name: run_address(chosen.run)})
    return chosen.run


def pick_runs(listing: Listing, name: str = "runs", clears: Collection[str] = ()) -> list[Run]:
    """At first: the workspace's variants, and the run that its baseline came from."""
    first, *others = _in_workspace(listing)
    chosen = asked_runs(listing, name, [each for each in (first, first.origin, *others[:4]) if each])
    runs_box("Runs", listing, name, chosen, clears)
    if not chosen:
        stop_empty("Nothing chosen", "Choose one or more runs above.")
    address.pin(**{name: [run_address(each.run) for each in chosen]})
    return [each.run for each in chosen]


def short_names(listing: Listing, runs: Sequence[Run]) -> list[str]:
    return [listing.of(run).label for run in runs]

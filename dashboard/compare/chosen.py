"""The runs that the address chooses, and their comparisons."""

import threading
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

import streamlit as st

from dashboard.parts.links import Links
from ragaudit.core.errors import RagauditError
from ragaudit.core.files import digest
from ragaudit.experiments.comparison import Comparison, compare_runs, primary_metric
from ragaudit.experiments.listing import ListedRun, Listing
from ragaudit.experiments.pairing import labels_for
from ragaudit.experiments.results import Run
from ragaudit.labels.settling import PeopleLabels
from ragaudit.views.against_reference import Summaries
from ragaudit.views.settled import settled

_DRAWING_S = 0.1


@st.cache_resource(max_entries=10, show_spinner=False, hash_funcs={Run: Run.fingerprint, dict: digest})
def _compared(before: Run, after: Run, primary: str, labels: PeopleLabels) -> Comparison:
    return compare_runs(before, after, primary, labels)


def _prepare(before: Run, after: Run, primary: str, labels: PeopleLabels) -> None:
    with suppress(RagauditError):  # Runs have no scores while DVC writes them anew.
        _compared(before, after, primary, labels)


def compare_ahead(listing: Listing) -> None:
    """Have ready the verdict that is shown first."""
    if (latest := listing.latest()) and latest.origin:
        before, after = latest.origin.run, latest.run
        labels = labels_for(*(each.run for each in listing.runs.values()))
        Summaries(before, primary_metric(before, after), labels).of(after)


@dataclass(frozen=True, kw_only=True)
class Chosen:
    """`run` is set against `reference`. `also` are further runs to show beside them."""

    listing: Listing
    reference: ListedRun
    run: ListedRun | None
    also: list[ListedRun]
    primary: str
    links: Links

    @property
    def columns(self) -> list[ListedRun]:
        return list({each.id: each for each in (self.reference, self.run, *self.also) if each}.values())

    @cached_property
    def runs(self) -> list[Run]:
        return settled(each.run for each in self.columns)

    @property
    def names(self) -> list[str]:
        return [each.label for each in self.columns]

    @cached_property
    def labels(self) -> PeopleLabels:
        return labels_for(self.reference.run, *(each.run for each in self.listing.runs.values()))

    @cached_property
    def summaries(self) -> Summaries:
        return Summaries(self.reference.run, self.primary, self.labels)

    def compare_soon(self) -> None:
        """While the user reads, so that the other views open at once."""
        if self.run:
            threading.Timer(
                _DRAWING_S, _prepare, (self.reference.run, self.run.run, self.primary, self.labels)
            ).start()

    def against_reference(self, other: ListedRun) -> Comparison:
        return _compared(self.reference.run, other.run, self.primary, self.labels)

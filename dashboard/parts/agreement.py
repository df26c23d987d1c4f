"""How far the people who labelled agree."""

from collections.abc import Mapping

from dashboard.parts.frame import section
from dashboard.parts.text import show
from ragaudit.labels.agreement import agreements
from ragaudit.labels.book import Label
from ragaudit.views.markup import table


def show_agreement(labels: Mapping[str, Label]) -> None:
    if not (found := agreements(labels.values())):
        return
    disputed = sum(label.disputed for label in labels.values())
    section(
        "Agreement between people",
        f"Disagreements left to settle: {disputed}. They count for no rate until they are settled "
        "on the Labelling page, under Disputed or skipped.",
    )
    rows = [
        [
            " and ".join(each.authors),
            str(each.same),
            "no variation" if each.kappa is None else f"{each.kappa:.2f}",
        ]
        for each in found
    ]
    show(table(["People", "Same label", "Cohen's kappa"], rows))

import streamlit as st

from dashboard.judges.judge_dev import show_judge_dev
from dashboard.judges.verdicts import rate_tiles
from dashboard.parts.acting import with_desks
from dashboard.parts.agreement import show_agreement
from dashboard.parts.frame import link_to, section, start_page
from dashboard.parts.judge_view import pick_judge
from dashboard.parts.text import notice, show
from ragaudit.config.params import load_config
from ragaudit.config.validation import ValidationSettings
from ragaudit.core.errors import counted
from ragaudit.evaluators.judges import load_judges
from ragaudit.labels.book import on_side, open_books
from ragaudit.labels.rates import describe_rate
from ragaudit.labels.standing import JudgeRecord, LabelCounts
from ragaudit.labels.validation import judge_record, single_judge_panel
from ragaudit.storage.project import Project
from ragaudit.views.markup import badge, block, prose, table


def labelled(counts: LabelCounts) -> str:
    return f"{counts.passes} pass, {counts.fails} fail"


def show_judge_test(name: str, record: JudgeRecord, needs: ValidationSettings) -> None:
    section(
        "Judge-test",
        f"Validated means at least {needs.min_passes} passes and {needs.min_fails} fails from people, with "
        f"TPR {needs.min_tpr:g}, TNR {needs.min_tnr:g} and a share decided of {needs.min_decided:g} or more. "
        "Its disagreements are never shown.",
    )
    command = f"`ragaudit final judges --judge {name}`"
    if (test := record.test) is None:
        show(
            block(
                prose(f"Not measured for this model and prompt. When the prompt is final, run {command}."),
                "text",
            )
        )
    else:
        show(rate_tiles(test))
        if test.pending:
            notice(f"Labels added or changed since: {test.pending}. Run {command} to count them.")
    if record.uses:
        rows = [
            [
                use.at[:10],
                use.author.name,
                f"{use.model or 'rule'}, {use.fingerprint[:8]}",
                "people's" if use.labelled_by == "person" else "a model's",
                describe_rate(use.rates.tpr),
                describe_rate(use.rates.tnr),
            ]
            for use in record.uses
        ]
        with st.expander(f"Uses on record: {len(rows)}"):
            show(table(["When", "By", "Judge", "Labels", "TPR", "TNR"], rows))


@with_desks
def show_judges(project: Project) -> None:
    config = load_config(project)
    judges = load_judges(project)
    books = open_books(project, judges)
    panels = {name: single_judge_panel(project, config, judge) for name, judge in judges.items()}
    records = {name: judge_record(project, config, book, panels[name]) for name, book in books.items()}
    show(
        table(
            ["Judge", "Decided by", "Status", "Judge-dev labels", "Judge-test labels"],
            [
                [
                    block(name, tag="b"),
                    panels[name].pins()[name].judged_by,
                    badge(record.standing, "good" if record.validated else "warn"),
                    labelled(record.dev_labels),
                    labelled(record.test_labels),
                ]
                for name, record in records.items()
            ],
        )
    )
    with st.container(horizontal=True, vertical_alignment="center"):
        judge = pick_judge(judges)
        link_to("labelling", "Label traces for it", judge=judge.name)
    by, labels = books[judge.name].answer_key()
    if by == "model":
        notice(
            "A model made these labels, so the rates say how far two machines agree. "
            "Your first label for this judge takes their place.",
            "warn",
        )
    if earlier := [label.asked for label in labels.values() if label.asked != judge.question]:
        notice(
            f"{counted(len(earlier), 'label')} answered another wording of this judge's question: "
            f"{earlier[-1]}\nIf its meaning has changed, save the judge under a new name and label afresh.",
            "warn",
        )
    show_judge_test(judge.name, records[judge.name], config.validation)
    show_judge_dev(project, config, books[judge.name], on_side(labels, "dev"))
    show_agreement(books[judge.name].labels("person"))


show_judges(start_page("Judges", "How often each judge agrees with your labels, and where it does not."))

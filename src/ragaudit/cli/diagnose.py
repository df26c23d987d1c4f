import sys
from typing import Annotated

import typer

from ragaudit.cli._shared import JsonFlag, new_app, print_json
from ragaudit.core.terminal import plain, print_table
from ragaudit.evaluators.metrics import title
from ragaudit.storage.project import Project
from ragaudit.tuning.diagnosis.records import QUESTIONS, Diagnosis, DiagnosisCost, diagnosis_file
from ragaudit.views import diagnosis as words

app = new_app()


def _remedies(diagnosis: Diagnosis) -> list[str]:
    lines = [] if diagnosis.remedies else ["", words.nothing_found(diagnosis)]
    for rank, each in enumerate(diagnosis.remedies, 1):
        details = [
            *words.effects(each),
            each.note,
            f"Price: {words.price(each)}",
            f"{words.how_to_try(each)}: {each.command}",
        ]
        lines += [
            "",
            f"{rank}. {each.change}: removes {words.removes(each)} ({words.MEASURED_ON[each.measured_on]})",
        ]
        lines += [f"   {line}" for line in details if line]
    if together := diagnosis.together:
        lines += ["", f"Together: {together.command}"]
        lines += [
            f"   {title(name)}: {new}, against {old} now" for name, (old, new) in together.metrics.items()
        ]
        lines += [f"   {words.TOGETHER}"] * bool(together.metrics)
    return lines + [f"To find the best mix: {diagnosis.sweep}"] * bool(diagnosis.sweep)


def _print(diagnosis: Diagnosis) -> None:
    print(plain("\n".join([words.headline(diagnosis), *_remedies(diagnosis)])))
    if diagnosis.others:
        print()
        print_table(
            ["Also tried", "Finding", "Effect", "How"],
            (
                [
                    each.change,
                    each.finding,
                    "\n".join(words.effects(each)),
                    words.MEASURED_ON[each.measured_on],
                ]
                for each in diagnosis.others
            ),
        )
    for topic, question in QUESTIONS.items():
        lines = words.remarks(diagnosis, topic)
        if topic == "model":
            lines += [
                f"No failure, given {name.lower()}: {each}" for name, each in diagnosis.by_passages.items()
            ]
        if lines:
            print(plain("\n   ".join([f"\n{question}", *lines])))
    print(plain(f"\n{diagnosis.judges}"))
    if diagnosis.spend.calls:
        print(f"The judges took {diagnosis.spend}.")
    if not (diagnosis.spent or diagnosis.estimate.is_free):
        print(plain(f"No call was made. --spend would make {words.estimate_text(diagnosis.estimate)}."))


def _announce(estimate: DiagnosisCost) -> None:
    print(plain(f"Estimate: {words.estimate_text(estimate)}."), file=sys.stderr)


@app.command()
def diagnose(
    variant: Annotated[str | None, typer.Option(help="The variant to diagnose, if not the baseline.")] = None,
    cases: Annotated[int | None, typer.Option(min=1, help="Use at most this many dev cases.")] = None,
    spend: Annotated[bool, typer.Option("--spend", help="Allow calls to models and to the system.")] = False,
    embed_all: Annotated[
        bool, typer.Option("--embed-all", help="Try dense search on a large corpus too.")
    ] = False,
    as_json: JsonFlag = False,
) -> None:
    """Find out by experiment what limits the system, and what each change would gain.

    Without --spend, only what is free or stored is tried, and the rest is estimated. Exit 2 if an experiment
    ended in an error.
    """
    from ragaudit.tuning.diagnosis.diagnose import diagnose as run

    project = Project.find()
    diagnosis = run(project, variant, limit=cases, spend=spend, embed_all=embed_all, announce=_announce)
    diagnosis.save(project.root / diagnosis_file(diagnosis.variant))
    if as_json:
        print_json(diagnosis.to_json())
    else:
        _print(diagnosis)
        print(
            f"Stored in {diagnosis_file(diagnosis.variant)}. The dashboard's Diagnose page shows the cases."
        )
    raise typer.Exit(2 if any(each.failed for each in diagnosis.not_tried) else 0)

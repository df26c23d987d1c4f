"""Labels, notes and reviews that exist but are not counted, and bringing them back."""

import shlex
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

from pydantic import Field

from ragaudit.core.conversations import cluster_hash, clusters_of
from ragaudit.core.errors import RagauditError, suggest
from ragaudit.core.files import write_bytes
from ragaudit.core.stored import Record
from ragaudit.dataset.heldout import heldout_questions
from ragaudit.dataset.seen import seen_so_far, update_seen
from ragaudit.evaluators.judges import Judge, load_judges
from ragaudit.labels.book import LabelEvent, example_questions
from ragaudit.labels.orphans import Orphans, find_orphans, last_judge_file
from ragaudit.labels.renames import JudgeRename, Renames
from ragaudit.storage.elsewhere import (
    AbsentEvent,
    absent_work,
    companions,
    copy_here,
    count_work,
    dismiss,
    dismissed,
    in_words,
)
from ragaudit.storage.events import Events, current_person
from ragaudit.storage.journal import restore_events
from ragaudit.storage.project import Project

RESTORE = "ragaudit restore"


class Uncounted(Record):
    """`counts` is by folder under data/. There is no `command` where none is certain to be right."""

    counts: dict[str, int]
    why: str
    command: str | None
    events: list[str] = Field(exclude=True)

    def __str__(self) -> str:
        advice = f" To bring them back, run `{self.command}`." if self.command else ""
        return f"Not counted: {in_words(self.counts)}, {self.why}.{advice}"


def _elsewhere(events: Sequence[AbsentEvent]) -> Iterator[Uncounted]:
    by_holder: dict[str, list[AbsentEvent]] = defaultdict(list)
    for event in events:
        by_holder[event.holders[0] if event.holders else ""].append(event)
    for holder, held in sorted(by_holder.items()):
        if not holder:
            why, command = "whose files git removed, as with a deleted branch or worktree", RESTORE
        else:
            place = "in the worktree" if Path(holder).is_absolute() else "on the branch"
            why, command = f"only {place} {holder}", f"{RESTORE} --from {shlex.quote(holder)}"
        if counts := count_work(held):
            yield Uncounted(counts=counts, why=why, command=command, events=[each.id for each in held])


def _of_a_missing_judge(project: Project, orphans: Orphans) -> Uncounted:
    why, command = f"of the judge '{orphans.judge}', ", None
    rename = f"{RESTORE} --judge {orphans.judge}"
    if orphans.renamed_to:
        why, command = f"{why}which is now called '{orphans.renamed_to}'", RESTORE
    elif len(orphans.candidates) == 1:
        why += f"whose file is gone. Check that '{orphans.candidates[0]}' is the same judge, renamed"
        command = f"{rename}={orphans.candidates[0]}"
    elif orphans.candidates:
        choices = " or ".join(f"`{rename}={each}`" for each in orphans.candidates)
        why += f"whose file is gone. Several judges ask much the same, so say which it became: {choices}"
    elif last_judge_file(project, orphans.judge):
        why, command = (
            f"{why}whose file was deleted. If it was renamed, add =NEW_NAME to this command",
            rename,
        )
    else:
        why += f"whose file is gone and not in git. Write it again, or run `{rename}=NEW_NAME`"
    count = sum(len(event.labels) for event in orphans.events)
    return Uncounted(
        counts={"labels": count}, why=why, command=command, events=[e.id for e in orphans.events]
    )


def _of_hidden_questions(
    project: Project, events: Sequence[LabelEvent], judges: dict[str, Judge], renames: Renames
) -> Iterator[Uncounted]:
    heldout = heldout_questions(project)
    examples = {name: example_questions(judge) for name, judge in judges.items()}
    hidden = [
        (event.id, cluster)
        for event in events
        if (name := renames.name_now(event.judge, event.id)) in judges
        for each in event.labels
        for cluster in [one for one in clusters_of(each.trace) if one in heldout or one in examples[name]][:1]
    ]
    seen = seen_so_far(project) if any(cluster in heldout for _, cluster in hidden) else set()
    groups: dict[tuple[str, str | None], list[str]] = defaultdict(list)
    for event_id, cluster in hidden:
        if cluster not in heldout:
            groups["of questions that their judge has among its `examples`", None].append(event_id)
        elif cluster_hash(cluster) in seen:
            groups["of questions that are held out although they were seen", RESTORE].append(event_id)
        else:
            groups["imported for held-out cases. They count once a case has `split: dev`", None].append(
                event_id
            )
    for (why, command), ids in groups.items():
        yield Uncounted(counts={"labels": len(ids)}, why=why, command=command, events=ids)


def _labels(project: Project) -> list[LabelEvent]:
    ignored = dismissed(project)
    return [event for event in Events(project, LabelEvent).read() if event.id not in ignored]


def uncounted(project: Project) -> list[Uncounted]:
    ignored = dismissed(project)
    found = list(_elsewhere([event for event in absent_work(project) if event.id not in ignored]))
    if events := _labels(project):
        judges, renames = load_judges(project), Renames.load(project)
        found += [_of_a_missing_judge(project, each) for each in find_orphans(events, judges, renames)]
        found += _of_hidden_questions(project, events, judges, renames)
    return found


def dismiss_uncounted(project: Project) -> list[Uncounted]:
    found = uncounted(project)
    dismiss(project, (event for each in found for event in each.events))
    return found


class Restored(Record):
    """`counts` is by folder under data/, and `judges` maps a judge's old name to the one that it has now."""

    counts: dict[str, int] = {}
    judges: dict[str, str] = {}
    moved_to_dev: int = 0


def _copy_work(project: Project, source: str | None) -> dict[str, int]:
    names = {source, str(Path(source).resolve())} if source else set()
    ignored = set() if source else dismissed(project)

    def wanted(event: AbsentEvent) -> bool:
        return bool(names & set(event.holders)) if source else not event.holders and event.id not in ignored

    absent = absent_work(project)
    work = list(filter(wanted, absent))
    if source and not work:
        holders = sorted({holder for event in absent for holder in event.holders})
        raise RagauditError(
            f"'{source}' is no branch or worktree with labels, notes or reviews that are missing here. "
            + (f"Those are: {', '.join(holders)}." if holders else "There is none.")
        )
    if work:
        copy_here(project, [*work, *filter(wanted, companions(project))])
    return count_work(work)


def _rename(project: Project, old: str, new: str) -> None:
    Events(project, JudgeRename).append(JudgeRename(author=current_person(project), old=old, new=new))


def restore_judge(project: Project, old: str, new: str | None) -> Restored:
    """Carry a missing judge's labels over to the judge `new`, or with None put its file back."""
    judges = load_judges(project)
    events = Events(project, LabelEvent).read()
    missing = [each.judge for each in find_orphans(events, judges, Renames.load(project))]
    if old not in missing:
        raise RagauditError(
            f"No labels belong to a missing judge '{old}'. `ragaudit status` names those that do."
        )
    if new and new not in judges:
        raise RagauditError(f"There is no judge '{new}' in data/judges/. {suggest(new, judges)}")
    if new:
        _rename(project, old, new)
    elif file := last_judge_file(project, old):
        write_bytes(project.root / file[0], file[1])
    else:
        raise RagauditError(
            f"data/judges/{old}.yaml was never committed. Write it again, or if the judge has another name "
            f"now, run `{RESTORE} --judge {old}=NEW_NAME`."
        )
    return Restored(judges={old: new or old})


def restore(project: Project, source: str | None = None) -> Restored:
    """Bring back what no branch or worktree has any more, or else what the one named `source` has."""
    restore_events(project)
    counts = _copy_work(project, source)
    orphans = find_orphans(_labels(project), load_judges(project), Renames.load(project))
    renamed = {each.judge: each.renamed_to for each in orphans if each.renamed_to}
    for old, new in renamed.items():
        _rename(project, old, new)
    before = heldout_questions(project)
    update_seen(project)
    return Restored(counts=counts, judges=renamed, moved_to_dev=len(before - heldout_questions(project)))

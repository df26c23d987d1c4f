"""Labels whose judge has no file any more, and the judge that they may now belong to."""

from collections import defaultdict
from dataclasses import dataclass

from ragaudit.evaluators.judges import Judge
from ragaudit.labels.book import LabelEvent
from ragaudit.labels.renames import Renames
from ragaudit.storage.git import ask_git, read_objects
from ragaudit.storage.project import Project

# Out of 100. Above this, a question is worth suggesting as the same one reworded.
_ALIKE = 75


@dataclass(frozen=True)
class Orphans:
    """`renamed_to` is set where there is no doubt. `candidates` are the judges that a user may mean."""

    judge: str
    events: list[LabelEvent]
    renamed_to: str | None
    candidates: list[str]


def find_orphans(events: list[LabelEvent], judges: dict[str, Judge], renames: Renames) -> list[Orphans]:
    by_judge: dict[str, list[LabelEvent]] = defaultdict(list)
    for event in events:
        by_judge[renames.name_now(event.judge, event.id)].append(event)
    gone = {name: own for name, own in by_judge.items() if name not in judges}
    found = []
    for name, own in gone.items():
        from rapidfuzz.fuzz import ratio  # slow to import, and seldom needed

        asked = own[-1].asked
        same = [each for each in judges if judges[each].question == asked]
        alike = [each for each in judges if ratio(judges[each].question, asked) >= _ALIKE]
        # Two judges that were labelled side by side, or that are both gone, were not one and the same.
        certain = (
            len(same) == 1
            and all(event.id > own[-1].id for event in by_judge.get(same[0], ()))
            and sum(other[-1].asked == asked for other in gone.values()) == 1
        )
        found.append(Orphans(name, own, same[0] if certain else None, same or alike))
    return found


def last_judge_file(project: Project, name: str) -> tuple[str, bytes] | None:
    """The path and content that the judge's file last had in git."""
    paths = [f"data/judges/{name}{suffix}" for suffix in (".yaml", ".yml")]
    commit = ask_git(project.home, "rev-list", "-1", "--branches", "HEAD", "--", *paths)
    # That commit changed the file or deleted it.
    wanted = [(each, path) for each in (commit, f"{commit}^") for path in paths if commit and each]
    versions = zip(wanted, read_objects(project.home, wanted), strict=True)
    return next(((path, content) for (_, path), content in versions if content), None)

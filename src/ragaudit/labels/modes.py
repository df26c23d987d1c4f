"""What error analysis found: counts per variant, whether modes still turn up, and what checks each."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from ragaudit.config.parsing import parse_settings
from ragaudit.core.errors import RagauditError, counted
from ragaudit.core.files import Json
from ragaudit.corpus.evidence import fold
from ragaudit.evaluators.judges import Judge, load_judges, save_judge
from ragaudit.labels.content import side_of
from ragaudit.labels.notes import Note, notes_in_sight
from ragaudit.labels.taxonomy import Taxonomy
from ragaudit.storage.project import Project

RETRIEVAL = "retrieval"

# After this many traces without a new mode, reading on is unlikely to change the taxonomy.
SETTLED_AFTER = 20


def one_per_trace(notes: Iterable[Note]) -> list[Note]:
    """In reading order. A person's note takes precedence over a model's, and then the later one."""
    best = {note.content: note for note in sorted(notes, key=lambda note: note.author.kind == "person")}
    return sorted(best.values(), key=lambda note: note.event)


def similar_together(notes: Sequence[Note]) -> list[Note]:
    """Ordered so that notes in like words are neighbours. Which belong together is for a person to say."""
    if len(notes) < 3:
        return list(notes)
    from rapidfuzz import fuzz, process, utils
    from scipy.cluster.hierarchy import leaves_list, linkage
    from scipy.spatial.distance import squareform

    texts = [note.text for note in notes]
    alike = process.cdist(texts, texts, scorer=fuzz.token_set_ratio, processor=utils.default_process)
    return [
        notes[int(index)] for index in leaves_list(linkage(squareform(100 - alike, checks=False), "average"))
    ]


@dataclass(frozen=True, kw_only=True)
class Observed:
    read: int
    fine: int
    ungrouped: int
    modes: Counter[str]


def count_modes(notes: Iterable[Note], taxonomy: Taxonomy) -> dict[str, Observed]:
    """Per variant or import. A trace that several of them gave counts for each."""
    by_source: defaultdict[str, list[Note]] = defaultdict(list)
    for note in notes:
        for source in note.sources:
            by_source[source].append(note)
    counts = {}
    for source in sorted(by_source, key=lambda source: (source != "baseline", source)):
        read = by_source[source]
        modes = [taxonomy.placed.get(note.id) for note in read if note.text is not None]
        counts[source] = Observed(
            read=len(read),
            fine=len(read) - len(modes),
            ungrouped=modes.count(None),
            modes=Counter(filter(None, modes)),
        )
    return counts


def discovery(notes: Iterable[Note], taxonomy: Taxonomy) -> list[int]:
    """How many modes had turned up after each trace read."""
    seen: set[str] = set()
    curve = []
    for note in notes:
        if note.id in taxonomy.placed:
            seen.add(taxonomy.placed[note.id])
        curve.append(len(seen))
    return curve


def saturation(notes: Sequence[Note], taxonomy: Taxonomy) -> str:
    curve = discovery(notes, taxonomy)
    if waiting := sum(note.text is not None and note.id not in taxonomy.placed for note in notes):
        return f"Notes not grouped yet: {waiting}. Group them to see whether new modes are still turning up."
    if not any(curve):
        return f"No failure in the {counted(len(curve), 'trace')} read so far."
    since = curve.count(curve[-1]) - 1
    if since >= SETTLED_AFTER:
        return f"No new mode in the last {since} traces: the taxonomy looks settled."
    return (
        f"New modes are still turning up: the latest came with trace {len(curve) - since} of {len(curve)}. "
        f"Read on until {SETTLED_AFTER} in a row bring none."
    )


def evaluators_of(taxonomy: Taxonomy, judges: Mapping[str, Judge]) -> dict[str, list[str]]:
    """Per mode: the evaluator that it names and the judges that name it, even by a former name."""
    known = {RETRIEVAL: "", **{key: fold(judge.failure_mode or "") for key, judge in judges.items()}}
    return {
        name: [
            key
            for key, checks in known.items()
            if fold(key) == fold(mode.evaluator or "")
            or (checks and checks in map(fold, taxonomy.names_of(name)))
        ]
        for name, mode in taxonomy.modes.items()
    }


def idle_evaluators(notes: Iterable[Note], taxonomy: Taxonomy, judges: Mapping[str, Judge]) -> list[str]:
    """Those that check for no mode that anyone has seen."""
    checks = evaluators_of(taxonomy, judges)
    used = {each for note in notes for each in checks.get(taxonomy.placed.get(note.id, ""), ())}
    return [name for name in (RETRIEVAL, *judges) if name not in used]


def draft_judge(name: str, mode: str, inputs: list[str], notes: Sequence[Note], taxonomy: Taxonomy) -> Judge:
    """A first prompt: the mode's definition, up to two of its traces as fails, and a fine one as a pass."""
    definition = taxonomy.modes[mode].definition or mode
    content = {
        "name": name,
        "question": f'Is the answer free of the failure "{mode}"?',
        "pass": "The answer does not show this failure, whatever else may be wrong with it.",
        "fail": definition,
        "inputs": inputs,
        "failure_mode": mode,
    }
    judge = parse_settings(Judge, content, "The new judge")

    def examples(chosen: Iterable[Note], most: int) -> list[Json]:
        usable = [note for note in chosen if judge.applies(note.trace)]
        # An example's question is lost to labelling, so spare judge-test's. Short ones cost less.
        usable.sort(key=lambda note: (side_of(note.trace) == "test", len(str(judge.view(note.trace)))))
        return [
            {
                "question": note.trace.question,
                **judge.example_inputs(note.trace),
                "reason": note.text or "The answer does not show this failure.",
                "result": "fail" if note.text else "pass",
            }
            for note in usable[:most]
        ]

    fine = examples((note for note in notes if note.text is None), 1)
    failing = examples((note for note in notes if taxonomy.placed.get(note.id) == mode), 2)
    return parse_settings(Judge, {**content, "examples": fine + failing}, "The new judge")


def start_judge(project: Project, name: str, mode: str, inputs: list[str], taxonomy: Taxonomy) -> None:
    """Write its file. Doing the same again changes nothing, and no other judge is ever replaced."""
    judge = draft_judge(name, mode, inputs, one_per_trace(notes_in_sight(project)), taxonomy)
    taken = [each for key, each in load_judges(project).items() if key.lower() == name.lower()]
    if not taken:
        save_judge(project, judge)
    elif taken[0].to_yaml() != judge.to_yaml():
        raise RagauditError(f"There is a judge '{name}' already. Choose another name.")

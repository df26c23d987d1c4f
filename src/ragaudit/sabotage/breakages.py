"""Breaking the system itself, where its settings and documents are ours to change."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from ragaudit.config.systems import SystemSettings
from ragaudit.core.files import Json, digest, flatten
from ragaudit.core.records import Case, Trace
from ragaudit.corpus.documents import Corpus
from ragaudit.storage.project import Project
from ragaudit.systems.kinds import make_system, with_changes
from ragaudit.systems.run import run_cases


@dataclass(frozen=True)
class Breakage:
    description: str
    overrides: Json = field(default_factory=dict)
    halves_corpus: bool = False
    drops_history: bool = False


BREAKAGES = {
    "one_passage": Breakage("Only one passage is retrieved.", {"retrieval.top_n": 1}),
    "strict_threshold": Breakage(
        "Passages need a similarity of 0.75.", {"retrieval.similarity_threshold": 0.75}
    ),
    "tiny_chunks": Breakage("Chunks are 100 characters long.", {"chunking.size": 100, "chunking.overlap": 0}),
    "missing_documents": Breakage("Half of the documents are missing.", halves_corpus=True),
    "no_grounding": Breakage(
        "The prompt no longer says to keep to the passages.",
        {"generation.system_prompt": "You are a helpful assistant. Answer the question."},
    ),
    "chat_mode": Breakage("The system answers even with nothing relevant.", {"generation.mode": "chat"}),
    "no_history": Breakage("Follow-ups are asked without their earlier turns.", drops_history=True),
}


def is_free(settings: SystemSettings) -> bool:
    return settings.kind == "builtin" and not settings.llm.model


def _broken(settings: SystemSettings, name: str) -> SystemSettings:
    return with_changes(settings, name, BREAKAGES[name].overrides | {"repeats": 1})


def why_unbreakable(project: Project, settings: SystemSettings, name: str, corpus: Corpus) -> str | None:
    breakage = BREAKAGES[name]
    if breakage.halves_corpus:
        if not settings.searches_our_corpus:
            return "The system keeps its own documents."
        return "There is only one document." if len(corpus) < 2 else None
    if settings.kind == "recorded":
        return "Recorded answers cannot be asked for again."
    if breakage.drops_history:
        return None
    changes, now = breakage.overrides, flatten(settings.result_settings())
    if all(now.get(key) == value for key, value in changes.items()):
        return "The system is set like this already."
    if "chunking.size" in changes and not getattr(settings, "borrow_chunking", True):
        return "Chunking is a setting of the whole instance. Allow it with system.borrow_chunking."
    unreached = make_system(project, _broken(settings, name)).unreached()
    key = next(iter(changes))
    return f"{key} does not reach this system." if key in unreached else None


def run_broken(
    project: Project, settings: SystemSettings, name: str, cases: Sequence[Case], corpus: Corpus
) -> list[Trace]:
    if BREAKAGES[name].halves_corpus:
        corpus = {doc_id: corpus[doc_id] for doc_id in sorted(sorted(corpus, key=digest)[::2])}
    broken, label = _broken(settings, name), f"sabotage_{name}"
    if not BREAKAGES[name].drops_history:
        return run_cases(project, broken, cases, corpus, label).traces
    # The judges still see the history, as the person who asked would.
    follow_ups = [case for case in cases if case.history]
    bare = [case.model_copy(update={"history": []}) for case in follow_ups]
    return list(map(Trace.with_case, run_cases(project, broken, bare, corpus, label).traces, follow_ups))

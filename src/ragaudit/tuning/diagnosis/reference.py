"""Our own retriever over corpus/, set as much like the user's system as its traces show."""

from functools import cached_property
from statistics import fmean

from ragaudit.config.systems import BuiltinSettings, parse_system
from ragaudit.core.errors import RagauditError
from ragaudit.core.files import Json, digest
from ragaudit.core.records import Trace
from ragaudit.corpus.names import DocumentNames
from ragaudit.systems.builtin import BuiltinSystem
from ragaudit.systems.retriever import title_of
from ragaudit.systems.system import Question
from ragaudit.tuning.diagnosis.bench import SIZE, TOP_N, CannotTry, DiagnosedRun, Traces

SEARCH, TITLES, OVERLAP = "retrieval.search", "chunking.titles", "chunking.overlap"
# Some two minutes of one core, for each way of cutting it.
MOST_TO_EMBED = 2_000_000

# Our chunks end at a break, and so are about this full.
_FULL = 0.8


class Reference:
    """For the built-in system it is that system's own search, so what it finds was measured on the system."""

    def __init__(self, bench: DiagnosedRun, embed_all: bool) -> None:
        self._bench = bench
        self._may_embed = embed_all or sum(len(each.text) for each in bench.corpus.values()) <= MOST_TO_EMBED
        self._found: dict[str, Traces] = {}
        self.is_the_system = isinstance(bench.settings, BuiltinSettings)

    @cached_property
    def cases(self) -> list[str]:
        """Those whose retrieval can be scored both on the system and here."""
        bench = self._bench
        if self.is_the_system:
            return list(bench.recall)
        names = DocumentNames(bench.corpus)
        return [
            case
            for case in bench.recall
            if all(
                names.resolve(each.doc_id) and (each.quote or not each.passage_id)
                if each.doc_id
                else each.quote
                for each in bench.cases[case].evidence
            )
        ]

    @cached_property
    def settings(self) -> BuiltinSettings:
        bench = self._bench
        if isinstance(bench.settings, BuiltinSettings):
            return bench.settings
        passages = [each for case in bench.cases for each in bench.passages(case) if each.text]
        titles = {doc_id: title_of(document) for doc_id, document in bench.corpus.items()}
        title_of_each = [titles.get(each.doc_id or "", "") for each in passages]
        titled = [
            bool(title) and title in each.text for title, each in zip(title_of_each, passages, strict=True)
        ]
        has_titles = fmean(titled or [0]) > 0.9
        lengths = [
            len(each.text) - has_titles * len(title)
            for title, each in zip(title_of_each, passages, strict=True)
        ]
        # From the passages, since a size in params.yaml may be in tokens or words.
        size = max(20, round(fmean(lengths) / _FULL)) if lengths else 1000
        size = round(size, -2 if size > 500 else -1)
        parsed = parse_system(
            {
                "chunking": {"size": size, "overlap": min(20, size // 10), "titles": has_titles},
                "retrieval": {"top_n": bench.top_n, "similarity_threshold": -1, "search": "keyword"},
            }
        )
        assert isinstance(parsed, BuiltinSettings)
        return parsed

    def _with(self, changes: Json) -> BuiltinSettings:
        settings = self.settings
        for key, value in changes.items():
            section, name = key.split(".")
            changed = getattr(settings, section).model_copy(update={name: value})
            settings = settings.model_copy(update={section: changed})
        return settings

    def _require_possible(self, settings: BuiltinSettings) -> None:
        bench = self._bench
        if not any(document.text.strip() for document in bench.corpus.values()):
            raise CannotTry("Our reference has nothing to search. Put the system's documents in corpus/.")
        if not self.cases:
            raise CannotTry("No case has evidence that our reference could find in corpus/. Give quotes.")
        is_embedded = (
            self.settings.retrieval.search != "keyword" and settings.chunking == self.settings.chunking
        )
        if settings.retrieval.search != "keyword" and not (self._may_embed or is_embedded):
            raise CannotTry(
                f"Embedding a corpus of over {MOST_TO_EMBED:,} characters is slow. Add --embed-all."
            )

    def search(self, changes: Json) -> Traces:
        """A trace with no answer for each case."""
        if (key := digest(changes)) not in self._found:
            self._require_possible(settings := self._with(changes))
            cases = [self._bench.cases[case] for case in self.cases]
            system = BuiltinSystem(self._bench.project, settings)
            try:
                found = system.search(system.questions(cases), self._bench.corpus)
            except RagauditError as error:
                raise CannotTry(str(error)) from None
            self._found[key] = {
                case.id: Trace(question="", answer="", retrieved=found[Question.of(case, 0)]).with_case(case)
                for case in cases
            }
        return self._found[key]

    def other_sizes(self) -> list[Json]:
        """Half, double and the usual size. Smaller chunks come in greater number, for as much context."""
        now, top_n = self.settings.chunking, self._bench.top_n
        sizes = {now.size // 2, now.size * 2} | (set() if 500 <= now.size <= 2000 else {1000})
        return [
            {SIZE: size}
            | ({OVERLAP: size // 10} if now.overlap > size // 2 else {})
            | ({TOP_N: max(top_n, min(20, top_n * now.size // size))} if size < now.size else {})
            for size in sorted(sizes)
            if 200 <= size <= 4000
        ]

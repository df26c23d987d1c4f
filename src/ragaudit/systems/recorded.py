"""A system known only by the traces that it left in a file."""

import logging
from collections import Counter
from collections.abc import Collection, Sequence
from functools import cached_property

from ragaudit.config.systems import RecordedSettings
from ragaudit.core.conversations import is_among
from ragaudit.core.errors import RagauditError
from ragaudit.core.files import Json
from ragaudit.core.records import Case, Trace, id_for
from ragaudit.corpus.documents import Corpus
from ragaudit.storage.contents import content_digest
from ragaudit.systems.names import with_corpus_names
from ragaudit.systems.paths import named_file
from ragaudit.systems.system import System, build_trace


class RecordedSystem(System[RecordedSettings]):
    def identify(self) -> Json:
        cases = self.project.cases
        return {
            "recording": {
                "sha256": content_digest(self.project, named_file(self.project, self.settings.path, "path"))
            },
            # Every case, not only the dev ones, decides which traces count as from production.
            "cases": {"sha256": content_digest(self.project, cases) if cases.exists() else None},
        }

    def unreached(self) -> dict[str, str]:
        advice = "Recorded answers are as they are: record them again with that setting."
        return dict.fromkeys([*self.settings.given(), *(["repeats"] * (self.settings.repeats > 1))], advice)

    @cached_property
    def _recorded(self) -> list[Trace]:
        from ragaudit.tables.source import Source
        from ragaudit.tables.traces import read_traces

        path = named_file(self.project, self.settings.path, "path")
        source = Source(path, self.settings.columns, self.settings.sheet, hints="params")
        traces = list(read_traces(source))
        for note in source.notes():
            logging.getLogger(__name__).info("%s: %s", self.settings.path, note)
        if not traces:
            raise RagauditError(f"{self.settings.path} holds no traces. Name another file in params.yaml.")
        return traces

    def _traces(
        self, recorded: Sequence[tuple[Trace, Case | str]], corpus: Corpus, run_id: str | None
    ) -> list[Trace]:
        """From each recorded trace with its case, or only an id. Several answers to one case are repeats."""
        expected = [case if isinstance(case, Case) else trace for trace, case in recorded]
        passages = with_corpus_names(
            [each for each, _ in recorded], expected, corpus, self.settings.documents
        )
        seen: Counter[str] = Counter()
        traces = []
        for (trace, owner), retrieved in zip(recorded, passages, strict=True):
            case, case_id = (owner, owner.id) if isinstance(owner, Case) else (None, owner)
            traces.append(
                build_trace(
                    trace, case, case_id=case_id, run_id=run_id, repeat=seen[case_id], retrieved=retrieved
                )
            )
            seen[case_id] += 1
        return traces

    def run(
        self, cases: Sequence[Case], corpus: Corpus, identity: Json, run_id: str | None = None
    ) -> list[Trace]:
        # By question, because an answer to a case's earlier wording is no answer to the case.
        recorded: dict[str, list[Trace]] = {}
        for trace in self._recorded:
            recorded.setdefault(trace.key, []).append(trace)
        asks: dict[str | None, str] = {case.id: case.key for case in cases}
        traces = [
            (trace, case)
            for case in cases
            for trace in recorded.get(asks[case.id], [])
            # Where two cases ask the same, the id tells whose trace it is.
            if trace.case_id == case.id or asks.get(trace.case_id) != asks[case.id]
        ]
        return self._traces(traces, corpus, run_id)

    def production_traces(
        self, cases: Sequence[Case], corpus: Corpus, heldout: Collection[str], run_id: str | None = None
    ) -> list[Trace]:
        from ragaudit.tables.cases import read_cases

        on_file = read_cases(self.project.cases) if self.project.cases.exists() else []
        asked = {case.key for case in (*cases, *on_file)}
        # A reworded case keeps the id that was made from its first wording.
        taken = {case.id for case in cases}
        traces = [
            (trace, (made := id_for(trace.question, trace.history)) + "-trace" * (made in taken))
            for trace in self._recorded
            if trace.key not in asked and not is_among(trace, heldout)
        ]
        return self._traces(traces, corpus, run_id)

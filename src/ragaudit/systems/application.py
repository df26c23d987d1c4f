"""What the kinds `http` and `python` share."""

from collections.abc import Sequence
from typing import TypeVar

from ragaudit.config.systems import ApplicationSettings
from ragaudit.core.records import Case, Passage, Trace
from ragaudit.corpus.documents import Corpus
from ragaudit.systems.live import LiveSystem
from ragaudit.systems.names import with_corpus_names

A = TypeVar("A", bound=ApplicationSettings, covariant=True)


class Application(LiveSystem[A]):
    def locate(
        self, contents: Sequence[Trace], cases: Sequence[Case], corpus: Corpus
    ) -> list[list[Passage] | None]:
        return with_corpus_names(contents, cases, corpus, self.settings.documents)

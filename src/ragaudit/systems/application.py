"""What the kinds `http` and `python` share."""

from collections.abc import Sequence
from typing import TypeVar

from ragaudit.config.systems import ApplicationSettings
from ragaudit.core.files import Json
from ragaudit.core.records import Case, Trace
from ragaudit.corpus.documents import Corpus
from ragaudit.systems.live import LiveSystem
from ragaudit.systems.names import with_corpus_names

A = TypeVar("A", bound=ApplicationSettings, covariant=True)


class Application(LiveSystem[A]):
    def run(self, cases: Sequence[Case], corpus: Corpus, identity: Json) -> list[Trace]:
        return with_corpus_names(super().run(cases, corpus, identity), corpus, self.settings.documents)

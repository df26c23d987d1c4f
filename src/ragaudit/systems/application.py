"""What the kinds `http` and `python` share."""

from collections.abc import Sequence
from typing import TypeVar

from ragaudit.corpus.documents import Corpus
from ragaudit.files import Json
from ragaudit.records import Case, Trace
from ragaudit.systems.live import LiveSystem
from ragaudit.systems.names import with_corpus_names
from ragaudit.systems.settings import ApplicationSettings

A = TypeVar("A", bound=ApplicationSettings, covariant=True)


class Application(LiveSystem[A]):
    def run(self, cases: Sequence[Case], corpus: Corpus, identity: Json) -> list[Trace]:
        return with_corpus_names(super().run(cases, corpus, identity), corpus, self.settings.documents)

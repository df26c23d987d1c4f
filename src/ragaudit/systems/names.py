"""Giving passages the names that their documents have in the corpus."""

from collections.abc import Mapping, Sequence

from ragaudit.core.errors import RagauditError, suggest
from ragaudit.core.records import Expectation, Passage, Trace
from ragaudit.corpus.documents import Corpus
from ragaudit.corpus.names import DocumentNames


def with_corpus_names(
    traces: Sequence[Trace], cases: Sequence[Expectation], corpus: Corpus, aliases: Mapping[str, str]
) -> list[list[Passage] | None]:
    """Each trace's passages. Without a corpus, the documents are those that the cases' evidence names."""
    known = set(corpus) or {each.doc_id for case in cases for each in case.evidence if each.doc_id}
    names = DocumentNames(known)
    for alias, name in aliases.items():
        if corpus and not names.resolve(name):
            raise RagauditError(
                f"params.yaml: documents maps '{alias}' to '{name}', which is not in corpus/. "
                f"{suggest(name, known)}"
            )
    # A relevance label may name a passage by its doc_id, which must then stay as it is.
    labelled = {each.passage_id for case in cases for each in case.evidence if each.passage_id}
    renamed = []
    seen: set[str] = set()
    for trace in traces:
        passages = [
            each.model_copy(update={"doc_id": ours}) if (ours := aliases.get(each.doc_id or "")) else each
            for each in trace.retrieved or []
        ]
        sources = names.sources(passages)
        seen.update(filter(None, sources))
        passages = [
            each
            if each.doc_id == source or each.doc_id in labelled
            else each.model_copy(update={"doc_id": source})
            for each, source in zip(passages, sources, strict=True)
        ]
        renamed.append(passages or trace.retrieved)
    if known and seen and not seen & known and not labelled:
        raise RagauditError(
            f"None of the system's document ids ({', '.join(sorted(seen)[:3])}, ...) names one of ours "
            f"({', '.join(sorted(known)[:3])}, ...), so retrieval would wrongly score zero. Take doc_id from "
            "a field with the file's name, path or URL; or list `documents: {THEIR_ID: OUR_NAME}` under "
            "system in params.yaml; or leave doc_id out, and passages are scored by their text alone."
        )
    return renamed

"""The corpus as extracted text."""

from bisect import bisect_right
from dataclasses import asdict, dataclass
from pathlib import Path

from ragaudit.core.files import digest, read_jsonl, write_bytes, write_jsonl


@dataclass(frozen=True)
class Document:
    """`sha256` is that of the file. `page_starts` are offsets into `text`, for formats that have pages."""

    doc_id: str
    text: str
    sha256: str
    page_starts: tuple[int, ...] = ()

    def page_at(self, offset: int) -> int | None:
        """The page, counted from 1, or None in a document without pages."""
        return bisect_right(self.page_starts, offset) or None


# By doc_id: the path below corpus/, with forward slashes.
Corpus = dict[str, Document]


def save_corpus(path: Path, corpus: Corpus) -> None:
    if corpus:
        write_jsonl(path, (asdict(corpus[doc_id]) for doc_id in sorted(corpus)))
    else:
        write_bytes(path, b"\n")  # DVC warns of an empty file several times at each stage.


def load_corpus(path: Path) -> Corpus:
    return {
        row["doc_id"]: Document(row["doc_id"], row["text"], row["sha256"], tuple(row["page_starts"]))
        for row in read_jsonl(path)
    }


def corpus_digest(corpus: Corpus) -> str:
    """Changes when a file is added, removed, renamed or edited."""
    return digest({doc_id: document.sha256 for doc_id, document in corpus.items()})

"""A folder of documents as a corpus. Each file is extracted once, and none is skipped silently."""

from collections.abc import Iterator
from contextlib import ExitStack
from itertools import accumulate
from pathlib import Path

import orjson

from ragaudit.core.errors import RagauditError
from ragaudit.core.files import Json, digest, file_digest
from ragaudit.core.parallel import in_processes
from ragaudit.core.terminal import plain
from ragaudit.corpus import formats
from ragaudit.corpus.documents import Corpus, Document
from ragaudit.corpus.listing import list_documents
from ragaudit.storage.project import Project
from ragaudit.storage.store import Store

MAX_FILE_MB = 500
# Raise it with any change that gives a file other text, so that stored text is extracted again.
READERS_VERSION = 3

_WORTH_PROCESSES = 8
_NO_TEXT = "has no text. If it is empty, remove it. If it is all pictures, run OCR."
_PAGE_BREAK = "\n\n"


def extractor_version() -> Json:
    """Everything but a file's bytes that decides its text."""
    from importlib.metadata import version

    return {
        "readers": READERS_VERSION,
        **{name: version(name) for name in ("chardet", "lxml", "openpyxl", "pypdfium2", "python-pptx")},
    }


def _identify(path: Path) -> str:
    """The file's hash, once it is known to be worth reading."""
    try:
        if not path.is_file():
            raise RagauditError("cannot be opened. Check its permissions, or the link that it is.")
        if path.suffix.lower() not in formats.READERS:
            raise RagauditError(f"is not {formats.NAMES}. Convert it to one of those.")
        if path.stat().st_size > MAX_FILE_MB * 1e6:
            raise RagauditError(f"is larger than {MAX_FILE_MB} MB. Split it.")
        return file_digest(path)
    except OSError as error:
        raise RagauditError(f"cannot be opened ({error.strerror}). Check its permissions.") from error


def _extract(path: Path) -> list[str] | str:
    """The file's pages, or what is wrong with it."""
    try:
        content = path.read_bytes()
        pages = formats.READERS[path.suffix.lower()](content) if content else []
    except RagauditError as error:
        return str(error)
    except Exception as error:  # parsers raise all kinds of things on a damaged file
        return f"is damaged, or is not a {path.suffix} file ({str(error).rstrip('.')}). Export it again."
    return pages if any(page.strip() for page in pages) else _NO_TEXT


def _extract_all(paths: list[Path]) -> Iterator[list[str] | str]:
    if sum(path.suffix.lower() in formats.SLOW for path in paths) < _WORTH_PROCESSES:
        return map(_extract, paths)
    return in_processes(_extract, paths, _crashed)


def _crashed(path: Path) -> str:
    return (
        f"Reading crashed or ran out of memory at {path} or a file just after it. "
        "Export that file again, or move it out. The files before it will not be read again."
    )


def _document(doc_id: str, sha256: str, pages: list[str]) -> Document:
    starts = accumulate((len(page) + len(_PAGE_BREAK) for page in pages[:-1]), initial=0)
    paged = doc_id.lower().endswith(formats.PAGED)
    return Document(doc_id, _PAGE_BREAK.join(pages), sha256, tuple(starts) if paged else ())


def read_corpus(folder: Path, local: Path | None = None) -> Corpus:
    """Every document below `folder`. Text is kept in the store at `local`, if given, for next time."""
    if not folder.is_dir():
        raise RagauditError(f"{folder} is not a folder. Create it and put the documents in it.")
    files: dict[str, tuple[Path, str]] = {}
    problems: dict[str, str] = {}
    for doc_id, path in list_documents(folder):
        try:
            if doc_id in files:
                raise RagauditError("is the name of two files, with accents stored differently. Rename one.")
            files[doc_id] = path, _identify(path)
        except RagauditError as error:
            problems[doc_id] = str(error)

    version = digest(extractor_version())
    keys = {
        doc_id: digest([sha256, path.suffix.lower(), version]) for doc_id, (path, sha256) in files.items()
    }
    with ExitStack() as stack:
        store = stack.enter_context(Store(local, "extracted")) if local else None
        stored = store.get_many(keys.values()) if store else {}
        extracted: dict[str, list[str] | str] = {key: orjson.loads(value) for key, value in stored.items()}
        missing = {key: files[doc_id][0] for doc_id, key in keys.items() if key not in stored}
        for key, pages in zip(missing, _extract_all(list(missing.values())), strict=True):
            extracted[key] = pages
            if store and isinstance(pages, list):
                store.put(key, orjson.dumps(pages))

    corpus = {}
    for doc_id, key in sorted(keys.items()):
        pages = extracted[key]
        if isinstance(pages, str):
            problems[doc_id] = pages
        else:
            corpus[doc_id] = _document(doc_id, files[doc_id][1], pages)
    if problems:
        listed = "".join(f"\n  {plain(doc_id)} {plain(problems[doc_id])}" for doc_id in sorted(problems))
        raise RagauditError(f"These files in {folder} cannot be used. Fix each, or move it out:{listed}")
    return corpus


def project_corpus(project: Project) -> Corpus:
    """The project's documents as they are now, which may be none."""
    return read_corpus(project.corpus, project.local) if project.corpus.is_dir() else {}

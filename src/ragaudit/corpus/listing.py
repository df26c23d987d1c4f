"""Which files of a folder are its documents, and their names."""

import os
import unicodedata
from collections.abc import Iterator
from pathlib import Path

# Hidden files, office lock files, and what Windows, macOS and DVC leave in folders.
_CLUTTER_PREFIXES = (".", "~$")
_CLUTTER = {"thumbs.db", "desktop.ini", "__macosx", "icon\r"}


def _files(folder: Path, inside: tuple[Path, ...] = ()) -> Iterator[Path]:
    """Every file below a folder, through links. A folder that cannot be listed stands for its files."""
    real = folder.resolve()
    if real in inside:
        return
    try:
        paths = list(folder.iterdir())
    except OSError:
        yield folder
        return
    for path in paths:
        name = path.name.lower()
        if not (name.startswith(_CLUTTER_PREFIXES) or name in _CLUTTER or name.endswith(".dvc")):
            yield from _files(path, (*inside, real)) if path.is_dir() else [path]


def list_documents(folder: Path) -> list[tuple[str, Path]]:
    """Each document's doc_id and file, named and ordered alike on every system. Empty with no folder."""
    paths = _files(folder) if folder.is_dir() else ()
    names = ((os.fsencode(path.relative_to(folder).as_posix()), path) for path in paths)
    return sorted((unicodedata.normalize("NFC", name.decode(errors="replace")), path) for name, path in names)

"""Which files are logs, and in what format."""

from collections.abc import Iterable
from pathlib import Path

from ragaudit.core.errors import RagauditError

BY_LINE = (".jsonl", ".ndjson", ".json", ".log", "")
_SUFFIXES = {*BY_LINE[:-1], ".csv", ".tsv", ".tab", ".xlsx", ".xlsm", ".parquet", ".pq", ".yaml", ".yml"}


def format_of(path: Path) -> str:
    """Past `.gz`, and the number or date that a rotation adds."""
    suffixes = [each.lower() for each in path.suffixes if each.lower() != ".gz" and not each[1:2].isdigit()]
    return suffixes[-1] if suffixes else ""


def log_files(paths: Iterable[Path]) -> list[Path]:
    """Each once, with those in the folders and below them."""
    files: list[Path] = []
    for path in paths:
        if not path.exists():
            raise RagauditError(f"{path} does not exist. Check the path.")
        inner = (
            each for each in sorted(path.rglob("*")) if format_of(each) in _SUFFIXES or each.suffix == ".gz"
        )
        shown = (each for each in inner if not any(part[0] in "._" for part in each.relative_to(path).parts))
        files += filter(Path.is_file, shown) if path.is_dir() else [path]
    return list({file.resolve(): file for file in files}.values())

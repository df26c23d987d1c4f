"""Adding cases, documents and traces to a project. Nothing that is there is changed."""

import codecs
import json
import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory

from filelock import FileLock

from ragaudit.core.errors import RagauditError
from ragaudit.core.files import digest, file_digest, json_line, write_bytes, write_jsonl
from ragaudit.core.records import Case, Trace
from ragaudit.core.text import read_text
from ragaudit.dataset.recovery import keep_cases
from ragaudit.production.masking import masked
from ragaudit.storage.project import Project
from ragaudit.tables.cases import read_cases
from ragaudit.tables.source import Source
from ragaudit.tables.traces import read_traces


@dataclass
class AddedCases:
    added: list[Case] = field(default_factory=list)
    already_there: int = 0
    # Ids of cases that the project holds in another version, which stays.
    differing: list[str] = field(default_factory=list)
    # The id in the file, by the id that the case got because that one was taken.
    renamed: dict[str, str] = field(default_factory=dict)


def _merge(existing: list[Case], incoming: Iterable[Case]) -> AddedCases:
    merge = AddedCases()
    held = {case.id: case for case in reversed(existing)}
    met: set[str] = set()
    for case in incoming:
        holder = held.get(case.id)
        given_id = case.id
        if holder and holder != case and (case.id in met or holder.key != case.key):
            # Made from the content, so that a second import comes to the same id.
            content = digest(case.model_dump(exclude_defaults=True))
            case = case.model_copy(update={"id": f"{case.id}-{content[:8]}"})
            holder = held.get(case.id)
        met.add(case.id)
        if holder is None:
            held[case.id] = case
            merge.added.append(case)
            if case.id != given_id:
                merge.renamed[case.id] = given_id
        elif holder == case:
            merge.already_there += 1
        else:
            merge.differing.append(case.id)
    return merge


def _appended(content: bytes, lines: str) -> bytes:
    """In the file's own encoding, so that no byte of it changes."""
    encoding = json.detect_encoding(content).removesuffix("-sig")
    if encoding in ("utf-16", "utf-32"):
        encoding += "-le" if content.startswith(codecs.BOM_LE) else "-be"
    ended = not content or content.endswith("\n".encode(encoding))
    return content + (lines if ended else f"\n{lines}").encode(encoding)


def add_cases(project: Project, cases: Iterable[Case]) -> AddedCases:
    """Append to data/cases.jsonl the cases that it lacks."""
    project.local.mkdir(parents=True, exist_ok=True)
    with FileLock(project.local / "cases.lock"):
        keep_cases(project)
        present = project.cases.exists()
        merge = _merge(read_cases(project.cases) if present else [], cases)
        if merge.added:
            lines = (json_line({"id": case.id, **case.to_json()}, Case.upgrades) for case in merge.added)
            before = project.cases.read_bytes() if present else b""
            write_bytes(project.cases, _appended(before, b"".join(lines).decode()))
            keep_cases(project)
    return merge


def add_documents(project: Project, documents: dict[str, str]) -> int:
    """Write the documents that corpus/ lacks, and count them."""
    files = {project.corpus / name: text for name, text in documents.items()}
    for path, text in files.items():
        if path.exists() and read_text(path).split() != text.split():
            raise RagauditError(
                f"{path} is already there with other text. Move it, or leave out --documents."
            )
    missing = [path for path in files if not path.exists()]
    for path in missing:
        write_bytes(path, files[path].encode())
    return len(missing)


@dataclass
class StoredTraces:
    path: Path
    count: int
    new: bool


def store_traces(project: Project, source: Source, name: str, private: bool = False) -> StoredTraces:
    """Under that name, with a digest added if it is taken. `private` ones are masked and not in git."""
    name = re.sub(r"[^\w.-]+", "-", name)[:120].strip(".-") or "traces"
    project.data.mkdir(exist_ok=True)
    with TemporaryDirectory(dir=project.data, prefix=".", suffix=".partial") as folder:
        staged = Path(folder, "traces.jsonl")
        traces = map(masked, read_traces(source)) if private else read_traces(source)
        write_jsonl(staged, (trace.model_dump(exclude_defaults=True) for trace in traces), Trace.upgrades)
        with staged.open("rb") as file:
            count = sum(1 for _ in file)
        content = file_digest(staged)
        for stem in (name, f"{name}-{content[:8]}"):
            target = project.data / "traces" / f"{stem}.jsonl"
            if not target.exists():
                target.parent.mkdir(parents=True, exist_ok=True)
                if private:
                    with (target.parent / ".gitignore").open("a", encoding="utf-8") as ignored:
                        ignored.write(f"/{target.name}\n")
                staged.replace(target)
                return StoredTraces(target, count, new=True)
            if file_digest(target) == content:
                return StoredTraces(target, count, new=False)
    raise RagauditError(
        f"{target} was imported from these traces and has been edited. Rename one of the files."
    )

"""An answer's citation markers, and the passages that they point to."""

import re
from collections.abc import Iterator
from pathlib import PurePosixPath
from typing import NamedTuple

from ragaudit.core.records import Passage, Trace
from ragaudit.core.sentences import each_sentence

_WORD = r"(?:\^|(?:doc(?:ument)?|source|passage|context|chunk|ref|citation|id)s?[ :#_]*)?"
_NUMBERS = rf"{_WORD}\d{{1,3}}(?: ?[,;–-] ?{_WORD}\d{{1,3}})*"
_FILE = r"(?:source: ?)?(?P<file>[^\[\]\n:,;]{1,150}\.(?:pdf|md|txt|docx|pptx|xlsx|csv|html?))"
_PAGE = r"(?:[,#] ?p[^\[\]\n]{1,12})?"
_MARKER = re.compile(rf"[\[【](?:(?P<numbers>{_NUMBERS})|{_FILE}{_PAGE})[\]】]", re.IGNORECASE)
_RANGE = re.compile(r"(\d+)(?: ?[–-] ?(\d+))?")
_CODE = re.compile(r"```.*?```|`[^`\n]*`", re.DOTALL)
# A list of sources at the end gives the answer a numbering of its own.
_LISTED = re.compile(r"^[ \t]*(?:[-*•] )?\[\^?(\d{1,3})\]:? +(\S.*)$", re.MULTILINE)
_AFTER_THE_STOP = re.compile(rf"([.!?。！？])((?: ?[\[【]{_NUMBERS}[\]】])+)", re.IGNORECASE)


class Citation(NamedTuple):
    """`passages` is empty if the marker points to none that was retrieved, and None if that is unknown."""

    marker: str
    sentence: str
    passages: list[Passage] | None


def _name(doc_id: str) -> str:
    return PurePosixPath(doc_id.replace("\\", "/")).stem.strip().casefold()


def _of_document(text: str, passages: list[Passage]) -> list[Passage]:
    return [each for each in passages if each.doc_id and _name(each.doc_id) in text.casefold()]


def _by_file(file: str, passages: list[Passage]) -> list[Passage] | None:
    found = [each for each in passages if each.doc_id and _name(each.doc_id) == _name(file)]
    # Ids such as database keys say nothing about files.
    return found if found or all("." in (each.doc_id or "") for each in passages) else None


def _by_number(number: int, first: int, trace: Trace, listed: dict[int, str]) -> list[Passage] | None:
    passages = trace.retrieved or []
    if number in listed:
        return _of_document(listed[number], passages) or (None if passages else [])
    if 0 <= number - first < len(passages):
        return [passages[number - first]] if trace.ranked else None
    return [each for each in passages if str(number) in (each.id, each.doc_id)]


def _numbers(text: str) -> Iterator[int]:
    for start, end in _RANGE.findall(text):
        yield from range(int(start), int(end) + 1) if end and start != end else [int(start)]


def citations(trace: Trace) -> list[Citation]:
    """Brackets in code, and those copied from a passage or the question, cite nothing."""
    if trace.retrieved is None or trace.context_cut or not ("[" in trace.answer or "【" in trace.answer):
        return []
    text = _CODE.sub(" ", trace.answer)
    listed = {
        int(number): entry for number, entry in _LISTED.findall(text) if not entry.endswith(tuple(".!?"))
    }
    text = _LISTED.sub(lambda line: "" if int(line[1]) in listed else line[0], text)
    quoted = [trace.question, *(each.text for each in trace.retrieved)]

    def unless_copied(marker: re.Match[str]) -> str:
        with_lead = marker.string[max(0, marker.start() - 6) : marker.end()]
        return "" if any(with_lead in each for each in quoted) else marker[0]

    text = _AFTER_THE_STOP.sub(r"\2\1", _MARKER.sub(unless_copied, text))
    markers = [
        (marker, sentence) for sentence in each_sentence(text) for marker in _MARKER.finditer(sentence)
    ]
    # RAGFlow's [ID:0] counts from zero.
    from_zero = any(0 in _numbers(each["numbers"] or "") or each[0].startswith("[ID:") for each, _ in markers)
    found = []
    for marker, sentence in markers:
        plain = _MARKER.sub("", sentence).replace(" .", ".").strip()
        if marker["file"]:
            found.append(Citation(marker[0], plain, _by_file(marker["file"], trace.retrieved)))
        for number in _numbers(marker["numbers"] or ""):
            found.append(Citation(marker[0], plain, _by_number(number, int(not from_zero), trace, listed)))
    return found


def broken_marker(cited: list[Citation]) -> str | None:
    return next((each.marker for each in cited if each.passages == []), None)


def markers_are_valid(trace: Trace) -> bool | None:
    """None for an answer with no marker that can be checked."""
    cited = [each for each in citations(trace) if each.passages is not None]
    return broken_marker(cited) is None if cited else None

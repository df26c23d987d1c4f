"""Which column holds what."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import lru_cache

# Each field's names, the plainest first.
NAMES = {
    "question": "question user_input input query user_query user_question question_text prompt inputs "
    "request questions",
    "messages": "messages turns conversation conversations dialogue",
    "history": "history chat_history conversation_history message_history previous_turns",
    "conversation_id": "conversation_id conversation_key",
    "standalone_question": "standalone_question",
    "turn": "turn turn_id turn_number turn_index",
    "trace_id": "trace_id",
    "case_id": "case_id question_id query_id qid test_id test_case_id id",
    "answer": "answer response actual_output actual_answer generated_answer model_answer system_answer "
    "model_response output prediction completion outputs",
    "expected_answer": "expected_answer expected_answers reference ground_truth ground_truths "
    "expected_output expected_response reference_answer ground_truth_answer gold_answer golden_answer "
    "correct_answer ideal_answer accepted_answers expected answers truth ideal expectations",
    "retrieved": "retrieved retrieved_contexts retrieval_context retrieved_context retrieved_passages "
    "retrieved_documents retrieved_chunks contexts passages source_documents context chunks "
    "documents sources",
    "retrieved_ids": "retrieved_context_ids retrieved_ids retrieved_passage_ids retrieved_chunk_ids",
    "retrieved_doc_ids": "retrieved_doc_ids retrieved_document_ids",
    "retrieval_only": "retrieval_only",
    "relevant_ids": "reference_context_ids relevant_ids relevant_passage_ids relevant_chunk_ids",
    "relevant_doc_ids": "relevant_doc_ids relevant_document_ids expected_doc_ids reference_doc_ids",
    "passage_id": "passage_id chunk_id",
    "page": "page pages page_number evidence_page",
    "evidence": "evidence quote quotes evidence_quote evidence_quotes reference_contexts "
    "reference_context expected_retrieved_context",
    "doc_id": "doc_id document document_id doc evidence_doc_id evidence_document source_file source_document "
    "source file filename",
    "answerable": "answerable is_answerable",
    "unanswerable": "unanswerable is_unanswerable is_impossible",
    "dimensions": "dimensions",
    "split": "split",
    "written_by": "written_by",
    "label": "label human_label human_verdict pass_fail passed pass verdict is_correct grade",
    "latency_s": "latency_s latency latency_seconds",
    "latency_ms": "latency_ms",
    "first_token_s": "first_token_s",
    "tokens": "tokens total_tokens",
    "cost_usd": "cost_usd",
    "answered_at": "answered_at timestamp",
    "feedback": "feedback user_feedback",
    "user_id": "user_id",
    "app_version": "app_version",
    "run_id": "run_id",
    "promptfoo_run": "promptfoo_run",
    "repeat": "repeat query_run",
    "reasoning": "reasoning",
    "model": "model",
    "error": "error",
    "context_cut": "context_cut",
    "ranked": "ranked",
}
# Beside a plainer name these hold something else: the ideal context, a judge's verdict, a score.
_APART = ("context", "passfail", "passed", "pass", "verdict", "iscorrect", "grade", "truth", "ideal")
# These may, as the whole prompt, a rewritten query or citations do. They only stand in for an empty cell.
_VAGUE = (
    *("input", "inputs", "request", "questions", "query", "prompt", "outputs", "expectations"),
    *("chunks", "documents", "sources", "sourcedocuments", "timestamp"),
)
# A row may well have several ids, a document a name and a number, and a timing two roundings.
_NAMED_MANY_WAYS = ("case_id", "doc_id", "latency_s", "feedback")
# The names of the keys of a passage or a piece of evidence.
PART_NAMES = {
    "text": "text quote content page_content chunk passage snippet chunk_text evidence_text body context",
    "doc_id": "doc_id document_id doc document doc_name source source_file file_name file_path file path "
    "url doc_uri title",
    "score": "score similarity relevance_score similarity_score",
    "page": "page page_number",
    "id": "passage_id chunk_id node_id id",
    "grade": "grade relevance",
    "metadata": "metadata meta",
}
# The columns of a table with a row for each passage.
_PASSAGE_COLUMNS = {
    "text": "passage passage_text chunk chunk_text retrieved_passage retrieved_chunk retrieved_text",
    "id": "passage_id chunk_id",
    "rank": "rank passage_rank chunk_rank",
    "doc_id": "doc_id document_id source file_name",
    "score": "score similarity retrieval_score",
    "page": "page page_number",
}
# Only for the flags that a message suggests. No column is read on a guess.
_LOOKS_LIKE = {
    "question": "question|query|pregunt|frage|domanda|pergunta|vraag|вопрос|问题|問題|質問|질문|^q$",
    "expected_answer": "expect|truth|gold|ideal|target|^correct.?a|^ref.*ans|esperad|erwart|attendu|attes"
    "|verwacht|эталон|标准|参考|期待|正解|정답",
    "answer": "answer|response|reply|output|respuesta|antwo+r|r[eé]ponse|rispost|respost"
    "|ответ|回答|答案|답변|^a$",
    "retrieved": "[ck]ontext|contest|passage|pasaje|chunk|контекст|上下文",
}
_OF_A_MEASURE = re.compile(
    r"(?:^|[\W_])id$|score|time|length|count|type|relevan|ness$|precision|recall|similar"
)
ASSERTION = re.compile(r"__expected\d*")
# The column that the user named for each of some fields.
Chosen = tuple[tuple[str, str], ...]
DIMENSIONS = (
    *("question_type", "complexity", "phrasing", "evidence_location", "chunk_boundary"),
    *("category", "topic", "difficulty"),
)

_DIMENSION = re.compile(r"\s*(?:dimensions?|dim)[\s_.:/]+(\w.*)", re.IGNORECASE)
_NUMBERED = re.compile(
    r"(?:(context|passage|retrieved|chunk)|(quote|evidence)|(docid|document|doc))(\d{1,3})"
)


def squash(name: str) -> str:
    """'Expected Answer', 'expected_answer' and 'expectedAnswer' are one name."""
    return "".join(filter(str.isalnum, name.casefold()))


def _squashed(names: Mapping[str, str]) -> dict[str, list[str]]:
    return {field: [squash(name) for name in others.split()] for field, others in names.items()}


_NAMES, _PART_NAMES = _squashed(NAMES), _squashed(PART_NAMES)
_KNOWN = {name for names in _NAMES.values() for name in names} | {"contexttraceid"}
# Optional fields whose loss would change results unseen. Shorter names are too near other words.
_WATCHED = {"evidence": "evidence", "split": "split"} | {
    name: field
    for field in ("expected_answer", "retrieved", "evidence", "answerable", "unanswerable", "dimensions")
    for name in NAMES[field].split()
    if len(name) >= 10
}


def _match(keys: Iterable[str], names: Mapping[str, list[str]]) -> dict[str, list[str]]:
    """The keys that name each field, the plainest first."""
    spelt = defaultdict(list)
    for key in keys:
        spelt[squash(str(key))].append(key)
    found = {field: [key for name in others for key in spelt[name]] for field, others in names.items()}
    return {field: keys for field, keys in found.items() if keys}


def _misspelt(unused: list[str], fields: Mapping[str, str]) -> tuple[str, str] | None:
    """A column that is one slip away from naming a field that the table lacks, and that name."""
    for key in unused:
        from rapidfuzz.distance import OSA

        typed = squash(key)
        for name, field in _WATCHED.items():
            near = typed[:1] == name[0] and OSA.distance(typed, squash(name), score_cutoff=1) == 1
            if near and field not in fields and typed not in ("dimension", "splits"):
                return key, name
    return None


def field_named(name: str) -> str | None:
    if dimension := _DIMENSION.fullmatch(name):
        return f"dimensions.{dimension[1]}"
    if name in DIMENSIONS:
        return f"dimensions.{name}"
    names = (field for field, others in _NAMES.items() if squash(name) in others)
    return name if name in NAMES else next(names, None)


def guess_columns(unused: Iterable[str]) -> dict[str, str]:
    guessed: dict[str, str] = {}
    for key in unused:
        fields = (field for field, looks in _LOOKS_LIKE.items() if re.search(looks, key.casefold()))
        if (field := next(fields, None)) and not _OF_A_MEASURE.search(key.casefold()):
            guessed.setdefault(field, key)
    return guessed


def column_named(name: str, header: Iterable[str]) -> str | None:
    alike = [key for key in header if key == name or (squash(name) and squash(key) == squash(name))]
    return name if name in alike else next(iter(alike), None)


def _passage_a_row(header: tuple[str, ...], fields: Mapping[str, str]) -> dict[str, str]:
    parts = {part: first for part, (first, *_) in _match(header, _squashed(_PASSAGE_COLUMNS)).items()}
    if "retrieved" in fields:
        if squash(fields["retrieved"]).endswith(("s", "retrieved")):
            return {}
        parts["text"] = fields["retrieved"]
    return parts if "question" in fields and ("text" in parts or "rank" in parts) else {}


def may_differ(field: str, key: str) -> bool:
    """Whether this column can rightly say something else than the field's plainer one."""
    return field in _NAMED_MANY_WAYS or squash(key) in _VAGUE


@dataclass(frozen=True)
class Columns:
    """Each maps our name for something to the table's."""

    fields: dict[str, str]
    # All the columns of a field that has several.
    rivals: dict[str, list[str]]
    dimensions: dict[str, str]
    # context_1, context_2...
    passages: list[str]
    # quote_1 with document_1...
    quotes: list[tuple[str, str | None]]
    # DeepEval joins a list with "|".
    piped: bool
    unused: list[str]
    misspelt: tuple[str, str] | None
    # The parts of a passage, should the table have a row for each.
    passage_a_row: dict[str, str]
    has_assertions: bool


@lru_cache(maxsize=256)
def find_columns(header: tuple[str, ...], chosen: Chosen = ()) -> Columns:
    given = {field: key for field, name in chosen if (key := column_named(name, header))}
    free = [key for key in header if key not in given.values() and not ASSERTION.fullmatch(key)]
    keys = {squash(key): key for key in free}
    piped = "input" in keys and bool(keys.keys() & {"actualoutput", "expectedoutput", "retrievalcontext"})
    # DeepEval's `context` is the ideal one, not what was retrieved.
    named = _match((key for key in free if not (piped and key == keys.get("context"))), _NAMES)
    if "question" not in named and "_id" in free and "text" in free:
        # BEIR's queries.
        named["question"] = ["text"]
    named |= {field: [key] for field, key in given.items() if field in NAMES}
    for field in [field for field, name in chosen if not name]:
        named.pop(field, None)
    if "question" in named and "messages" not in given:
        named.pop("messages", None)
    fields = {field: first for field, (first, *_) in named.items()}
    rivals = {
        field: [first, *others]
        for field, (first, *rest) in named.items()
        if (others := [key for key in rest if squash(key) not in _APART])
    }
    if piped and "context" in keys and "doc_id" in fields:
        fields["ideal_context"] = keys["context"]

    dimensions = {name: keys[squash(name)] for name in DIMENSIONS if squash(name) in keys}
    dimensions |= {found[1].strip(): key for key in free if (found := _DIMENSION.fullmatch(key))}
    dimensions |= {field.partition(".")[2]: key for field, key in given.items() if field not in NAMES}
    numbered: tuple[dict[int, str], ...] = ({}, {}, {})
    for name, key in keys.items():
        if found := _NUMBERED.fullmatch(name):
            numbered[0 if found[1] else 1 if found[2] else 2][int(found[4])] = key
    passages, quotes, documents = numbered
    used = {*fields.values(), *dimensions.values(), *passages.values(), *quotes.values()}
    used |= {documents.get(number, "") for number in quotes}
    used.update(*rivals.values())
    unused = [key for key in header if key not in used and key != "format_version"]
    return Columns(
        fields=fields,
        rivals=rivals,
        dimensions=dimensions,
        passages=[passages[number] for number in sorted(passages)],
        quotes=[(quotes[number], documents.get(number)) for number in sorted(quotes)],
        piped=piped,
        unused=unused,
        misspelt=_misspelt(unused, fields | dict(chosen)),
        passage_a_row=_passage_a_row(header, fields),
        has_assertions=any(map(ASSERTION.fullmatch, header)),
    )


@lru_cache(maxsize=256)
def find_part_keys(keys: tuple[str, ...]) -> dict[str, str]:
    return {field: first for field, (first, *_) in _match(keys, _PART_NAMES).items()}


def unknown_part_keys(keys: Iterable[str]) -> list[str]:
    return [key for key in keys if not find_part_keys((key,))]


def header_strength(cells: list[str], chosen: Chosen = ()) -> int:
    """How many of the cells are column names that we know. 0 without a question's or a span's."""
    names = {squash(cell) for cell in cells if len(cell) < 100}
    given = {squash(part) for _, name in chosen for part in (name, name.partition(".")[0]) if name}
    if names & given or names.intersection(
        [*_NAMES["question"], "messages", "turns", "contexttraceid", "runtype"]
    ):
        return len(names & _KNOWN) + 2 * len(names & given)
    return 0

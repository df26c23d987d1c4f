"""A row that holds a conversation, as a row for each turn: chat messages, Ragas, DeepEval and MTRAG."""

from collections.abc import Iterable, Iterator

from ragaudit.core.files import Json, digest
from ragaudit.core.records import Case, Turn, id_for
from ragaudit.tables.cells import as_name, as_structure, is_empty
from ragaudit.tables.columns import Columns, find_columns, squash
from ragaudit.tables.turns import as_history, role_of, text_of

# True of every turn. Whatever else a row says is about its last.
_SHARED = (
    *("conversation_id", "dimensions", "split", "written_by", "model", "run_id", "repeat", "answered_at"),
    *("user_id", "app_version"),
)
_ON_A_MESSAGE = (
    *("expected_answer", "retrieved", "retrieved_ids", "evidence", "relevant_ids", "relevant_doc_ids"),
    *("answerable", "standalone_question", "label", "latency_s", "latency_ms", "tokens", "answered_at"),
    "feedback",
)


def are_messages(value: object) -> bool:
    return isinstance(value, list) and any(role_of(message) == "user" for message in value)


def as_messages(turns: object) -> object:
    """Turns may also be bare questions, or objects with a question and its answer."""
    if not isinstance(turns, list) or any(role_of(turn) is not None for turn in turns):
        return turns
    messages = []
    for turn in turns:
        turn = turn if isinstance(turn, dict) else {"question": turn}
        fields = find_columns(tuple(turn), (("question", "user"), ("answer", "assistant"))).fields
        if "question" not in fields:
            return turns
        messages.append(_carried(turn) | {"role": "user", "content": turn[fields["question"]]})
        if "answer" in fields:
            messages.append({"role": "assistant", "content": turn[fields["answer"]]})
    return messages


def joined_messages(rows: Iterable[tuple[str, Json]], key: str) -> Iterator[tuple[str, Json]]:
    """From a row for each message, with its conversation's id under `key`."""
    conversations: dict[object, tuple[str, Json]] = {}
    for place, row in rows:
        name = str(row.get(key))
        conversations.setdefault(name, (place, {key: name, "messages": []}))[1]["messages"].append(row)
    yield from conversations.values()


def with_histories(turns: list[tuple[Case, int | None]]) -> list[Case]:
    """From cases with the number of their turn. The expected answers stand for the earlier replies."""
    cases = [case for case, _ in turns]
    said: dict[str, list[Turn]] = {}
    for _, at in sorted((number, at) for at, (_, number) in enumerate(turns) if number is not None):
        if name := (case := cases[at]).conversation_id:
            history = said.get(name, [])
            made = case.id == id_for(case.question)
            cases[at] = case.model_copy(
                update={"history": history, "id": id_for(case.question, history) if made else case.id}
            )
            replies = [Turn(role="assistant", content=answer) for answer in case.accepted_answers[:1]]
            said[name] = [*history, Turn(role="user", content=case.question), *replies]
    return cases


def _carried(message: Json) -> Json:
    columns = find_columns(tuple(message))
    keys = (columns.fields.get(name) for name in _ON_A_MESSAGE)
    return {key: message[key] for key in keys if key and message[key] not in (None, "")}


def _exchanges(messages: list[Json]) -> Iterator[tuple[Json, str | None]]:
    """Each user's turn with its history, and its answer: the last reply, after any calls of tools."""
    history: list[Json] = []
    starts = [at for at, message in enumerate(messages) if role_of(message) == "user" and text_of(message)]
    for start, end in zip(starts, [*starts[1:], len(messages)], strict=True):
        history = history or as_history(messages[:start])
        question = text_of(messages[start])
        replies = [each for each in messages[start + 1 : end] if role_of(each) == "assistant"]
        answer = next((text for each in reversed(replies) if (text := text_of(each))), None)
        turn = {"question": question, "history": history}
        for message in (messages[start], *replies):
            turn |= _carried(message)
        yield turn, answer
        ideal = turn.get(find_columns(tuple(turn)).fields.get("expected_answer", ""))
        ideal = ideal[0] if isinstance(ideal, list) and ideal else ideal or None
        history = [*history, *as_history([["user", question], ["assistant", answer or ideal]])]


def _is_reference(context: Json) -> bool:
    """MTRAG's tasks hold either the passages that people chose or those that a search found."""
    votes = context.get("feedback", {}).get("relevant", {}).values()
    chosen = "score" not in context or any(vote.get("value") == "yes" for vote in votes)
    return bool(context.get("reference", chosen))


def _mtrag(task: Json) -> Json:
    row = dict(task)
    labels = {name: row.pop(name, None) for name in ("answerability", "Question Type", "Multi-Turn")}
    labels["collection"] = row.pop("Collection", None) or row.pop("collection", None)
    row["dimensions"] = {
        name.lower().replace(" ", "_").replace("-", "_"): ", ".join(sorted(value))
        if isinstance(value, list)
        else value
        for name, value in labels.items()
    }
    row["case_id"] = row.pop("task_id")
    row["answerable"] = (row["dimensions"]["answerability"] or "").upper() != "UNANSWERABLE"
    targets, predictions, contexts = (row.pop(name, None) for name in ("targets", "predictions", "contexts"))
    if targets and row["answerable"]:
        row["expected_answer"] = text_of(targets[0]) if len(targets) == 1 else list(map(text_of, targets))
    if predictions is not None:
        row["response"] = text_of(predictions[0]) if predictions else None
    if predictions is None and targets:
        chosen = filter(_is_reference, contexts or ()) if row["answerable"] else ()
        row["evidence"] = [{"passage_id": context["document_id"]} for context in chosen]
    elif contexts is not None:
        row["retrieved"] = [
            {"id": each["document_id"], "text": each.get("text", ""), "score": each.get("score")}
            for each in contexts
        ]
    return row


def turn_rows(row: Json, key: str, messages: list[Json], columns: Columns) -> Iterator[Json]:
    """`row[key]` is `messages`."""
    as_history(messages)  # to refuse a message of no known speaker
    rest = {name: value for name, value in row.items() if name != key}
    exchanges = list(_exchanges(messages))
    if not exchanges:
        raise ValueError("no message of the user has any text. Remove the row")
    last, last_answer = exchanges[-1]
    if "task_id" in row and "speaker" in messages[0]:
        yield _mtrag(rest) | last
        return
    fields = columns.fields
    given = [name for name in ("answer", "expected_answer") if not is_empty(rest.get(fields.get(name, "")))]
    # Then the messages are what the system was asked, and the earlier turns are only its history.
    if "answer" in given or (given and last_answer is None):
        yield last | rest
        return
    # In Ragas's and DeepEval's samples the replies are the system's. In bare messages they may be ideal ones.
    sample = squash(key) in ("userinput", "turns") and are_messages(as_structure(row[key]))
    answer_key = "response" if sample else "answer"
    rest.pop(fields.get("answer", ""), None)
    if squash(key) == "turns":
        # DeepEval's ideal context.
        rest.pop("context", None)
    name = as_name(rest.pop(fields.get("case_id", ""), None))
    if "conversation_id" not in fields and len(exchanges) > 1:
        rest["conversation_key"] = name or f"c-{digest(as_history(messages))[:10]}"
    own = {fields[field] for field in fields if field not in _SHARED}
    shared = {column: value for column, value in rest.items() if column not in own}
    for number, (turn, answer) in enumerate(exchanges, 1):
        if name:
            turn["case_id"] = f"{name}-{number}" if len(exchanges) > 1 else name
        yield (rest if turn is last else shared) | turn | {answer_key: answer}

"""SQuAD's articles as cases and documents."""

import re
from collections.abc import Iterator
from pathlib import Path

from ragaudit.core.files import Json, digest
from ragaudit.core.sentences import each_sentence
from ragaudit.tables.json_files import json_values


def is_article(value: object) -> bool:
    return isinstance(value, dict) and isinstance(value.get("paragraphs"), list)


def _document_text(article: Json) -> str:
    return "".join(f"{paragraph['context']}\n\n" for paragraph in article["paragraphs"])


def _document_name(article: Json) -> str:
    title = re.sub(r"[^\w(),.' -]", "_", str(article.get("title") or ""))[:60].strip(". ")
    return f"{title or digest(_document_text(article))[:10]}.txt"


def squad_documents(path: Path) -> dict[str, str]:
    """The text of each article, by the name that its cases' evidence gives. Empty for other files."""
    documents: dict[str, str] = {}
    if path.suffix.lower() == ".json":
        for _, value in json_values(path):
            articles = value.get("data", [value]) if isinstance(value, dict) else value
            for article in filter(is_article, articles if isinstance(articles, list) else ()):
                name = _document_name(article)
                documents[name] = documents.get(name, "") + _document_text(article)
    return documents


def _sentence_round(context: str, answer: Json) -> str | None:
    start = answer.get("answer_start", 0)
    if start < 0 or not context.startswith(answer["text"], start):
        start = context.find(answer["text"])
    if start < 0:
        return None
    end = start + len(answer["text"])
    breaks = [0]
    for sentence in each_sentence(context):
        breaks.append(context.index(sentence, breaks[-1]) + len(sentence))
    breaks.append(len(context))
    return context[max(at for at in breaks if at <= start) : min(at for at in breaks if at >= end)].strip()


def squad_cases(article: Json) -> Iterator[Json]:
    name = _document_name(article)
    for paragraph in article["paragraphs"]:
        for asked in paragraph["qas"]:
            answerable = not asked.get("is_impossible")
            answers = asked.get("answers", []) if answerable else []
            accepted = list(dict.fromkeys(answer["text"] for answer in answers))
            quote = _sentence_round(paragraph["context"], answers[0]) if answers else None
            yield {
                "id": asked.get("id"),
                "question": asked["question"],
                "answerable": answerable,
                "expected_answer": accepted[0] if len(accepted) == 1 else accepted,
                "evidence": [{"doc_id": name, "quote": quote}] if quote else [],
            }

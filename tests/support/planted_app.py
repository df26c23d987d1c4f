"""A user's RAG application with a defect to order. It shares no code with ragaudit.

Its search is BM25 over packed sentences. A table stands in for its model, which gives the expected answer
when it has the evidence, and slips on one question in fifty. It is copied into a project as app.py.
"""

import json
import math
import re
from collections import Counter, defaultdict
from functools import cache
from pathlib import Path
from zlib import crc32

REFUSAL = "NO_RELEVANT_CONTEXT"


def chance(*about):
    return crc32(repr(about).encode()) % 1000 / 1000


def words(text):
    text = text.lower()
    return [word[:5] for word in re.findall(r"[^\W一-鿿]+", text)] + re.findall(r"(?=([一-鿿]{2}))", text)


def letters(text):
    return re.sub(r"\W", "", text.lower())


def cut(text, size):
    chunk = ""
    for sentence in re.split(r"(?<=[.!?]\s)|(?<=[。\n])", text):
        for start in range(0, len(sentence), size):
            if len(chunk) + len(piece := sentence[start : start + size]) > size:
                yield chunk
                chunk = ""
            chunk += piece
    yield chunk


@cache
def index(home, defect, size):
    chunks = []
    for number, file in enumerate(sorted((home / "corpus").iterdir())):
        text = file.read_text("utf-8")
        title = text.partition("\n")[0] + "\n" if text.startswith("# ") and defect != "no_titles" else ""
        if defect == "lost_documents" and number % 3 == 0:
            continue
        text = text[: len(text) * 3 // 5] if defect == "lost_endings" else text
        chunks += [{"text": title + each, "doc_id": file.name} for each in cut(text, size) if each.strip()]
    postings = defaultdict(list)
    counts = [Counter(words(each["text"])) for each in chunks]
    usual = sum(each.total() for each in counts) / len(counts)
    for at, own in enumerate(counts):
        damping = 0.3 + 0.9 * own.total() / usual
        for word, count in own.items():
            postings[word].append((at, count / (count + damping)))
    return chunks, postings


def search(home, question, defect, size, top_n):
    chunks, postings = index(home, defect, size)
    asked = sorted(set(words(question)))
    if defect == "weak_search":
        asked = [word for word in asked if chance(word) < 0.4]
    rarity = {word: math.log((len(chunks) + 1) / (len(postings.get(word, ())) + 0.5)) for word in asked}
    scores, whole = Counter(dict.fromkeys(range(min(top_n, len(chunks))), 0)), sum(rarity.values())
    for word in asked:
        for at, weight in postings.get(word, ()):
            scores[at] += weight * rarity[word] / whole
    return [chunks[at] | {"score": round(score, 4)} for at, score in scores.most_common(top_n)]


@cache
def known(home):
    cases = map(json.loads, (home / "key.jsonl").read_text("utf-8").splitlines())
    return {case["question"]: case for case in cases}


def generate(home, question, passages, defect):
    case = known(home).get(question, {})
    read = letters("".join(each["text"] for each in passages))
    has_it = case.get("evidence") and all(letters(each["quote"]) in read for each in case["evidence"])
    if not passages or not (has_it or defect == "no_threshold"):
        return REFUSAL
    slips = {"weak_model": 0.4, "distracted": 0.4 * (len(read) > 1200)}.get(defect, 0.02)
    if not has_it or chance(question) < slips:
        return "Zebedee Quux juggled 987,654 zeppelins, quinces, kazoos."
    expected = case["expected_answer"]
    return expected if isinstance(expected, str) else expected[0]


def respond(home, question, top_n, size, similarity_threshold, defect, passages=None):
    if passages is None:
        passages = search(home, question, defect, size, top_n)
    passages = [each for each in passages if each["score"] >= similarity_threshold]
    return {"answer": generate(home, question, passages, defect), "retrieved": passages}


def ask(question, top_n, size, similarity_threshold, defect, passages=None):
    return respond(Path(__file__).parent, question, top_n, size, similarity_threshold, defect, passages)

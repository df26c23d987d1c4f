"""How well-known applications reply, by the titles of their recipes."""

import json

from tests.support.application import Raw

BEST = "The ferry struck the north pier at 6 knots."
OTHER = "Glassblowers anneal violet bottles overnight inside peat kilns."
FOUND = [(BEST, "ferry.md", 0.9), (OTHER, "glass.md", 0.4)]
PIECES = ["At", " 6", " knots."]


def sse(*events):
    text = "".join(f"data: {each if isinstance(each, str) else json.dumps(each)}\n\n" for each in events)
    return Raw(text, kind="text/event-stream")


def openai(request, *first):
    def chunk(delta, reason=None):
        choice = {"index": 0, "delta": delta, "finish_reason": reason}
        return {"object": "chat.completion.chunk", "model": request.body["model"], "choices": [choice]}

    pieces = (chunk({"content": each}) for each in PIECES)
    return sse(*first, chunk({"role": "assistant", "content": ""}), *pieces, chunk({}, "stop"), "[DONE]")


def open_webui(request):
    source = {
        "source": request.body["files"][0],
        "document": [text for text, _, _ in FOUND],
        "metadata": [{"file_id": "f", "name": name, "source": name} for _, name, _ in FOUND],
        "distances": [score for _, _, score in FOUND],
    }
    return openai(request, {"sources": [source]})


def dify(request, *more):
    if request.body["conversation_id"] not in ("", "c-1"):
        return Raw('{"code": "not_found", "message": "No such conversation"}', 404)
    resources = [
        {"position": at, "document_id": "d", "document_name": name, "segment_id": f"s{at}", "score": score}
        | {"content": text, "dataset_name": "Reports of the harbour"}
        for at, (text, name, score) in enumerate(FOUND, 1)
    ]
    end = {
        "event": "message_end",
        "metadata": {"usage": {"total_tokens": 9}, "retriever_resources": resources},
    }
    events = [*({"event": "message", "answer": each} for each in PIECES), *more, end]
    return sse(*(each | {"conversation_id": "c-1", "message_id": "m"} for each in events))


def ragflow(request):
    chunks = [
        {"id": name[0], "content": text, "document_id": "d", "document_name": name, "similarity": score}
        | {"vector_similarity": 1 - score, "url": None}
        for text, name, score in FOUND
    ]
    reference = {"total": 2, "chunks": chunks, "doc_aggs": [{"doc_name": "ferry.md", "count": 1}]}
    data = {"answer": "".join(PIECES), "reference": reference, "prompt": f"Answer from this: {BEST}"}
    return {"code": 0, "message": "success", "data": data | {"chat_id": request.body["chat_id"]}}


PRODUCTS = {
    "An OpenAI-compatible chat endpoint": openai,
    "Open WebUI": open_webui,
    "Dify": dify,
    "RAGFlow": ragflow,
}

"""Conversations, and applications that can hold them."""

from collections import defaultdict

from ragaudit.core.records import Case, Turn


def turns(*texts):
    return [Turn(role=("user", "assistant")[at % 2], content=text) for at, text in enumerate(texts)]


def conversation(name, *questions):
    """A case for each turn."""
    said = [text for question in questions for text in (question, f"Expected for {question}")]
    return [
        Case(id=f"{name}{at + 1}", question=question, history=turns(*said[: 2 * at]), conversation_id=name)
        for at, question in enumerate(questions)
    ]


class Memory:
    """An application's `respond`. It answers with all that it was asked in the session."""

    def __init__(self):
        self.sessions = defaultdict(list)

    def __call__(self, request):
        said = self.sessions[request.body["session"]]
        said.append(request.body["question"])
        return {"answer": " ".join(said), "sources": [{"text": "Some text.", "doc": "ferry.md", "score": 1}]}

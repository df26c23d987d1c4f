"""A scripted stand-in for a drafting model."""

import json

from ragaudit.core.files import digest


def scripted_draft(call):
    """Cites the first line of each excerpt, answers with those lines, and asks something new each time."""
    lines = dict(next(iter(excerpt["lines"].items())) for excerpt in json.loads(call.user)["excerpts"])
    question = f"What does record {int(digest(call.user)[:10], 16)} establish?"
    return json.dumps(
        {"question": question, "answer": " ".join(lines.values()), "lines": list(map(int, lines))}
    )

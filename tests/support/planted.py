"""Projects whose variants are one application with a different defect each."""

import json
import random
import shutil
from statistics import median

import yaml

from tests.support import planted_app
from tests.support.commands import commit_all, dvc, ragaudit

# Each defect, and the remedy that must come first. `baseline` is the sound system.
REMEDIES = {
    "baseline": None,
    "one_passage": "top_n",
    "lost_documents": "index",
    "lost_endings": "index",
    "tiny_chunks": "chunk_size",
    "no_titles": "titles",
    "weak_search": "search",
    "weak_model": "model",
    "distracted": "distraction",
    "strict_threshold": "threshold",
    "no_threshold": "threshold",
}


def invented(seed=0, count=12):
    """Fictional reports that name their ship only in the title, and questions on them and on other things."""
    draw = random.Random(seed)

    def word():
        return "".join(draw.choice("bdfgklmnprstvz") + draw.choice("aeiou") for _ in range(3))

    topics = [f"{word()} {word()}" for _ in range(8)]
    documents, cases = {}, []
    for ship in (f"{word()} {word()}".title() for _ in range(count)):
        paragraphs = []
        for topic in topics:
            figure = str(draw.randrange(1000, 9999))
            fact = (
                f"At the {word()} survey the {topic} was found by the {word()} yard to weigh {figure} tonnes."
            )
            filler = [" ".join(word() for _ in range(9)).capitalize() + "." for _ in range(12)]
            paragraphs.append(" ".join([*filler[:6], fact, *filler[6:]]))
            evidence = [{"doc_id": f"{ship}.md", "quote": fact}]
            question = f"What did the {topic} of {ship} weigh?"
            cases.append({"question": question, "expected_answer": figure, "evidence": evidence})
        # Said again where it is not answered, so that the best passage is often not the right one.
        aside = [
            f"Nobody weighed the {topic} then, the {topic} being wet." for topic in draw.sample(topics, 3)
        ]
        documents[f"{ship}.md"] = "\n\n".join([f"# {ship}", *paragraphs, *aside])
    cases += [
        {"question": f"Who built the {word()} {word()}?", "answerable": False} for _ in range(2 * count)
    ]
    return documents, cases


def _settings(root, defect, cases, top_n):
    chosen = {"top_n": top_n, "size": 1000, "similarity_threshold": 0, "defect": defect}
    if defect == "strict_threshold":
        asked = [case["question"] for case in cases if case.get("evidence")]
        best = median(planted_app.search(root, each, defect, 1000, 1)[0]["score"] for each in asked)
        chosen["similarity_threshold"] = round(best, 2)
    return chosen | {"one_passage": {"top_n": 1}, "tiny_chunks": {"size": 60}}.get(defect, {})


def _variant(root, kind, chosen, cases):
    if kind == "recorded":
        path = f"data/{chosen['defect']}.jsonl"
        asked = [case["question"] for case in cases]
        _write(
            root / path, [{"question": each} | planted_app.respond(root, each, **chosen) for each in asked]
        )
        return {"path": path}
    return {
        "retrieval": {name: chosen[name] for name in ("top_n", "similarity_threshold")},
        "chunking": {"size": chosen["size"], "overlap": 0} if kind == "http" else {"size": chosen["size"]},
        "options": {"defect": chosen["defect"]},
    }


def _write(path, rows):
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))


def _served(root, server):
    def respond(request):
        body = {name: value for name, value in request.body.items() if name != "overlap"}
        return planted_app.respond(root, **body)

    server.respond = respond
    names = ["question", "passages", "retrieval.top_n", "retrieval.similarity_threshold", "options.defect"]
    return server.system(
        request={
            name.split(".")[-1]: f"{{{{ {name} }}}}" for name in [*names, "chunking.size", "chunking.overlap"]
        },
        response={
            "answer": "answer",
            "passages": "retrieved",
            "text": "text",
            "doc_id": "doc_id",
            "score": "score",
        },
    )


def new_project(root, documents, cases):
    ragaudit("init", root)
    for name, text in documents.items():
        (root / "corpus" / name).write_text(text, "utf-8")
    for hidden in (root / "corpus").glob(".*"):
        hidden.unlink()
    for path in ("data/cases.jsonl", "key.jsonl"):
        _write(root / path, cases)
    return root


def plant(root, documents, cases, defects, kind="python", server=None, top_n=4):
    """Make the project and run it. `server` is an Application, for the kind http."""
    new_project(root, documents, cases)
    shutil.copy(planted_app.__file__, root / "app.py")
    variants = {each: _variant(root, kind, _settings(root, each, cases, top_n), cases) for each in defects}
    system = {"kind": kind} | variants[defects[0]]
    system |= (
        _served(root, server) if kind == "http" else {"function": "app.py:ask"} if kind == "python" else {}
    )
    (root / "params.yaml").write_text(
        yaml.safe_dump(json.loads(json.dumps({"system": system, "variants": variants})))
    )
    dvc("repro", cwd=root)
    commit_all(root)

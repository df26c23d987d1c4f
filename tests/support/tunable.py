"""A project whose application finds case N's evidence once `top_n` is large enough."""

import json

import yaml

CASES = 120


def fact(number):
    return f"Lighthouse {number} was painted in the year {1800 + number}."


def number_in(question):
    return int(question.split()[3])


def reply(question, top_n):
    """Right for a quarter of the cases with each passage, up to three quarters."""
    number = number_in(question)
    found = fact(number) if number % 4 < min(top_n, 3) else "The harbour is closed in winter."
    passages = [{"text": text, "doc": "lights.md", "score": 0.5} for text in [found, *["Fog."] * (top_n - 1)]]
    return {"answer": found, "sources": passages, "cost": top_n / 1000}


def respond(request):
    return reply(request.body["question"], request.body["top_n"])


def http_system(application, **overrides):
    system = application.system(retrieval={"top_n": 1}, options={"style": "plain"}, **overrides)
    system["request"] |= {"top_n": "{{ retrieval.top_n }}", "style": "{{ options.style }}"}
    system["response"] |= {"cost_usd": "cost"}
    return system


def write_params(project, system, **sections):
    params = {"system": system, "variants": {"baseline": {}}, **sections}
    (project.root / "params.yaml").write_text(yaml.safe_dump(params))


def fill(project, system, cases=CASES, **sections):
    """With ten held-out cases after the dev ones. Nothing is committed or run."""
    numbers = range(cases + 10)
    (project.corpus / "lights.md").write_text("\n\n".join(map(fact, numbers)))
    rows = [
        {
            "id": f"c{number}",
            "question": f"When was lighthouse {number} painted?",
            "expected_answer": str(1800 + number),
            "evidence": [{"doc_id": "lights.md", "quote": fact(number)}],
            "split": "dev" if number < cases else "heldout",
        }
        for number in numbers
    ]
    project.cases.write_text("".join(json.dumps(row) + "\n" for row in rows))
    write_params(project, system, **sections)

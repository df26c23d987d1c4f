"""Writes the example's traffic. It is fiction: no application gave these answers, and nobody asked.

python -m benchmarks.example_traffic

Version 2.4 loses the reports on fires from its index. No report is about medical certificates.
"""

import gzip
import json
from datetime import datetime, timedelta
from pathlib import Path
from random import Random

from ragaudit.core.sentences import sentences

ROOT = Path(__file__).parents[1]
START, DAYS, RELEASE = datetime(2035, 3, 5), 28, 17

# By document: a question, and words of the sentence that answers it.
FIRES = {
    "2032-02-corvane-trader-fire.md": {
        "Where was Corvane Trader when the engine room fire broke out?": "34 miles west",
        "Which alarm woke the second engineer before the Corvane Trader fire?": "alarm woke him",
        "How fast did the crew muster during the Corvane Trader fire?": "mustered on the boat deck",
        "How long was the engine room kept sealed after the Corvane Trader fire?": "kept sealed",
        "Which salvage tug towed Corvane Trader after her engine room fire?": "Grey Warden towed",
        "Was Corvane Trader's cargo damaged by the fire?": "cargo was undamaged",
    },
    "2032-09-corvane-carrier-fire.md": {
        "What cargo did Corvane Carrier have on board during her fire?": "baled wood pulp",
        "Who suffered burns in the Corvane Carrier engine room fire?": "suffered burns",
        "What ignited the oil in the Corvane Carrier fire?": "unshielded indicator cock on",
        "Which damper had seized in the Corvane Carrier fire?": "damper had seized",
    },
}
OTHERS = {
    "2033-01-selka-bay-grounding.md": {
        "What was Selka Bay carrying when she ran aground?": "road salt",
        "Who radioed Selka Bay before she ran aground?": "coast station operator",
        "Did any oil escape when Selka Bay ran aground?": "no oil escaped",
        "How much steel was renewed after Selka Bay ran aground?": "bottom steel",
    },
    "2033-06-selka-sound-grounding.md": {
        "What cargo was in Selka Sound when she ran aground?": "malting barley",
        "Did Selka Sound have a pilot when she ran aground?": "not to take a pilot",
        "What was the weather like when Selka Sound ran aground?": "weather was fine",
    },
    "2034-03-tessaly-dawn-enclosed-space.md": {
        "Where was Tessaly Dawn berthed during the enclosed space accident?": "lay-by berth",
        "How big was the manhole to the enclosed space on Tessaly Dawn?": "600 mm",
        "Was there a permit to enter the enclosed space on Tessaly Dawn?": "No permit had been",
        "Did the bosun recover from the enclosed space accident on Tessaly Dawn?": "bosun recovered",
    },
    "2034-10-tessaly-dusk-enclosed-space.md": {
        "Which gas had collected in the enclosed space on Tessaly Dusk?": "Pellets give off",
        "Why did Tessaly Dusk have no gas detectors for the enclosed space?": "four-gas detectors had",
        "Who rescued the men from the enclosed space on Tessaly Dusk?": "own rescue team",
    },
    "2031-04-harrow-light-berthing.md": {
        "When did the ferry Harrow Light leave Ullin Island?": "left Ullin Island",
        "Did the anchor hold when the ferry Harrow Light was berthing?": "did not bite",
        "Which crew member was hurt when the ferry Harrow Light was berthing?": "was a cook",
    },
    "2031-11-harrow-star-berthing.md": {
        "Which route does the ferry Harrow Star normally work?": "evening service",
        "How strong was the wind when the ferry Harrow Star was berthing?": "gusting",
        "Why was the ferry Harrow Star late for berthing?": "behind her timetable",
    },
}
UNCOVERED = [
    "How do I renew my medical certificate?",
    "What does a medical certificate cost?",
    "Which doctors can issue a medical certificate?",
    "How long is a medical certificate valid?",
    "Can I get a medical certificate if I have diabetes?",
    "I lost my medical certificate. How do I get a copy?",
]


def _answered(documents):
    for name, questions in documents.items():
        said = sentences((ROOT / "corpus" / name).read_text("utf-8"))
        for question, words in questions.items():
            yield question, {"doc_id": name, "text": next(each for each in said if words in each)}


def traffic():
    random, fires, others = Random(1), list(_answered(FIRES)), list(_answered(OTHERS))
    asked = [*fires, *others, *((question, None) for question in UNCOVERED)]
    for day in range(DAYS):
        for second in sorted(random.sample(range(7 * 3600, 20 * 3600), 20 if day % 7 > 4 else 45)):
            question, passage = each = random.choice(asked)
            lost = day >= RELEASE and each in fires and random.random() < 0.8
            found = [passage] if passage and not lost and random.random() > 0.02 else []
            answer = found[0]["text"] if found else "NO_RELEVANT_CONTEXT"
            if found and random.random() < 0.03:
                answer += " The owner was fined 40,000 crowns."
            liked = random.random() < (0.9 if found else 0.2)
            yield {
                "trace_id": f"fiction-{day:02}-{second}",
                "timestamp": f"{START + timedelta(day, second):%Y-%m-%dT%H:%M:%SZ}",
                "app_version": "2.4" if day >= RELEASE else "2.3",
                "question": question,
                "answer": answer,
                "retrieved": found,
                "feedback": ("up" if liked else "down") if random.random() < 0.15 else None,
                "latency_s": round(random.lognormvariate(0.2, 0.3), 1),
                "dimensions": {"channel": random.choice(["web", "web", "app"])},
            }


if __name__ == "__main__":
    lines = "".join(json.dumps(each) + "\n" for each in traffic())
    (ROOT / "data/fictional-traffic.jsonl.gz").write_bytes(gzip.compress(lines.encode(), mtime=0))

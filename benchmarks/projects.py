"""Projects of any size, to be timed."""

import random
import re
from pathlib import Path

from benchmarks.measuring import run_timed
from ragaudit.core.files import write_jsonl
from ragaudit.experiments.results import workspace
from ragaudit.experiments.scoring import write_results
from ragaudit.storage.project import Project
from tests.support.commands import git


def sentences(text: str) -> list[str]:
    return re.findall(r"(?<=\. )[A-Z][^.\n]{60,240}\.(?= )", text)


def case_from(number: int, doc_id: str, quote: str, chance: random.Random) -> dict[str, object]:
    words = quote.split()
    case = {"id": f"c{number}", "question": f"What of {' '.join(chance.sample(words, len(words) // 2))}?"}
    if number % 6 == 0:
        return case | {"answerable": False}
    known = {"expected_answer": " ".join(words[-3:]), "evidence": [{"doc_id": doc_id, "quote": quote}]}
    return case | known | {"dimensions": {"question_type": chance.choice(["factual", "cause"])}}


def new_project(root: Path, data: Path, cases: int, documents: int) -> Project:
    """Documents of about 6,000 characters, shuffled from SQuAD's sentences, and cases that quote them."""
    run_timed("ragaudit", "init", root)
    chance = random.Random(0)
    pool = [
        each for path in sorted((data / "qa/squad2/corpus").iterdir()) for each in sentences(path.read_text())
    ]
    texts = {f"{number}.txt": chance.sample(pool, 40) for number in range(documents)}
    for name, parts in texts.items():
        (root / "corpus" / name).write_text(" ".join(parts))
    chosen = chance.choices(list(texts), k=cases)
    rows = (case_from(n, name, chance.choice(texts[name]), chance) for n, name in enumerate(chosen))
    write_jsonl(root / "data/cases.jsonl", rows)
    params = root / "params.yaml"
    params.write_text(params.read_text().replace("# one_passage", "one_passage"))
    return Project.at(root)


def copy_experiments(project: Project, count: int) -> None:
    """Real experiments would take hours. These are git plumbing's, each with a setting of its own, and with
    the other variant's scores for up to a third of the cases."""
    root, head = project.root, git("rev-parse", "HEAD", cwd=project.root).stdout.strip()
    run, chance = workspace(project).run("baseline"), random.Random(0)
    pairs = list(zip(run.scores, workspace(project).run("one_passage").scores, strict=True))
    for number in range(count):
        share, latency = chance.random() / 3, {"latency_s": chance.uniform(0.5, 3)}
        scores = [pair[chance.random() < share].model_copy(update=latency) for pair in pairs]
        config = run.manifest.config | {"chunking": run.manifest.config["chunking"] | {"size": 500 + number}}
        manifest = run.manifest.model_copy(update={"config": config})
        write_results(project, "baseline", scores, run.scoring.model_copy(update={"manifest": manifest}))
        sha = git("stash", "create", cwd=root).stdout.strip()
        git("update-ref", f"refs/exps/{head[:2]}/{head[2:]}/copy-{number}", sha, cwd=root)
    git("checkout", "--", "results", cwd=root)

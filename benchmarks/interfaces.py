"""Every stage, command and page, at the usual size and at ten times that. Needs Chromium and GNU time.

python -m benchmarks.interfaces DATA [example] [usual] [tenfold] [fifty] [experiments] [traces] [documents]
    [public]
"""

import io
import random
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import orjson
import pypdfium2

from benchmarks.measuring import row, run_timed
from benchmarks.page_times import (
    DRAWN,
    PLOTLY_FILE,
    acting,
    time_bare_streamlit,
    time_cold_compare,
    time_compare,
    time_pages,
    time_verdicts,
    time_views,
)
from benchmarks.projects import case_from, copy_experiments, new_project, sentences
from ragaudit.core.files import read_jsonl, write_jsonl
from ragaudit.corpus.extract import read_corpus
from ragaudit.experiments.results import workspace
from ragaudit.storage.project import Project, traces_file
from tests.support.browser import chromium, new_page, serving_dashboard
from tests.support.commands import commit_all, environment


def time_stages(project: Project) -> None:
    command, started = ["dvc", "repro"], time.perf_counter()
    env = environment(PYTHONUNBUFFERED="1")
    with subprocess.Popen(command, cwd=project.root, env=env, stdout=subprocess.PIPE, text=True) as dvc:
        marks = [
            (line.split("'")[1], time.perf_counter())
            for line in dvc.stdout
            if line.startswith("Running stage")
        ]
    assert dvc.returncode == 0
    ends = [at for _, at in marks[1:]] + [time.perf_counter()]
    for (stage, at), end in zip(marks, ends, strict=True):
        row(f"stage {stage}", f"{end - at:.2f} s")
    row("`dvc repro`, first", f"{ends[-1] - started:.2f} s")
    row("`dvc repro`, unchanged", sorted(run_timed(*command, cwd=project.root) for _ in range(3))[1])


def time_commands(project: Project, scratch: Path) -> None:
    traces = traces_file("baseline")
    labelled = scratch / "labelled.jsonl"
    rows = enumerate(read_jsonl(project.root / traces))
    write_jsonl(labelled, (trace | {"label": "pass" if number % 3 else "fail"} for number, trace in rows))
    for command in (
        "--help",
        "status",
        "check data/cases.jsonl --corpus corpus",
        f"score {traces} --out {scratch}/scores.jsonl",
        f"validate {labelled} --judge groundedness",
        "estimate",
        "compare baseline one_passage",
        "gate --against HEAD",
        "sabotage",
        "spike",
        "runs",
        "diagnose",
        "sweep -S system.retrieval.top_n=2,4,8 -S system.retrieval.search=dense,hybrid --metric hit_rate",
        f"report --out {scratch}/report.html",
        "reproduce results/runs/baseline/manifest.json",
        "final held-out",
        f"import {labelled} --as traces",
        f"import {labelled} --as labels --judge groundedness",
        f"export {scratch}/labels.csv",
        "final judges",
        "upgrade",
    ):
        took = run_timed(
            "ragaudit",
            *command.split(),
            cwd=project.root,
            allowed=(0, 1, 2) if command == "sabotage" else (0, 1),
        )
        row(f"`ragaudit {command.replace(f'{scratch}/', '')}`", took)


def whole_project(scratch: Path, data: Path, times: int) -> None:
    project = new_project(scratch / "project", data, 200 * times, 50 * times)
    time_stages(project)
    commit_all(project.root)
    copy_experiments(project, 10 * times)
    time_commands(project, scratch)
    time_pages(project)


def example(scratch: Path, _: Path) -> None:
    row("`ragaudit init --example`", run_timed("ragaudit", "init", scratch / "example", "--example"))
    time_stages(Project.at(scratch / "example"))
    commit_all(scratch / "example")
    change = ("-S", "system.retrieval.top_n=8")
    row("`dvc exp run`", run_timed("dvc", "exp", "run", *change, cwd=scratch / "example"))


def usual(scratch: Path, data: Path) -> None:
    whole_project(scratch, data, 1)


def tenfold(scratch: Path, data: Path) -> None:
    whole_project(scratch, data, 10)


def with_experiments(scratch: Path, data: Path, count: int) -> Project:
    """Of 1,000 dev cases each. Times the ways to open Compare."""
    project = new_project(scratch / "project", data, 1430, 50)
    run_timed("dvc", "repro", cwd=project.root)
    commit_all(project.root)
    copy_experiments(project, count)
    row("dev cases", len(workspace(project).run("baseline").scores))
    time_bare_streamlit(scratch)
    with chromium() as browser, serving_dashboard(project.root) as server:
        page = new_page(browser)
        page.goto(server.url)
        row("Overview, cold server and browser", f"{page.evaluate(DRAWN, 'Rate, with its') / 1000:.2f} s")
        page.wait_for_function(PLOTLY_FILE)
        page.evaluate(f"import({PLOTLY_FILE}.name).then(() => null)")
        link = page.get_by_test_id("stSidebarNavLink").filter(has_text="Compare")
        took = acting(page, link.click, "Quality against")
        row("Compare, first opened from Overview, which has fetched Plotly", f"{took:.0f} ms")
    cold = sorted(time_cold_compare(project) for _ in range(3))
    row("Compare, cold server and browser", f"{cold[1]:.2f} s ({cold[0]:.2f} to {cold[-1]:.2f})")
    return project


def repro_again(project: Project) -> subprocess.Popen:
    command = ["dvc", "repro", "--force", "--quiet"]
    return subprocess.Popen(command, cwd=project.root, env=environment(), stdout=subprocess.DEVNULL)


def fifty(scratch: Path, data: Path) -> None:
    """As many experiments as 0.1.0 was timed with, and the same clicks."""
    project = with_experiments(scratch, data, 50)
    with chromium() as browser, serving_dashboard(project.root) as server:
        page = new_page(browser)
        time_views(page, server)
        with repro_again(project):
            time_views(page, server, ", during `dvc repro`")


def experiments(scratch: Path, data: Path) -> None:
    project = with_experiments(scratch, data, 200)
    with chromium() as browser, serving_dashboard(project.root) as server:
        page = new_page(browser)
        time_compare(page, server)
        link = page.get_by_role("link", name="Make reference").first
        row("Compare: choose another reference", f"{acting(page, link.click, 'Comparing the runs'):.0f} ms")
        time_verdicts(page, server, "Compare: until every run has its verdict against it")
        with repro_again(project):
            time_compare(page, server, ", during `dvc repro`")


def traces(scratch: Path, data: Path) -> None:
    """RAGTruth's answers, each with its three passages, and made distinct so that nothing can be reused."""
    rows = list(read_jsonl(data / "labelled/ragtruth-qa.groundedness.jsonl"))
    for count in (10_000, 100_000):
        with (scratch / "traces.jsonl").open("wb") as file:
            for number in range(count):
                trace = rows[number % len(rows)]
                passages = [{"text": f"{each['text']} {number}"} for each in trace["retrieved"]]
                own = {"case_id": str(number), "retrieved": passages, "answer": f"{trace['answer']} {number}"}
                file.write(orjson.dumps(trace | own) + b"\n")
        command = ("score", "traces.jsonl", "--judge", "groundedness", "--out", "scores.jsonl")
        row(f"`ragaudit score`, {count:,} traces", run_timed("ragaudit", *command, cwd=scratch))


def documents(scratch: Path, data: Path) -> None:
    """Copies of one 20-page report, each with its own hash."""
    root = scratch / "project"
    run_timed("ragaudit", "init", root)
    report, content = pypdfium2.PdfDocument(data / "documents/atsb_RO-2021-010.pdf"), io.BytesIO()
    while len(report) > 20:
        report.del_page(20)
    report.save(content)

    def add(number: int) -> None:
        (root / f"corpus/{number}.pdf").write_bytes(content.getvalue() + f"% copy {number}\n".encode())

    add(0)
    pool, chance = sentences(" ".join(read_corpus(root / "corpus")["0.pdf"].text.split())), random.Random(0)
    cases = (case_from(n, f"{n % 1000}.pdf", chance.choice(pool), chance) for n in range(10_000))
    write_jsonl(root / "data/cases.jsonl", cases)
    for number in range(1, 1000):
        add(number)
    row("`dvc repro dataset`: 1,000 PDFs, 10,000 cases", run_timed("dvc", "repro", "dataset", cwd=root))
    add(1000)
    row("the same with one more PDF", run_timed("dvc", "repro", "dataset", cwd=root))


def public(scratch: Path, data: Path) -> None:
    for name in ("squad2", "xquad-de", "xquad-zh"):
        run_timed("ragaudit", "init", scratch / name)
        shutil.copytree(data / "qa" / name / "corpus", scratch / name / "corpus", dirs_exist_ok=True)
        run_timed("ragaudit", "import", data / "qa" / name / "cases.jsonl", cwd=scratch / name)
        row(f"`dvc repro` on {name}", run_timed("dvc", "repro", cwd=scratch / name))
        for metric, value in workspace(Project.at(scratch / name)).run("baseline").metrics.items():
            row(f"{name}: {metric}", value)
        run_timed("dvc", "exp", "run", "-S", "++system.retrieval.search=hybrid", cwd=scratch / name)
        hybrid = workspace(Project.at(scratch / name)).run("baseline")
        row(f"{name}: hit_rate with hybrid search", hybrid.metrics["hit_rate"])


if __name__ == "__main__":
    for part in (example, usual, tenfold, fifty, experiments, traces, documents, public):
        if part.__name__ in sys.argv[2:] or not sys.argv[2:]:
            print(f"\n| {part.__name__} | |\n|---|---|")
            with tempfile.TemporaryDirectory() as folder:
                part(Path(folder), Path(sys.argv[1]).resolve())

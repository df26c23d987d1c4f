"""Every stage, command and page, at the usual size and at ten times that. Needs Chromium and GNU time.

python -m benchmarks.interfaces DATA [example] [usual] [tenfold] [fifty] [experiments] [traces] [documents]
    [public]
"""

import io
import random
import re
import shutil
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path
from statistics import median

import orjson
import psutil
import pypdfium2

from benchmarks.measuring import run_timed
from ragaudit.core.files import read_jsonl, write_jsonl
from ragaudit.corpus.extract import read_corpus
from ragaudit.experiments.results import workspace
from ragaudit.experiments.scoring import write_results
from ragaudit.storage.project import Project, traces_file
from tests.support.browser import PAGES, chromium, new_page, serving_dashboard, wait_until_serving
from tests.support.commands import commit_all, environment, free_port, git

CHART = ".js-plotly-plot .errorbar"
PLOTLY_FILE = "performance.getEntriesByType('resource').find(each => each.name.includes('/PlotlyChart.'))"
VIEWS = {
    "Is the change real?": "Latency, cost and noise",
    "Cases": "Failure mode, in any run",
    "Side by side": "What ran",
    "By dimension": "Slices are for exploring",
    "Experiments": "Quality against",
}
# 0.1.0 had the others. They are opened first and in its order, since each page loads things for the next.
NEWER_PAGES = ("diagnose", "sweep", "production")
# Resolves when the script has run and its result is on screen, in milliseconds from the action.
DRAWN = """async (text) => {
  const state = () => document.querySelector('[data-testid=stApp]')?.dataset.testScriptState;
  const shown = () => document.querySelector('[data-testid=stMain]')?.textContent.includes(text);
  const deadline = performance.now() + 30_000;
  while (!(state() === 'notRunning' && shown() && !document.querySelector('[data-testid=stSkeleton]'))) {
    if (performance.now() > deadline) throw new Error(`Not drawn: ${text}\\n${document.body.innerText}`);
    await new Promise(requestAnimationFrame);
  }
  return performance.now() - (window.actedAt ?? 0);
}"""


def row(what: str, figure: object) -> None:
    print(f"| {what} | {figure} |", flush=True)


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


def acting(page, action: Callable[[], object], expected: str) -> float:
    page.evaluate("addEventListener('pointerdown', () => window.actedAt = performance.now(), true)")
    action()
    return page.evaluate(DRAWN, expected)


def charted(page, expected: str) -> float:
    # Looked for at every frame: wait_for_selector backs off to half a second between looks.
    page.wait_for_function("chart => document.querySelector(chart)", arg=CHART, polling="raf")
    return page.evaluate(DRAWN, expected)


def server_seconds(server) -> float:
    """Its CPU time, with that of the git commands that it ran."""
    return sum(psutil.Process(server.pid).cpu_times()[:4])


def time_switch(page, server, target, expected: str) -> tuple[float, float]:
    """Milliseconds until it is drawn, and of the server's CPU."""
    before = server_seconds(server)
    return acting(page, target.click, expected), (server_seconds(server) - before) * 1000


def time_verdicts(page, server, what: str) -> None:
    started, before = time.perf_counter(), server_seconds(server)
    page.get_by_test_id("stProgress").wait_for(state="detached", timeout=900_000)
    page.evaluate(DRAWN, "Quality against")
    row(what, f"{time.perf_counter() - started:.1f} s, {server_seconds(server) - before:.1f} s of CPU")


def open_compare(page, server, note: str) -> None:
    page.goto(f"{server.url}/compare")
    row(f"Compare, first visit{note}", f"{charted(page, 'Quality against') / 1000:.2f} s")
    time_verdicts(page, server, f"Compare: until every run has its verdict{note}")


def time_views(page, server, note: str = "") -> None:
    """As for 0.1.0: four rounds of its four views, on one pair of runs."""
    open_compare(page, server, note)
    names = ("Is the change real?", "By dimension", "Experiments", "Side by side")
    rounds = [
        [acting(page, page.get_by_role("radio", name=name, exact=True).click, VIEWS[name]) for name in names]
        for _ in range(4)
    ]
    for name, first, *later in zip(names, *rounds, strict=True):
        row(f"Compare: switch to “{name}”{note}", f"{first:.0f} ms, then {median(later):.0f} ms")


def time_compare(page, server, note: str = "") -> None:
    open_compare(page, server, note)
    times: dict[str, list[tuple[float, float]]] = defaultdict(list)
    for turn in range(4):
        for name, text in VIEWS.items():
            view = page.get_by_role("radio", name=name, exact=True)
            times[f"switch to “{name}”"].append(time_switch(page, server, view, text))
            if name == "Cases":
                case = page.locator(".ra-cases a.ra-opens").nth(turn)
                expected = f"{turn + 1} of "
                times["open a case"].append(time_switch(page, server, case, expected))
        heading = page.get_by_role("link", name="Latency")
        times["sort the table"].append(time_switch(page, server, heading, f"Latency {'↑↓'[turn % 2]}"))
        run = page.locator(".ra-runs a.ra-opens:not(.ra-current)").nth(turn)
        expected = f"baseline{run.inner_text()}"  # the headings of "What differs"
        times["choose a run not yet opened"].append(time_switch(page, server, run, expected))
    for name, (first, *later) in times.items():
        wall, cpu = (median(each) for each in zip(*later, strict=True))
        row(
            f"Compare: {name}{note}",
            f"{first[0]:.0f} ms, then {wall:.0f} ms ({cpu:.0f} ms of the server's CPU)",
        )


def time_pages(project: Project) -> None:
    started = time.perf_counter()
    with serving_dashboard(project.root):
        row("`ragaudit dashboard`, until it answers", f"{time.perf_counter() - started:.1f} s")
    with chromium() as browser, serving_dashboard(project.root) as server:
        page = new_page(browser)
        time_views(page, server)
        for name in sorted((each for each in PAGES if each != "compare"), key=NEWER_PAGES.__contains__):
            title = (name or "overview").replace("_", " ").capitalize()
            link = page.get_by_test_id("stSidebarNavLink").filter(has_text=title)
            heading = page.get_by_role("heading", name=title, exact=True, level=1)
            took = acting(page, lambda link=link, heading=heading: (link.click(), heading.wait_for()), title)
            row(f"page {title}", f"{took:.0f} ms")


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


def time_bare_streamlit(scratch: Path) -> None:
    """The least that any Streamlit page with a Plotly chart takes."""
    page_code = "import streamlit as st\nst.plotly_chart({'data': [{'y': [1], 'error_y': {'array': [1]}}]})"
    (scratch / "bare.py").write_text(page_code)
    port = free_port()
    options = ["--server.address=127.0.0.1", f"--server.port={port}", "--server.headless=true"]
    command = ["streamlit", "run", "bare.py", *options, "--browser.gatherUsageStats=false"]
    with (
        chromium() as browser,
        subprocess.Popen(command, cwd=scratch, env=environment(), stdout=subprocess.DEVNULL) as server,
    ):
        try:
            server.url = f"http://127.0.0.1:{port}"
            wait_until_serving(server)
            page = new_page(browser)
            page.goto(server.url)
            row("a bare page with one chart, first visit", f"{charted(page, '') / 1000:.2f} s")
        finally:
            server.kill()


def time_cold_compare(project: Project) -> float:
    with chromium() as browser, serving_dashboard(project.root) as server:
        page = new_page(browser)
        page.goto(f"{server.url}/compare")
        return charted(page, "Quality against") / 1000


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

"""Timing the dashboard's pages in a browser."""

import subprocess
import time
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path
from statistics import median

import psutil

from benchmarks.measuring import row
from ragaudit.storage.project import Project
from tests.support.browser import PAGES, chromium, new_page, serving_dashboard, wait_until_serving
from tests.support.commands import environment, free_port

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

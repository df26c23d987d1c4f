"""Time the run stage against an HTTP application's latency limit: python -m benchmarks.runs"""

import asyncio
import json
import math
import tempfile
from pathlib import Path

from aiohttp import web

from benchmarks.measuring import run_timed
from ragaudit.core.files import write_jsonl

CASES, IN_FLIGHT, LATENCY_S = 2000, 64, 0.2
PASSAGE = "The ferry struck the north pier at about six knots. " * 19


async def ragaudit(root, *arguments):
    """Seconds of wall time for the whole process."""
    return (await asyncio.to_thread(run_timed, "ragaudit", *arguments, cwd=root)).seconds


async def time_run(root, system):
    """The first run stage of a project whose corpus and cases are in place, and one with all stored."""
    params = {"system": system, "variants": {"baseline": {}}, "dataset": {"split": {"dev_share": 1}}}
    (root / "params.yaml").write_text(json.dumps(params))
    for stage in ("pins", "corpus", "draft", "dataset"):
        await ragaudit(root, "stage", stage)
    first, again = [await ragaudit(root, "stage", "run", "baseline") for _ in range(2)]
    traces = json.loads((root / "results/runs/baseline/manifest.json").read_text())["traces"]
    print(f"{traces:,} traces: {first:.1f} s, and {again:.1f} s again")
    return first


async def http(root):
    asked = []

    async def ask(request):
        asked.append((await request.json())["question"])
        await asyncio.sleep(LATENCY_S)
        sources = [{"text": PASSAGE, "doc": "ferry.md", "score": 0.8}] * 4
        return web.json_response({"answer": "About six knots.", "sources": sources})

    async def version(_request):
        return web.json_response({"build": "1"})

    application = web.Application()
    application.add_routes([web.post("/ask", ask), web.get("/version", version)])
    runner = web.AppRunner(application, access_log=None)
    await runner.setup()
    await web.TCPSite(runner, "127.0.0.1", 0).start()
    origin = f"http://127.0.0.1:{runner.addresses[0][1]}"

    (root / "corpus/ferry.md").write_text(PASSAGE)
    cases = ({"id": f"q{n}", "question": f"What is item {n}?", "answerable": False} for n in range(CASES))
    write_jsonl(root / "data/cases.jsonl", cases)
    system = {
        "kind": "http",
        "url": f"{origin}/ask",
        "request": {"question": "{{ question }}", "session": "{{ session_id }}"},
        "response": {"passages": "sources", "text": "text", "doc_id": "doc", "score": "score"},
        "version": {"url": f"{origin}/version", "path": "build"},
        "concurrency": IN_FLIGHT,
    }
    seconds = await time_run(root, system)
    await runner.cleanup()
    limit = math.ceil(CASES / IN_FLIGHT) * LATENCY_S
    print(f"{len(asked):,} requests in all; {seconds / limit:.2f} times the latency limit of {limit:.1f} s")


async def main():
    for _ in range(3):
        with tempfile.TemporaryDirectory() as scratch:
            await ragaudit(Path(scratch), "init", ".")
            await http(Path(scratch))


if __name__ == "__main__":
    asyncio.run(main())

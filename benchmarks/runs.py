"""Time the run stage: an HTTP application against its latency limit, and the built-in system on public data.

python benchmarks/runs.py http
python benchmarks/runs.py builtin DATA/qa/squad2
"""

import argparse
import asyncio
import json
import math
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from aiohttp import web

from ragaudit.files import write_jsonl

CASES, IN_FLIGHT, LATENCY_S = 2000, 64, 0.2
PASSAGE = "The ferry struck the north pier at about six knots. " * 19


async def ragaudit(root, *arguments):
    """Seconds of wall time for the whole process."""
    start = time.perf_counter()
    command = (sys.executable, "-m", "ragaudit", *arguments)
    process = await asyncio.create_subprocess_exec(*command, cwd=root, stdout=subprocess.DEVNULL)
    if await process.wait():
        sys.exit(f"ragaudit {' '.join(arguments)} failed.")
    return time.perf_counter() - start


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


async def builtin(root, folder):
    shutil.copytree(folder / "corpus", root / "corpus", dirs_exist_ok=True)
    shutil.copyfile(folder / "cases.jsonl", root / "data/cases.jsonl")
    await time_run(root, {"kind": "builtin"})
    await ragaudit(root, "stage", "score", "baseline")
    metrics = json.loads((root / "results/metrics/baseline.json").read_text())
    for name in ("hit_rate", "correctness", "abstention"):
        print(name, metrics[name])


async def main():
    parser = argparse.ArgumentParser(description=__doc__)
    kinds = parser.add_subparsers(dest="kind", required=True)
    kinds.add_parser("http")
    kinds.add_parser("builtin").add_argument("folder", type=Path, help="holds corpus/ and cases.jsonl")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        root = Path(scratch)
        await ragaudit(root, "init", ".")
        await (http(root) if arguments.kind == "http" else builtin(root, arguments.folder))


if __name__ == "__main__":
    asyncio.run(main())

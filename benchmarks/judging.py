"""Time `ragaudit score` and `evaluate` beside Phoenix evals and Ragas, against a loopback stand-in.

Usage: python -m benchmarks.judging [--peers DIR] [--runs N] [--only NAME]... [--traces N --concurrency N]

The peers are installed under DIR, each in its own environment, unless they are there already.
Every time is for the whole process, and counts only if every verdict is right.
"""

import argparse
import json
import os
import random
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path
from urllib.request import urlopen

from benchmarks.measuring import run_timed

HERE = Path(__file__).resolve().parent
LATENCY_S = 0.2
PEERS = {
    "phoenix": ["arize-phoenix-evals==3.9.4", "openai"],
    "ragas": ["ragas==0.4.3", "langchain-community==0.4.1"],
}
# Named as most users name them. The environment leads each provider to the stand-in.
HOSTED = {
    "openai": "gpt-4o-mini",
    "anthropic": "anthropic/claude-haiku-4-5",
    "azure": "azure/gpt-4o-mini",
    "litellm": "deepinfra/stand-in",
}
OURS = ("ragaudit", "library", "rerun", "adaptive", *HOSTED)
LIBRARY = """
import json, sys, ragaudit
url, concurrency, cache = sys.argv[1:]
run = ragaudit.evaluate(
    "traces.jsonl", judges=["groundedness"], model="stand-in", base_url=url,
    concurrency=int(concurrency), cache=cache
)
with open("out.jsonl", "wb") as file:
    file.writelines(score.to_line() for score in run.scores)
"""
NO_USAGE_REPORTS = {"DO_NOT_TRACK": "1", "RAGAS_DO_NOT_TRACK": "true", "PHOENIX_TELEMETRY_ENABLED": "false"}


def write_traces(path, count):
    """Traces of about 4,300 characters, cut from the example corpus. Gives the right verdicts."""
    text = " ".join(file.read_text("utf-8") for file in sorted((HERE.parent / "corpus").glob("*.md")))
    chance = random.Random(0)
    expected = ["fail" if chance.random() < 0.3 else "pass" for _ in range(count)]
    with path.open("w") as file:
        for number, result in enumerate(expected):
            starts = [chance.randrange(len(text) - 1000) for _ in range(4)]
            trace = {
                "case_id": f"q{number}",
                "question": f"What does part {number} of the reports say about the vessel and its crew?",
                "retrieved": [{"text": text[start : start + 1000]} for start in starts],
                "answer": text[starts[0] :][:220] + (" UNSUPPORTED-CLAIM" if result == "fail" else ""),
            }
            file.write(json.dumps(trace) + "\n")
    return expected


def peer_python(folder, name):
    python = folder / name / "bin" / "python"
    if not python.exists():
        subprocess.run([sys.executable, "-m", "venv", folder / name], check=True)
        subprocess.run([python, "-m", "pip", "install", "-q", *PEERS[name]], check=True)
    return python


def timed(command, folder):
    """Wall seconds, CPU seconds and peak megabytes."""
    before = os.times()
    took = run_timed(*command, cwd=folder)
    after = os.times()
    cpu = after.children_user + after.children_system - before.children_user - before.children_system
    return took.seconds, cpu, took.peak_mb


def command_for(name, url, concurrency, cache, peers):
    if name in PEERS:
        script = HERE / "judging_peers.py"
        return [peer_python(peers, name), script, name, "traces.jsonl", url, concurrency, "out.jsonl"]
    if name == "library":
        return [sys.executable, "-c", LIBRARY, url, concurrency, cache]
    command = [Path(sys.executable).with_name("ragaudit"), "score", "traces.jsonl", "--out", "out.jsonl"]
    command += ["--judge", "groundedness", "--cache", cache]
    if name == "offline":
        return command
    if name in HOSTED:
        # At list prices, the default cap would stop the run.
        command += ["--model", HOSTED[name], "--max-cost-usd", 1000, "--max-calls", 10**6]
    else:
        command += ["--model", "stand-in", "--base-url", url]
    return command if name == "adaptive" else [*command, "--concurrency", concurrency]


def measure(names, count, concurrency, origin, peers, repeats):
    def calls():
        with urlopen(f"{origin}/calls") as response:
            return int(response.read())

    runs = {name: [] for name in names}
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        expected = write_traces(folder / "traces.jsonl", count)
        # In turns, so that a busy spell on the machine falls on every tool alike.
        for run in range(repeats):
            for name in names:
                cache = f"cache-{run}-{'ragaudit' if name == 'rerun' else name}"
                command = command_for(name, f"{origin}/v1", concurrency, cache, peers)
                before = calls()
                runs[name].append((*timed(command, folder), calls() - before))
                lines = (folder / "out.jsonl").read_text().splitlines()
                results = [json.loads(line)["verdicts"]["groundedness"]["result"] for line in lines]
                if len(results) != count or (name != "offline" and results != expected):
                    sys.exit(f"{name} gave wrong verdicts")
    return runs


def show(runs):
    print("| Tool | Seconds | Range | CPU seconds | Peak MB | Calls |\n|---|---|---|---|---|---|")
    for name, figures in runs.items():
        seconds, cpu, megabytes, made = map(statistics.median, zip(*figures, strict=True))
        spread = f"{min(figures)[0]:.1f} to {max(figures)[0]:.1f}"
        print(
            f"| {name} | {seconds:.2f} | {spread} | {cpu:.1f} | {megabytes:.0f} | {made:,.0f} |", flush=True
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peers", type=Path, default=Path(tempfile.gettempdir()) / "ragaudit-peers")
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--only", action="append", choices=[*OURS, *PEERS, "offline"])
    parser.add_argument("--traces", type=int)
    parser.add_argument("--concurrency", type=int, default=256)
    options = parser.parse_args()
    options.peers = options.peers.resolve()
    sizes = [(options.traces, options.concurrency)] if options.traces else [(1000, 64), (5000, 256)]
    command = [sys.executable, HERE / "judging_server.py", str(LATENCY_S)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            origin = f"http://127.0.0.1:{int(server.stdout.readline())}"
            os.environ.update(NO_USAGE_REPORTS)
            for provider in ("OPENAI", "ANTHROPIC", "AZURE", "DEEPINFRA"):
                os.environ.update({f"{provider}_API_KEY": "none", f"{provider}_API_BASE": origin})
            os.environ.update(
                dict.fromkeys(("OPENAI_API_BASE", "OPENAI_BASE_URL", "DEEPINFRA_API_BASE"), f"{origin}/v1")
            )
            # Without compiled modules, every start would be a first start.
            os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
            names = options.only or [*OURS, *PEERS]
            measure(names, 10, 10, origin, options.peers, 1)  # a warm-up
            for count, concurrency in sizes:
                print(f"\n{count:,} traces, {concurrency} at once; median of {options.runs}\n")
                show(measure(names, count, concurrency, origin, options.peers, options.runs))
        finally:
            server.terminate()


if __name__ == "__main__":
    main()

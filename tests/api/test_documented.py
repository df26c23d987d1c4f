"""The manual's Python runs: in a real Jupyter kernel, as scripts, and as a test."""

import sys
from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient

from tests.docs.test_docs import ROOT, blocks
from tests.support.commands import environment, run
from tests.support.model_server import ModelServer

WITH_A_MODEL = """
import asyncio
assert asyncio.get_running_loop()
ragaudit.evaluate(cases, ask, "groundedness", "stand-in", {!r}, concurrency=2).metrics["groundedness"].k
"""


@pytest.mark.slow
def test_the_notebook_runs_in_a_kernel(monkeypatch):
    monkeypatch.setenv("PATH", environment()["PATH"])
    notebook = nbformat.read(ROOT / "docs/notebook.ipynb", as_version=4)
    with ModelServer(latency_s=0.1) as server:
        notebook.cells.append(nbformat.v4.new_code_cell(WITH_A_MODEL.format(server.url)))
        NotebookClient(notebook, timeout=300).execute()
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    assert [output for output in outputs if output.output_type == "stream"] == []
    html = "".join(output.data.get("text/html", "") for output in outputs)
    assert "25/40" in html and "Better" in html
    bar, result = notebook.cells[-1].outputs
    assert "25/25" in bar.data["text/plain"] or "40/40" in bar.data["text/plain"]
    assert result.data["text/plain"] == "40"


@pytest.mark.slow
@pytest.mark.parametrize(
    "code", [*blocks(ROOT / "README.md", "python"), *blocks(ROOT / "docs/library.md", "python")], ids=len
)
def test_the_examples_run(code):
    Path("test_rag.py").write_text(code)
    if "ragaudit_gate" in code:
        run(sys.executable, "-m", "pytest", "--ragaudit-update")
        assert "1 passed" in run(sys.executable, "-m", "pytest").stdout
        assert Path("baselines/test_rag/test_rag.json").exists()
    else:
        assert run(sys.executable, "test_rag.py").stdout

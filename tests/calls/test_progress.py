import nbformat
import pytest
from nbclient import NotebookClient

CELL = """
import asyncio, contextvars, pathlib
from ragaudit.calls.engine import Engine
from ragaudit.config.calls import CallSettings
from ragaudit.storage.store import Store

engine = Engine(Store(pathlib.Path(), "test"), CallSettings(concurrency=1), "judge")
calls = {str(number): lambda: asyncio.sleep(0.2, {}) for number in range(5)}
outcomes = await asyncio.to_thread(engine.run, calls)
"""


@pytest.mark.slow
def test_a_notebook_shows_one_bar_and_nothing_else_for_calls_in_another_thread(tmp_path):
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(CELL)])
    NotebookClient(notebook, timeout=120).execute(cwd=str(tmp_path))
    [output] = notebook.cells[0].outputs
    assert "5/5" in output["data"]["text/html"]

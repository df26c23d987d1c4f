"""Invented runs, kept as the pipeline's stages keep them."""

import os
from unittest.mock import patch

from ragaudit.core.files import write_json
from ragaudit.experiments.kept import keep_new_run, keep_workspace
from ragaudit.storage.git import ask_git
from ragaudit.storage.project import pin_file
from tests.support.runs import scores, store_run


def repro(
    project, results=(True,), *, experiment=False, variant="baseline", traces=(), scored=None, **settings
):
    keep_workspace(project)
    write_json(project.root / pin_file("inputs"), {})
    config = {"kind": "builtin", **settings}
    run = store_run(project, variant, scored or scores(results), config=config, traces=traces)
    told_by_dvc = {"DVC_EXP_BASELINE_REV": ask_git(project.root, "rev-parse", "HEAD")} if experiment else {}
    with patch.dict(os.environ, told_by_dvc):
        keep_new_run(project, variant)
    assert run.id  # read now, before the next run overwrites its scores
    return run

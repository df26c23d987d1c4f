import os
import subprocess
import sys

import pytest

from ragaudit.core.errors import RagauditError
from ragaudit.core.parallel import in_processes


def test_results_come_in_order_from_other_processes():
    results = list(in_processes(lambda item: (item, os.getpid()), range(50), str))
    assert [item for item, _ in results] == list(range(50))
    assert os.getpid() not in {pid for _, pid in results}


def test_a_process_that_dies_gives_an_error_and_the_next_job_runs():
    with pytest.raises(RagauditError, match="died at 7"):
        list(in_processes(os._exit, [7, 8], "died at {}".format))
    assert list(in_processes(abs, [-1], str)) == [1]


def test_a_script_without_a_main_guard_runs_once(tmp_path):
    script = tmp_path / "script.py"
    script.write_text(
        "from ragaudit.core.parallel import in_processes\nprint(*in_processes(abs, [-1, -2], str))"
    )
    done = subprocess.run([sys.executable, script], capture_output=True, text=True, check=True)
    assert (done.stdout, done.stderr) == ("1 2\n", "")


@pytest.mark.slow
def test_workers_do_not_outlive_a_killed_parent():
    script = (
        "import os, time\nfrom ragaudit.core.parallel import in_processes\n"
        "next(results := in_processes(time.sleep, [0, 100, 100], str))\nos._exit(9)"
    )
    # The output ends only once every process that shares it has.
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, timeout=60).returncode == 9

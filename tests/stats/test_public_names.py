import sys

from tests.support.commands import run


def test_stats_needs_no_import_of_its_own():
    code = "import ragaudit; print(ragaudit.stats.compare_paired([True, False], [True, True]).difference)"
    assert run(sys.executable, "-c", code).stdout == "0.5\n"

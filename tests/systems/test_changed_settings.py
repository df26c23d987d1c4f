"""Diagnosis, sabotage and the spike ask the system again with a setting changed, and nothing else."""

from ragaudit.config.systems import parse_system
from ragaudit.systems.kinds import with_changes


def test_all_other_settings_stay():
    system = {"kind": "python", "function": "app:ask", "version": {"label": "1", "ignore": ["*.log"]}}
    settings = parse_system(system | {"options": {"k": 4, "mode": "fast"}})
    changed = with_changes(settings, "trial", {"options.k": 8, "repeats": 2})
    assert changed == parse_system(system | {"options": {"k": 8, "mode": "fast"}, "repeats": 2})
    assert changed.version.ignore == ["*.log"]

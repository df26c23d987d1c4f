"""The stages, the dashboard and the project files that ship with ragaudit."""

import hashlib
from functools import cache
from pathlib import Path

PACKAGE = Path(__file__).parents[1]
# A wheel carries a copy of these folders; a checkout has the originals.
BUNDLE = PACKAGE / "_bundle" if (PACKAGE / "_bundle").is_dir() else PACKAGE.parents[1]
# These only show results, or call the rest.
_NO_PART_IN_RESULTS = (
    "_bundle",
    "api",
    "cli",
    "gate",
    "pytest_plugin",
    "report",
    "sabotage",
    "spike",
    "tuning",
    "views",
)


@cache
def code_digest() -> str:
    """Of the code that makes results. It reruns stages, and is in no judge's identity or cache key."""
    packages = [path for path in PACKAGE.glob("*/") if path.name not in _NO_PART_IN_RESULTS]
    sources = [path for folder in (*packages, BUNDLE / "stages") for path in folder.rglob("*.py")]
    contents = sorted(path.read_bytes().replace(b"\r\n", b"\n") for path in sources)
    return hashlib.sha256(b"".join(contents)).hexdigest()[:16]

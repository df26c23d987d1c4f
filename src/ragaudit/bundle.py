"""The stages, the dashboard and the project files that ship with ragaudit."""

from pathlib import Path

PACKAGE = Path(__file__).parent
# A wheel carries a copy of these folders; a checkout has the originals.
BUNDLE = PACKAGE / "_bundle" if (PACKAGE / "_bundle").is_dir() else PACKAGE.parents[1]

"""Results across the workspace, commits and DVC experiments."""

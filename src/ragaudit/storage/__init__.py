"""Where a project keeps things: its folders, git, the store and events."""

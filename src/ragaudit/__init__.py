"""Evaluate a RAG application with numbers you can defend."""

from importlib import import_module

__version__ = "0.1.0"


def __getattr__(name: str) -> object:
    """`ragaudit.stats` works after `import ragaudit`, and costs nothing until then."""
    if name != "stats":
        raise AttributeError(f"module 'ragaudit' has no attribute '{name}'")
    return import_module("ragaudit.stats")

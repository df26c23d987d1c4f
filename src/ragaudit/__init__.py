"""Evaluate a RAG application with numbers you can defend."""

from importlib import import_module

__version__ = "0.2.0"

# Each is imported at its first use, so `import ragaudit` costs nothing. __init__.pyi lists them for editors.
_NAMES = {
    "api.evaluating": ("evaluate", "aevaluate"),
    "api.evaluation": ("Evaluation", "load"),
    "api.comparing": ("compare", "assert_no_regression"),
    "api.merging": ("merge",),
    "core.errors": ("RagauditError",),
    "core.records": ("Case", "Evidence", "Passage", "Score", "Trace", "Turn", "Verdict"),
}
_MODULES = {name: module for module, names in _NAMES.items() for name in names}
__all__ = sorted(["stats", *_MODULES])


def __getattr__(name: str) -> object:
    if name == "stats":
        return import_module("ragaudit.stats")
    if name not in _MODULES:
        raise AttributeError(f"module 'ragaudit' has no attribute '{name}'")
    return getattr(import_module(f"ragaudit.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]

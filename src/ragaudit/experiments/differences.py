"""What differs between two runs, and a few words for it."""

from weakref import WeakKeyDictionary

from ragaudit.core.files import Json, flatten
from ragaudit.experiments.results import Run

SETTING = "system."
_OTHER_CHANGES = {
    "components": "new version",
    "corpus": "new corpus",
    "dataset": "new cases",
    "judge": "new judges",
}
_SETTINGS_NAMED = 3
_LONGEST_VALUE = 24
# These say nothing without their section.
_VAGUE = {"model", "size", "mode", "name", "path", "version", "url", "kind", "digest"}

_known: WeakKeyDictionary[Run, Json] = WeakKeyDictionary()


def parameters(run: Run) -> Json:
    """Its settings first, then what the system said of itself, the data and the judges."""
    if run not in _known:
        manifest, judges = run.manifest, run.judges.items()
        _known[run] = {
            **flatten(manifest.config, SETTING),
            **flatten(manifest.components, "components."),
            "corpus": manifest.corpus_sha256[:8],
            "dataset": manifest.dataset_sha256[:8],
            **{f"judge.{name}": f"{pin.judged_by} ({pin.fingerprint[:8]})" for name, pin in judges},
        }
    return _known[run]


def changed(before: Run, after: Run) -> list[str]:
    old, new = parameters(before), parameters(after)
    return [key for key in new | old if old.get(key) != new.get(key)]


def as_typed(value: object) -> str:
    """As in params.yaml, where True is `true`."""
    return str(value).lower() if isinstance(value, bool) else str(value)


def _setting_in_words(key: str, value: object) -> str:
    parts = key.removeprefix(SETTING).split(".")
    name = ".".join(parts[-2:] if parts[-1] in _VAGUE else parts[-1:])
    text = " ".join(as_typed(value).split())
    if parts[-1] == "model":
        text = text.rpartition("/")[2]
    if value is None:
        return f"no {name}"
    return f"{name} {text}" if len(text) <= _LONGEST_VALUE else f"new {name}"


def changes_in_words(before: Run, after: Run) -> tuple[str, str]:
    """The settings, such as "top_n 8", and the rest, such as "new cases". Either may be empty."""
    keys, now = changed(before, after), parameters(after)
    settings = [_setting_in_words(key, now.get(key)) for key in keys if key.startswith(SETTING)]
    more = len(settings) - _SETTINGS_NAMED
    kinds = {key.partition(".")[0] for key in keys}
    # A new setting or dataset often brings other components with it.
    if kinds - {"components", "judge"}:
        kinds.discard("components")
    return (
        ", ".join(settings[:_SETTINGS_NAMED]) + f" and {more} more" * (more > 0),
        ", ".join(phrase for kind, phrase in _OTHER_CHANGES.items() if kind in kinds),
    )

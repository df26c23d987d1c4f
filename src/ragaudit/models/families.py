"""Which models are kin. A judge tends to favour answers from its own family."""

import re

_FAMILIES = {
    "claude": r"claude",
    "gpt": r"gpt|\bo\d\b",
    "gemini": r"gemini|gemma",
    "deepseek": r"deepseek",
    "llama": r"(?<!o)llama",
    "mistral": r"[a-z]+[sx]tral",
    "qwen": r"qwen|qwq",
    "phi": r"\bphi",
    "command": r"command|\baya\b",
    "nova": r"\bnova\b|titan",
}


def family(model: str) -> str:
    """A known family, or else the first word of the name, whoever serves the model."""
    name = model.rpartition("/")[2].lower()
    for known, pattern in _FAMILIES.items():
        if re.search(pattern, name):
            return known
    return re.split(r"[\W\d_]", name)[0] or name

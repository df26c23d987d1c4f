"""What one request and its reply leave open, and the user has to say."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from shlex import quote

from ragaudit.core.errors import RagauditError

NONE = "none"


@dataclass
class Choices:
    """`given` is by flag. `prompt` takes a question and its candidates, each with a word on what it is."""

    given: Mapping[str, str | None]
    prompt: Callable[[str, dict[str, str]], str] | None = None
    _open: list[str] = field(default_factory=list)

    def pick(self, flag: str, question: str, candidates: dict[str, str], sure: str | None = None) -> str:
        """With nobody to ask, the first candidate stands in until `require_settled`."""
        if chosen := self.given.get(flag) or sure:
            return chosen
        if self.prompt:
            return self.prompt(question, candidates)
        lines = (f"  --{flag} {quote(name)}    {shown}" for name, shown in candidates.items())
        self._open.append("\n".join([question, *lines]))
        return next(iter(candidates))

    def require_settled(self) -> None:
        if self._open:
            advice = "Nothing was written. Run the same command again, with one flag for each question."
            raise RagauditError("\n".join([*self._open, advice]))

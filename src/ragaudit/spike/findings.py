"""What a spike found, with the trials that show it."""

from pathlib import Path
from typing import Literal

from ragaudit.core.errors import counted
from ragaudit.core.files import Json
from ragaudit.core.records import Trace
from ragaudit.core.stored import Record
from ragaudit.storage.files_read import FilesRead
from ragaudit.storage.project import Project
from ragaudit.systems.sent import RequestAndReply

YesOrNo = Literal["yes", "no", "could not tell"]
UNKNOWN: YesOrNo = "could not tell"

FOLDER = "results/spike"
# The method's seven, worded so that yes is always the good answer.
QUESTIONS = {
    "api": "Can it be driven entirely through an API?",
    "settings": "Do its settings read back and take effect?",
    "passages": "Does a reply show the passages, with scores?",
    "repeatability": "Does the same question get the same answer?",
    "empty_retrieval": "Does it refuse when nothing relevant is retrieved?",
    "isolation": "Does a fresh session start with no history?",
    "control": "Can everything that limits repeatability be set?",
}
# Asked only in a project that has conversations.
_OF_CONVERSATIONS = {"history": "Does a follow-up get its earlier turns?"}


class SpikeTrial(Record):
    """One question put to the system. `exchanges` are the raw requests and replies, without keys."""

    number: int
    purpose: str
    changed: Json
    session: str
    trace: Trace
    exchanges: list[RequestAndReply]


class Probe(Record):
    name: str
    answer: YesOrNo
    seen: str
    trials: list[int] = []
    # One that does not count is worth knowing, but says nothing of the system as it is configured.
    counts: bool = True


class SpikeFinding(Record):
    key: str
    question: str
    answer: YesOrNo
    checks: list[Probe]

    @property
    def deciding(self) -> list[Probe]:
        counted = [check for check in self.checks if check.counts]
        return [check for check in counted if check.answer == self.answer] or counted

    @property
    def is_a_fault(self) -> bool:
        """A setting that cannot be set only limits an evaluation. Any other no can make its results wrong."""
        return self.key != "control" and any(each.counts and each.answer == "no" for each in self.checks)


def conclude(key: str, checks: list[Probe]) -> SpikeFinding:
    """No if any check says so, and yes only if every one does."""
    answers = {check.answer for check in checks if check.counts}
    answer: YesOrNo = "no" if "no" in answers else "yes" if answers == {"yes"} else UNKNOWN
    return SpikeFinding(key=key, question=(QUESTIONS | _OF_CONVERSATIONS)[key], answer=answer, checks=checks)


class CodeRun(Record):
    """The files that a Python system read, and the versions of its libraries."""

    files: FilesRead
    libraries: dict[str, str]


class Spike(Record):
    # Version 2 only adds `code`.
    upgrades = (dict,)

    variant: str
    kind: str
    measured_at: str
    config_hash: str
    components: Json
    code: CodeRun | None = None
    fictional: bool
    findings: list[SpikeFinding]
    trials: list[SpikeTrial]
    # What went wrong around the trials, such as a workspace that could not be removed.
    problems: list[str]

    @property
    def exit_status(self) -> int:
        if any(finding.is_a_fault for finding in self.findings):
            return 1
        return 2 if self.problems or any(trial.trace.error for trial in self.trials) else 0

    @property
    def description(self) -> str:
        material = "fictional documents of our own" if self.fictional else "the application's own documents"
        return f"{self.variant} ({self.kind}): {counted(len(self.trials), 'question')} about {material}"


def spike_file(project: Project, variant: str) -> Path:
    return project.root / FOLDER / f"{variant}.json"


def save_spike(project: Project, spike: Spike) -> None:
    spike.save(spike_file(project, spike.variant))


def load_spikes(project: Project) -> list[Spike]:
    """Newest first."""
    spikes = [Spike.load(path) for path in (project.root / FOLDER).glob("*.json")]
    return sorted(spikes, key=lambda spike: spike.measured_at, reverse=True)

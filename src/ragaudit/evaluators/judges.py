"""A judge is one editable file: data/judges/NAME.yaml."""

import io
import re
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, ConfigDict, Field, StringConstraints, model_validator

from ragaudit.config.judge import JudgeSettings
from ragaudit.config.models import ModelSettings
from ragaudit.config.parsing import Settings, parse_settings, parse_yaml, read_yaml
from ragaudit.core.bundle import BUNDLE
from ragaudit.core.errors import RagauditError, suggest
from ragaudit.core.files import Json, digest, write_bytes
from ragaudit.core.records import Expectation, Passage, Trace, Turn
from ragaudit.core.stored import added
from ragaudit.evaluators.citations import citations
from ragaudit.storage.project import Project

BUILT_IN = ("groundedness", "correctness", "abstention", "unnecessary_refusal")
# These ship too, and join a project with `ragaudit add`.
MORE_JUDGES = BUNDLE / "template" / "judges"

# Why a judge that is meant for a trace cannot judge it.
NO_EXPECTED_ANSWER = "The case has no expected answer."
NO_EVIDENCE = "The case has no evidence."
NO_PASSAGES = "The system does not report its passages."
CONTEXT_CUT = "Not all of the listed passages can have reached the system's model."

NOT_CITED = "The answer has no citation marker that can be checked."

Input = Literal["question", "passages", "expected_answer", "evidence", "answer"]


def _as_list(value: object) -> object:
    return value if isinstance(value, list) else [value]


def _lower(value: object) -> object:
    return value.strip().lower() if isinstance(value, str) else value


def _named(value: object) -> object:
    return {"model": value} if isinstance(value, str) else value


Text = Annotated[str, StringConstraints(strip_whitespace=True)]
Texts = Annotated[list[Text], BeforeValidator(_as_list)]


class Example(Settings):
    """A worked example: the judge's inputs, then the verdict."""

    history: list[Turn] = added([])
    # Not shown to the judge. It keeps the conversation's other turns out of the judge's rates.
    conversation_id: Text | None = added(None)
    question: Text | None = None
    passages: Texts | None = None
    expected_answer: Texts | None = None
    evidence: Texts | None = None
    answer: Text | None = None
    reason: Text
    result: Annotated[Literal["pass", "fail"], BeforeValidator(_lower)]

    @property
    def asked(self) -> Expectation:
        return Expectation(
            question=self.question or "", history=self.history, conversation_id=self.conversation_id
        )


class Judge(Settings):
    model_config = ConfigDict(validate_by_name=True)

    name: str
    question: Annotated[Text, Field(min_length=1)]
    pass_when: Text = Field("", alias="pass")
    fail_when: Text = Field("", alias="fail")
    inputs: Annotated[list[Input], BeforeValidator(_as_list), Field(min_length=1)] = Field(
        ["question", "answer"]
    )
    applies_to: Literal["all", "answerable", "unanswerable", "cited"] = "all"
    dimensions: dict[str, Texts] = Field({})
    failure_mode: Text | None = None
    # FILE.py:FUNCTION, beside the judge's file. It decides in place of a model.
    rule: Text | None = None
    # This judge's own model, in place of the one under `judge` in params.yaml.
    model: Annotated[ModelSettings | None, BeforeValidator(_named)] = None
    # Do not ask the model what a rule is certain of. It holds only for a built-in rubric as it ships.
    skip_certain: bool = False
    examples: list[Example] = Field([])
    # Where the file was read from, which is where its rule is.
    folder: Path | None = Field(None, exclude=True)
    # A rule that was handed to `ragaudit.evaluate`.
    function: Callable[[Trace], object] | None = Field(None, exclude=True)

    @model_validator(mode="after")
    def _complete(self) -> Self:
        if not re.fullmatch(r"\w[\w-]*", self.name):
            raise ValueError(
                f"the judge name '{self.name}' names a file, so keep it to letters, digits, _ and -."
            )
        if self.name not in BUILT_IN:
            from ragaudit.evaluators.metrics import EXACT

            if self.name in EXACT:
                raise ValueError(f"'{self.name}' is the name of a metric. Give the judge another.")
        if not (self.rule or self.function) and not (self.pass_when and self.fail_when):
            raise ValueError("say under `pass` and under `fail` which answers get each, or name a `rule`.")
        if self.rule and self.model:
            raise ValueError("a `rule` decides in place of a `model`. Remove one of the two.")
        if self.rule is not None and not re.fullmatch(r".+\.py:\w+", self.rule):
            raise ValueError(
                f"rule cannot be '{self.rule}'. Write FILE.py:FUNCTION, such as checks.py:cites."
            )
        for number, example in enumerate(self.examples, 1):
            if missing := [name for name in self.inputs if getattr(example, name) is None]:
                raise ValueError(f"example {number} lacks {missing[0]}, which is one of the inputs. Add it.")
        return self

    def model_settings(self, shared: JudgeSettings) -> JudgeSettings:
        if self.model is None:
            return shared
        own = self.model.model_dump(exclude_unset=True)
        unset = {name: None for name, value in own.items() if value is None}
        if "base_url" in unset and "api_key_env" not in own:
            unset["api_key_env"] = None
        return shared.overridden(f"data/judges/{self.name}.yaml", **own).model_copy(update=unset)

    @property
    def has_offline_rule(self) -> bool:
        return self.name in BUILT_IN or (self.name, self.applies_to) == ("citations", "cited")

    def why_not(self, trace: Trace) -> str | None:
        """Why this judge has nothing to say about `trace`, or None if it applies."""
        if self.applies_to == "cited":
            if not citations(trace):
                return NOT_CITED
        elif self.applies_to != "all" and trace.answerable != (self.applies_to == "answerable"):
            return f"Applies to {self.applies_to} questions only."
        for name, values in self.dimensions.items():
            if trace.dimensions.get(name) not in values:
                return f"Applies only where {name} is {' or '.join(values)}."
        if trace.retrieval_only and ("answer" in self.inputs or self.rule or self.function):
            return "The trace is from a retriever, and has no answer."
        if "expected_answer" in self.inputs and not trace.accepted_answers:
            return NO_EXPECTED_ANSWER
        if "evidence" in self.inputs and not any(each.quote for each in trace.evidence):
            return NO_EVIDENCE
        if "passages" in self.inputs and trace.error is None:
            # Passages may be known only by their ids.
            if trace.retrieved is None or (trace.retrieved and all(map(_is_only_named, trace.retrieved))):
                return NO_PASSAGES
            if trace.context_cut:
                return CONTEXT_CUT
        return None

    def applies(self, trace: Trace) -> bool:
        return self.why_not(trace) is None

    def view(self, trace: Trace) -> Json:
        """Exactly what this judge sees of `trace`."""
        return self.with_history(trace.history_seen, {name: _input(trace, name) for name in self.inputs})

    def with_history(self, history: list[Turn], inputs: Json) -> Json:
        """Whoever sees a follow-up sees the turns before it."""
        if not history or "question" not in self.inputs:
            return inputs
        return {"history": [turn.to_json() for turn in history], **inputs}

    def example_inputs(self, trace: Trace) -> Json:
        """`trace` as one of `examples`, without its verdict."""
        return self.view(trace) | trace.model_dump(include={"conversation_id"})

    @property
    def rubric(self) -> str:
        """A hash of all that the model is told."""
        return digest(self.model_dump(include={"question", "pass_when", "fail_when", "inputs", "examples"}))[
            :16
        ]

    def content(self, trace: Trace) -> str:
        """The same for all traces that look the same to this judge. A score keeps its first 16 digits."""
        return digest(self.view(trace))

    def to_yaml(self) -> str:
        from ruamel.yaml import YAML

        content = self.model_dump(mode="json", by_alias=True, exclude={"name"}, exclude_defaults=True)
        text = io.StringIO()
        YAML().dump(content, text)
        return text.getvalue()


def _is_only_named(passage: Passage) -> bool:
    return not passage.text and bool(passage.id or passage.doc_id)


def _input(trace: Trace, name: Input) -> str | list[str]:
    match name:
        case "passages":
            return [passage.text for passage in trace.retrieved or ()]
        case "expected_answer":
            return trace.accepted_answers
        case "evidence":
            return [evidence.quote for evidence in trace.evidence if evidence.quote]
        case "question":
            return trace.question
        case "answer":
            return trace.answer


def judges_folder(project: Project | None) -> Path:
    return (project.root if project else BUNDLE) / "data" / "judges"


def _judge(content: Json, name: str, where: object, folder: Path | None) -> Judge:
    if content.get("name", name) != name:
        raise RagauditError(
            f"{where}: a judge takes its name from its file. Remove `name`, or rename the file."
        )
    # A key with nothing after it reads as null.
    given = {key: value for key, value in content.items() if value is not None}
    return parse_settings(Judge, {**given, "name": name, "folder": folder}, where)


def parse_judge(text: str, name: str, project: Project | None = None) -> Judge:
    where = f"data/judges/{name}.yaml"
    return _judge(parse_yaml(text, where, as_typed=True), name, where, judges_folder(project))


def _judge_files(project: Project | None, names: Iterable[str]) -> dict[str, Path]:
    folder = judges_folder(project)
    paths: dict[str, Path] = {}
    for path in sorted(folder.glob("[!.]*")):
        if path.suffix.lower() in (".yaml", ".yml") and paths.setdefault(path.stem, path) != path:
            raise RagauditError(
                f"{paths[path.stem]} and {path} are both the judge '{path.stem}'. Remove one."
            )
    if not paths:
        raise RagauditError(
            f"{folder} holds no judge. Restore its files from git, or copy them from a new project."
        )
    chosen = list(names) or [name for name in dict.fromkeys((*BUILT_IN, *paths)) if name in paths]
    for name in chosen:
        if name not in paths:
            raise RagauditError(f"There is no judge '{name}'. {suggest(name, paths)}")
    return {name: paths[name] for name in chosen}


def judge_file(project: Project | None, name: str) -> Path:
    return _judge_files(project, [name])[name]


def load_judges(project: Project | None, names: Iterable[str] = ()) -> dict[str, Judge]:
    """The project's judges, or outside a project the four that ship. `names` picks some of them."""
    return {name: read_judge(path) for name, path in _judge_files(project, names).items()}


def more_judges() -> dict[str, Path]:
    return {path.stem: path for path in sorted(MORE_JUDGES.glob("*.yaml"))}


def read_judge(path: Path) -> Judge:
    return _judge(read_yaml(path, as_typed=True), path.stem, path, path.parent)


def function_judge(name: str, function: Callable[[Trace], object]) -> Judge:
    content = {"name": name, "question": name, "function": function}
    return parse_settings(Judge, content, f"The judge {name}")


def save_judge(project: Project, judge: Judge) -> Path:
    path = judges_folder(project) / f"{judge.name}.yaml"
    write_bytes(path, judge.to_yaml().encode())
    return path

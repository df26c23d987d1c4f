"""Putting questions to a system under changed settings, never from stored answers, and recording it all."""

import asyncio
import os
import time
from contextlib import AsyncExitStack
from dataclasses import dataclass
from functools import reduce
from pathlib import Path

from ragaudit.calls.faults import Failed, Retry
from ragaudit.config.anythingllm import AnythingLLMSettings
from ragaudit.config.systems import (
    ApplicationSettings,
    LiveSettings,
    SystemSettings,
    overlap,
)
from ragaudit.core.errors import RagauditError
from ragaudit.core.files import Json, digest
from ragaudit.core.records import Case, Turn
from ragaudit.core.secrets import redact_json, secrets
from ragaudit.spike import fiction
from ragaudit.spike.findings import CodeRun, SpikeTrial
from ragaudit.storage.files_read import FilesRead
from ragaudit.storage.project import Project
from ragaudit.systems.anythingllm import workspaces
from ragaudit.systems.anythingllm.borrowing import contact
from ragaudit.systems.anythingllm.system import AnythingLLMSystem
from ragaudit.systems.kinds import make_system, with_changes
from ragaudit.systems.live import LiveSystem, failure
from ragaudit.systems.sent import RequestAndReply
from ragaudit.systems.sessions import new_session
from ragaudit.systems.system import AskedSystem, Question, TimedAnswer, build_trace
from ragaudit.systems.version import Differs

_LONGEST_WAIT_S = 60


@dataclass(frozen=True)
class _Throwaway(Project):
    """The project with an empty store."""

    scratch: Path

    @property
    def local(self) -> Path:
        return self.scratch


class Bench:
    """`changed` maps settings, such as "retrieval.top_n", to the values that a trial gives them."""

    def __init__(self, project: Project, settings: SystemSettings, cases: list[Case], scratch: Path) -> None:
        self.settings = settings
        self.fictional = not isinstance(settings, ApplicationSettings)
        self.cases = cases
        self.trials: list[SpikeTrial] = []
        self.problems: list[str] = []
        # The trials in which the system read back something other than what it was given.
        self.not_kept: list[SpikeTrial] = []
        self.identity: Json = {}
        # A live system is sent each question directly. The built-in one would reuse its model's replies.
        live = isinstance(settings, LiveSettings)
        self._project = project if live else _Throwaway(project.root, project.home, scratch)
        self._purpose = f"spike {new_session()}"
        self._systems: dict[str, AskedSystem[SystemSettings]] = {}
        self._opened: set[AskedSystem[SystemSettings]] = set()
        # One loop for all trials: a user's function may keep connections that belong to it.
        self._loop = asyncio.Runner()
        self._stack = AsyncExitStack()
        self._unreached = self._system({}).unreached()

    def can_set(self, key: str) -> bool:
        """For an application, whether params.yaml gives the setting and it is sent."""
        if self.fictional:
            return key != "generation.system_prompt" or not self.is_extractive
        return key in self.settings.given() and not any(overlap(key, each) for each in self._unreached)

    @property
    def is_extractive(self) -> bool:
        return self.settings.kind == "builtin" and not self.settings.llm.model

    def why_no_history(self) -> str | None:
        return self._system({}).why_no_history()

    def where_possible(self, changed: Json) -> Json:
        return {key: value for key, value in changed.items() if self.can_set(key)}

    def unseen(self, question: str) -> str:
        """In a wording that no answer cache of the system's holds. The built-in system has none."""
        if self.settings.kind == "builtin":
            return question
        return f"{question} (ref {int.from_bytes(os.urandom(4)) % 900_000 + 100_000})"

    def _system(self, changed: Json) -> AskedSystem[SystemSettings]:
        settings = with_changes(self.settings, "spike", changed)
        if (key := digest(settings.result_settings())) not in self._systems:
            if isinstance(settings, AnythingLLMSettings):
                system: object = AnythingLLMSystem(self._project, settings, self._purpose)
            else:
                system = make_system(self._project, settings)
            assert isinstance(system, AskedSystem)
            self._systems[key] = system
        return self._systems[key]

    def _open(self, system: AskedSystem[SystemSettings]) -> None:
        if system not in self._opened:
            identity = system.identify()
            self.identity = self.identity or identity
            if isinstance(system, LiveSystem):
                self._loop.run(self._stack.enter_async_context(system.opened(fiction.DOCUMENTS)))
            self._opened.add(system)

    async def _send(
        self,
        system: LiveSystem[LiveSettings],
        question: Question,
        session: str,
        exchanges: list[RequestAndReply],
    ) -> TimedAnswer:
        settings, tries = system.settings, 0
        history = () if system.keeps_session else question.history
        await asyncio.sleep(60 / settings.requests_per_minute if settings.requests_per_minute else 0)
        while True:
            start = time.perf_counter()
            try:
                async with asyncio.timeout(settings.timeout_s):
                    reply = await system.send(question.text, session, history)
                break
            except TimeoutError:
                raise Failed(
                    f"No reply within {settings.timeout_s:g} s. If it is just slow, raise timeout_s."
                ) from None
            except Retry as fault:
                if (tries := tries + 1) > settings.retries:
                    raise
                await asyncio.sleep(min(fault.wait_s or 2**tries / 8, _LONGEST_WAIT_S))
        latency_s = round(time.perf_counter() - start, 4)
        if not hasattr(system, "web"):
            request = {"question": question.text, "call": system.cache_key_request(question.text)}
            exchanges.append(RequestAndReply(**redact_json({"request": request, "reply": reply}, secrets())))
        return TimedAnswer(system.read(question.text, reply), latency_s)

    def ask(
        self,
        purpose: str,
        question: str,
        changed: Json | None = None,
        session: str | None = None,
        after: SpikeTrial | None = None,
    ) -> SpikeTrial:
        """In a fresh session unless one is given. A failure is the `error` of the trial's trace.

        `after` is the turn before it, for a system that is sent the history.
        """
        said = {"user": after.trace.question, "assistant": after.trace.answer} if after else {}
        history = tuple(Turn.model_validate({"role": role, "content": text}) for role, text in said.items())
        changed, session, number = changed or {}, session or new_session(), len(self.trials) + 1
        exchanges: list[RequestAndReply] = []
        asked, differs = Question(question, number, history), False
        try:
            system = self._system(changed)
            if web := getattr(system, "web", None):
                web.exchanges = exchanges
            self._open(system)
            if isinstance(system, LiveSystem):
                answer = self._loop.run(self._send(system, asked, session, exchanges))
            else:
                (answer,) = system.answer([asked], fiction.DOCUMENTS, self.identity)
        except (RagauditError, Failed, Retry) as fault:
            # A setting of the instance that is not as params.yaml says is the user's to fix.
            differs = isinstance(fault, Differs) and bool(self.identity)
            answer = TimedAnswer(failure(question, str(fault)))
        trace = build_trace(answer.content, None, latency_s=answer.latency_s, answered_at=answer.answered_at)
        trial = SpikeTrial(
            number=number, purpose=purpose, changed=changed, session=session, trace=trace, exchanges=exchanges
        )
        self.trials.append(trial)
        self.not_kept += [trial] * differs
        return trial

    def code(self) -> CodeRun | None:
        """Of a Python system, what the trials have run."""
        reads = [files for system in self._opened if (files := system.files_read()) is not None]
        if not reads:
            return None
        libraries = self._system({}).components(self.identity)["libraries"]
        return CodeRun(files=reduce(FilesRead.then, reads), libraries=libraries)

    def close(self) -> None:
        try:
            self._loop.run(self._stack.aclose())
        except RagauditError as error:
            self.problems.append(str(error))
        finally:
            self._loop.close()
        made = {each.slug: each.api for each in self._systems.values() if isinstance(each, AnythingLLMSystem)}
        if slugs := [slug for slug in made if slug]:
            api = made[slugs[0]]
            try:
                contact(api, workspaces.remove(api, slugs))
            except RagauditError as error:
                self.problems.append(
                    f"{error}\nRemove the spike's workspaces with `ragaudit workspaces --remove`."
                )

"""AnythingLLM as a system under test, with a workspace for each configuration and corpus."""

import os
import re
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager

from ragaudit.calls.faults import Failed
from ragaudit.config.anythingllm import AnythingLLMSettings
from ragaudit.core.errors import RagauditError
from ragaudit.core.files import Json, digest, write_bytes
from ragaudit.core.records import Case, Passage, Trace, Turn
from ragaudit.corpus.documents import Corpus, Document
from ragaudit.storage.project import Project
from ragaudit.systems.anythingllm import workspaces
from ragaudit.systems.anythingllm.api import Api
from ragaudit.systems.anythingllm.borrowing import connected, contact
from ragaudit.systems.anythingllm.instance import describe
from ragaudit.systems.anythingllm.records import Components, Workspace
from ragaudit.systems.live import LiveSystem
from ragaudit.systems.sessions import EARLIER
from ragaudit.systems.system import Question, TimedAnswer
from ragaudit.systems.version import Differs

_SLASH_COMMAND = re.compile(r"(?<!\S)(?=/[a-z0-9_-])")
_NOT_SETTABLE = ("llm.max_tokens", "llm.params", "llm.api_key_env")


def _as_text(question: str) -> str:
    """`@agent` at the start would call an agent, and `/word` be replaced by a saved prompt."""
    return " " * question.startswith("@agent") + _SLASH_COMMAND.sub("\N{WORD JOINER}", question)


def _with_page(passage: Passage, corpus: Corpus) -> Passage:
    document = corpus.get(passage.doc_id or "")
    if not document or not document.page_starts or document.text.count(passage.text) != 1:
        return passage
    return passage.model_copy(update={"page": document.page_at(document.text.find(passage.text))})


def _documents(corpus: Corpus) -> list[Document]:
    return [corpus[name] for name in sorted(corpus) if corpus[name].text.strip()]


class AnythingLLMSystem(LiveSystem[AnythingLLMSettings]):
    def __init__(self, project: Project, settings: AnythingLLMSettings, purpose: str = "runs") -> None:
        """Workspaces are shared only within a `purpose`."""
        super().__init__(project, settings)
        self.api = Api(project, settings)
        self.web = self.api.web
        self.slug: str | None = None
        self._purpose = purpose
        self._known: Components | None = None

    @property
    def _components(self) -> Components:
        """Those that workspaces are made for and replies are read by: as first identified, or a run's."""
        assert self._known, "identify() comes first"
        return self._known

    def _values(self, components: Components) -> Json:
        return workspaces.wanted_values(self.settings, components.llm)

    def _stem(self, components: Components) -> str:
        # A change of chunking leaves a workspace as it was cut, so only its name can say how that was.
        shaping = [
            self._values(components),
            self.settings.chunking.model_dump(),
            components.embedder.to_json(),
        ]
        configuration = digest([self._purpose, components.app, *shaping])[:12]
        return f"ragaudit-{workspaces.owner(self.project)}-{configuration}-"

    def _slug(self, components: Components, corpus: Corpus) -> str:
        return self._stem(components) + workspaces.fingerprint(map(workspaces.source_of, _documents(corpus)))

    def _hand_edit(self, workspace: Workspace | None, components: Components) -> Differs | None:
        if not workspace or not workspace.finished:
            return None
        if not (found := workspaces.differences(workspace, self._values(components))):
            return None
        return Differs(
            f"The workspace {workspace.slug} was changed in AnythingLLM: {'; '.join(found)}. If you want "
            "that, write it in params.yaml. Otherwise undo it, or run `ragaudit workspaces --remove "
            f"{workspace.slug}`, and the next run makes it again."
        )

    async def _inspect(self) -> Components:
        """The components, once the workspace of this configuration and corpus is found as we left it."""
        components = await describe(self.api, self.project)
        stem = self._stem(components)
        for slug in filter(workspaces.owner_of, await self.api.slugs()):
            if slug.startswith(stem) and (
                edit := self._hand_edit(await self.api.workspace(slug), components)
            ):
                # Reading the corpus is slow, so it waits until there is an edit.
                from ragaudit.corpus.extract import project_corpus

                if slug == self._slug(components, project_corpus(self.project)):
                    raise edit
        return components

    def identify(self) -> Json:
        components = contact(self.api, self._inspect())
        self._known = self._known or components
        return components.to_json()

    def unreached(self) -> dict[str, str]:
        return {
            key: "A workspace has no such setting. Remove it."
            for key in self.settings.given()
            if key.startswith(_NOT_SETTABLE)
        }

    async def _require_unchanged(self, slug: str) -> None:
        workspace = await self.api.workspace(slug)
        if (
            not workspace
            or workspace.id != self._id
            or await describe(self.api, self.project) != self._components
        ):
            raise Differs(
                f"AnythingLLM's version or models changed during the run, or the workspace {slug} was "
                "removed. Run again once it is settled."
            )
        if edit := self._hand_edit(workspace, self._components):
            raise edit

    @asynccontextmanager
    async def opened(self, corpus: Corpus) -> AsyncIterator[None]:
        from ragaudit.systems.anythingllm.provision import provision

        if not (documents := _documents(corpus)):
            raise RagauditError("AnythingLLM has nothing to search. Put your documents in corpus/.")
        self.slug = self._slug(self._components, corpus)
        self._visit = os.urandom(8).hex()
        async with connected(self.api):
            self._id = await provision(self.api, self.slug, self._values(self._components), documents)
            await self._require_unchanged(self.slug)
            try:
                yield
            finally:
                await self._leave(self.slug)

    async def _leave(self, slug: str) -> None:
        try:
            await self._require_unchanged(slug)
        except Differs as change:
            # Nothing tells which replies came before the change.
            write_bytes(self.project.local / "void-answers" / self._visit, b"")
            raise Differs(f"{change}\nThe answers of this run were dropped.") from None

    @property
    def keeps_session(self) -> bool:
        return True

    def cache_key_request(self, question: str, history: Sequence[Turn] = ()) -> object:
        settings = self.settings
        return [
            settings.url,
            self._values(self._components),
            settings.chunking.model_dump(),
            _as_text(question),
        ]

    async def send(self, question: str, session_id: str, history: Sequence[Turn] = ()) -> Json:
        message = {
            "message": _as_text(question),
            "mode": self.settings.generation.mode,
            "sessionId": session_id,
        }
        body = await self.api.request("POST", f"/v1/workspace/{self.slug}/chat", message)
        return {"body": body, "visit": self._visit}

    def read(self, question: str, reply: Json) -> Trace:
        from ragaudit.systems.anythingllm.replies import read_reply

        if (self.project.local / "void-answers" / reply["visit"]).exists():
            raise Failed("The workspace was changed while this was asked.")
        earlier = [each["body"] for each in reply.get(EARLIER, ())]
        return read_reply(question, reply["body"], self.settings, self._components.llm, earlier)

    def answer(self, questions: Sequence[Question], corpus: Corpus, identity: Json) -> list[TimedAnswer]:
        self._known = Components.model_validate(identity)
        return super().answer(questions, corpus, identity)

    def locate(
        self, contents: Sequence[Trace], cases: Sequence[Case], corpus: Corpus
    ) -> list[list[Passage] | None]:
        return [each.retrieved and [_with_page(one, corpus) for one in each.retrieved] for each in contents]

"""AnythingLLM's HTTP API."""

import asyncio
import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple, TypeVar

from pydantic import ValidationError

from ragaudit.calls.faults import Failed, Retry
from ragaudit.config.anythingllm import AnythingLLMSettings
from ragaudit.core.errors import RagauditError
from ragaudit.core.files import Json
from ragaudit.core.secrets import excerpt
from ragaudit.storage.project import Project
from ragaudit.systems.anythingllm.records import Instance, Reported, Upload, Workspace
from ragaudit.systems.paths import named_file
from ragaudit.systems.version import Differs
from ragaudit.systems.web import Web

R = TypeVar("R", bound=Reported)

_SIZE, _OVERLAP, _CAP = "text_splitter_chunk_size", "text_splitter_chunk_overlap", "max_embed_chunk_size"
_UNSET_OVERLAP = 20
# Where AnythingLLM puts uploaded text.
_FOLDER = "custom-documents"


class Splitter(NamedTuple):
    """The instance's chunking. The embedder's `cap` overrides a larger size, which still reads back."""

    size: int
    overlap: int
    cap: int

    @property
    def effective(self) -> tuple[int, int]:
        return min(self.size, self.cap), self.overlap


class Api:
    def __init__(self, project: Project, settings: AnythingLLMSettings) -> None:
        self.settings = settings
        self._key = os.environ.get(settings.api_key_env, "").strip()
        self._password = os.environ.get(settings.password_env, "")
        self._token: str | None = None
        ca_bundle = named_file(project, settings.ca_bundle, "ca_bundle") if settings.ca_bundle else None
        self.web = Web((self._key, self._password), ca_bundle)

    @contextmanager
    def not_recorded(self) -> Iterator[None]:
        """For passwords, and for replies that tell of other people's workspaces and settings."""
        recording, self.web.exchanges = self.web.exchanges, None
        try:
            yield
        finally:
            self.web.exchanges = recording

    async def request(self, method: str, path: str, body: Json | None = None) -> Any:
        """Raises the faults of `calls.faults`. Only the /v1 routes take the API key."""
        if not self._key:
            raise RagauditError(
                f"{self.settings.api_key_env} is not set. Make a key in AnythingLLM, under Settings > Tools "
                "> Developer API, and export it under that name."
            )
        url, bearer = f"{self.settings.url}/api{path}", self._key if path.startswith("/v1/") else self._token
        headers = {"Authorization": f"Bearer {bearer}"} if bearer else {}
        response, text = await self.web.exchange(method, url, headers=headers, body=body)
        if response.status_code == 403 and bearer == self._key:
            raise RagauditError(
                f"{self.settings.url} refused the key in {self.settings.api_key_env}. Make a new one under "
                f"Settings > Tools > Developer API. It said: {excerpt(text)}"
            )
        if path == "/request-token" and response.status_code == 401:
            return {"token": None}
        if path.endswith(_FOLDER) and response.status_code == 404:
            return {"documents": []}
        if method == "DELETE" and response.is_success:
            return {}
        return self.web.parse(url, response, text)

    async def call(
        self, method: str, path: str, body: Json | None = None, take: str | None = None, jobs: int = 1
    ) -> Any:
        """A request that the run cannot do without. `take` is the field of the reply to return.

        It may take timeout_s for each of its `jobs`.
        """
        seconds = self.settings.timeout_s * jobs
        try:
            async with asyncio.timeout(seconds):
                reply = await self.request(method, path, body)
        except TimeoutError:
            raise RagauditError(
                f"{self.settings.url}/api{path} gave no reply within {seconds:g} s. If it is just slow, "
                "raise system.timeout_s."
            ) from None
        except (Failed, Retry) as fault:
            raise RagauditError(
                f"{fault}\nCheck that AnythingLLM is up at system.url, and read its log."
            ) from None
        if not isinstance(reply, dict) or (take and take not in reply):
            raise self._unexpected(excerpt(str(reply)))
        return reply[take] if take else reply

    def _unexpected(self, what: str) -> RagauditError:
        return RagauditError(
            f"{self.settings.url} did not answer as AnythingLLM 1.16 does: {what} Check system.url."
        )

    def parse(self, kind: type[R], reply: object) -> R:
        try:
            return kind.model_validate(reply)
        except ValidationError as error:
            first = error.errors()[0]
            raise self._unexpected(f"{'.'.join(map(str, first['loc']))}: {first['msg']}.") from None

    async def instance(self) -> Instance:
        with self.not_recorded():
            return self.parse(Instance, await self.call("GET", "/v1/system", take="settings"))

    async def slugs(self) -> list[str]:
        """Of all the workspaces on the instance."""
        with self.not_recorded():
            found = await self.call("GET", "/v1/workspaces", take="workspaces")
        return [self.parse(Workspace, each).slug for each in found]

    async def workspace(self, slug: str) -> Workspace | None:
        found = await self.call("GET", f"/v1/workspace/{slug}", take="workspace")
        return self.parse(Workspace, found[0]) if found else None

    async def uploads(self) -> dict[str, Upload]:
        """By location, whether or not a workspace uses them."""
        with self.not_recorded():
            found = await self.call("GET", f"/v1/documents/folder/{_FOLDER}", take="documents")
        return {f"{_FOLDER}/{each.name}": each for each in (self.parse(Upload, one) for one in found)}

    async def _log_in(self) -> None:
        """The API key cannot read the chunking of an instance that has a password."""
        instance, name = await self.instance(), self.settings.password_env
        several = instance.multi_user
        if not several and not instance.has_password:
            self._token = ""
            return
        fix = f"Export {'an administrator' if several else 'the instance'}'s password as {name}"
        fix += ", and put that user's name in system.username." if several else "."
        if not self._password or (several and not self.settings.username):
            raise RagauditError(f"{self.settings.url} shows its chunk size only after a login. {fix}")
        login = {"password": self._password} | ({"username": self.settings.username} if several else {})
        with self.not_recorded():
            self._token = await self.call("POST", "/request-token", login, take="token")
        if not self._token:
            raise RagauditError(f"{self.settings.url} refused the login. {fix}")
        self.web.hide(self._token)

    async def splitter(self) -> Splitter:
        if self._token is None:
            await self._log_in()
        path = f"/admin/system-preferences-for?labels={_SIZE},{_OVERLAP},{_CAP}"
        found = await self.call("GET", path, take="settings")
        if not found.get(_CAP):
            raise RagauditError(
                f"{self.settings.url} does not show its chunk size. Name an administrator in system.username."
            )
        overlap = _UNSET_OVERLAP if found[_OVERLAP] is None else int(found[_OVERLAP])
        return Splitter(int(found[_SIZE] or found[_CAP]), overlap, int(found[_CAP]))

    async def set_splitter(self, size: int, overlap: int) -> None:
        await self.call("POST", "/admin/system-preferences", {_SIZE: size, _OVERLAP: overlap})
        if (now := await self.splitter())[:2] != (size, overlap):
            raise Differs(
                f"AnythingLLM was given the chunk size {size} and the overlap {overlap}, but reads back "
                f"{now.size} and {now.overlap}. Set them in its settings, under Text Splitter & Chunking."
            )

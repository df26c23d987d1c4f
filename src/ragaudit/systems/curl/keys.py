"""Moving the keys of a curl command to environment variables. What may be a key is taken for one."""

import json
import os
import re
from urllib.parse import unquote

from ragaudit.config.systems import SECRET_NAME
from ragaudit.core.secrets import looks_generated
from ragaudit.systems.curl.command import VARIABLE, expanded

Place = tuple[str | int, ...]

_KEY_NAME = re.compile(
    r"(api[-_]?key|token|secret|pass(word|wd|code|phrase)?|pwd|auth(orization|entication)?|cookies?"
    r"|credentials?|sig(nature)?|jwt|bearer|[cx]srf)$",
    re.IGNORECASE,
)
_SCHEME = re.compile(r"(Bearer|Basic|Token|Api-?Key|Key) +", re.IGNORECASE)
_ID_NAME = re.compile(r"(^|[-_])(uu)?ids?$|[a-z]Ids?$|model|(^|_)name$")
_PLAIN_ID = re.compile(r"[0-9a-f]{8}(-?[0-9a-f]{4}){3}-?[0-9a-f]{12}")
_KEY_SHAPE = re.compile(r"(sk|ragflow|token|secret)[-_][\w-]{12,}|eyJ[\w-]+\.[\w.-]+")


def _is_key(place: Place, text: str) -> bool:
    part, *names = [step for step in place if isinstance(step, str)]
    name = names[-1] if names else ""
    if any(map(_KEY_NAME.search, names)) or _KEY_SHAPE.fullmatch(text):
        return True
    if name.lower().endswith("key"):
        return part != "request" or len(text) >= 8
    if text.startswith("Bearer ") or (part == "headers" and _SCHEME.match(text)):
        return True
    if name.lower() in ("user-agent", "origin") or re.search(r"\s", text):
        return False
    if "://" in text:
        return bool(re.search(r"//[^/]*@|\?.*=", text))
    if part == "url" and text.isalpha() and len(text) < 24:
        return False
    if part in ("request", "url") and (_ID_NAME.search(name) or _PLAIN_ID.fullmatch(text)):
        return False
    return len(text) >= 16 and (looks_generated(text) or bool(_PLAIN_ID.fullmatch(text)))


class Keys:
    def __init__(self) -> None:
        # By variable: its value, and for those that the user still has to export, where it stood.
        self.values: dict[str, str] = {}
        self.to_export: dict[str, str] = {}
        self._known = {
            value.strip(): name
            for name, value in os.environ.items()
            if SECRET_NAME.search(name) and len(value.strip()) >= 8 and name.isidentifier()
        }

    def move(self, value: str, name: str, where: str) -> str:
        """The variable that stands for it from now on. One that already holds it is used."""
        if value not in self._known:
            stem = re.sub(r"^X_|^AUTHORIZATION$", "", re.sub(r"\W", "_", name.upper(), flags=re.ASCII))
            stem = stem or "API_KEY"
            is_clear = re.search(r"(^|_)(API_KEY|TOKEN|SECRET|PASSWORD|COOKIE)$", stem)
            names = (f"RAG{n if n > 1 else ''}_{stem}{'' if is_clear else '_SECRET'}" for n in range(1, 999))
            variable = next(each for each in names if each not in os.environ and each not in self.values)
            self._known[value], self.to_export[variable] = variable, where
        self.values[self._known[value]] = value
        return f"\ue000{self._known[value]}\ue001"

    def without_key(self, place: Place, text: str, where: str) -> str:
        scheme = found[0] if (found := _SCHEME.match(text)) else ""
        written = VARIABLE.sub("", text.removeprefix(scheme))
        # Beside a variable, `session=` is no key, and another cookie is.
        rest = re.sub(r"[\w-]+=(?=;|$)|\W", "", written) if VARIABLE.search(text) else written
        if not rest.strip() or not _is_key(place, scheme + written):
            return text
        name = next(step for step in reversed(place) if isinstance(step, str))
        value = expanded(text.removeprefix(scheme)).strip()
        return scheme + self.move(
            value, name, f"what follows `{scheme.strip()}` in {where}" if scheme else where
        )

    def _password(self, password: str, name: str, where: str) -> str:
        return self.move(expanded(password), name, where) if VARIABLE.sub("", password) else password

    def basic(self, login: str) -> str:
        """The Authorization header for user:password. Some services take a key for the user."""
        user, _, password = (login if ":" in login else expanded(login)).partition(":")
        if len(password) < 2 or looks_generated(user) or _KEY_SHAPE.fullmatch(user):
            user = self._password(user, "user", "the user's name")
        pieces = VARIABLE.split(f"{user}:{self._password(password, 'password', 'the password')}")
        self._note(*pieces[1::2])
        terms = [f"env.{each}" if at % 2 else json.dumps(each) for at, each in enumerate(pieces) if each]
        return f"Basic {{{{ ({' ~ '.join(terms)}) | b64encode }}}}"

    def proxy(self, address: str) -> str:
        address = address if "://" in expanded(address) else f"http://{address}"
        has_password = "@" in VARIABLE.sub("", address)
        return self.move(expanded(address), "proxy", "the proxy's address") if has_password else address

    def _note(self, *variables: str) -> None:
        self.values |= {name: os.environ[name].strip() for name in variables if name not in self.values}

    def template(self, text: str) -> str:
        """Text as a template that gives it back, with each variable and each known key as env.NAME."""
        for value in sorted(self._known, key=len, reverse=True):
            if (
                len(value) >= 8
                and value in text
                and (self._known[value] in self.values or looks_generated(value))
            ):
                text = text.replace(value, self.move(value, "", ""))
        self._note(*VARIABLE.findall(text))
        if VARIABLE.search(text) or re.search(r"\{[{%]", text):
            text = re.sub(r"\{(?=[{%#\ue000])", "{{ '{' }}", text)
        return VARIABLE.sub(r"{{ env.\1 }}", text)

    def hidden(self) -> list[str]:
        """For messages. A server may echo one cookie of several."""
        keys = [
            value for name, value in self.values.items() if SECRET_NAME.search(name) or looks_generated(value)
        ]
        return keys + [unquote(each) for value in keys for each in re.findall(r"=([^;]+)", value)]

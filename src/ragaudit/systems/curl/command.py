"""Reading a curl command without running it. No message quotes the command, which may hold a key."""

import getopt
import json
import os
import re
import shlex
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import parse_qsl, quote_plus, unquote

from ragaudit.core.errors import RagauditError
from ragaudit.core.files import Json

# `$NAME` stays in the text between two private-use characters, until it becomes {{ env.NAME }}.
VARIABLE = re.compile("\ue000(\\w+)\ue001")

_IN_QUOTES = r"\\.|\$\{\w+\}|\$[A-Za-z_]\w*|\$[({]|`"
_SHELL = re.compile(rf"""\$'(?:\\.|[^'\\])*'|'[^']*'|"(?:\\.|[^"\\])*"|{_IN_QUOTES}""", re.DOTALL)
_BARE = re.compile(r"""('[^']*'|"(?:\\.|[^"\\])*"|\\.)|(?<!\S)#[^\n]*|(?:\||;|&&|\s\d?>).*""", re.DOTALL)
_SHORT = {
    "X": "request", "H": "header", "d": "data", "u": "user", "b": "cookie", "A": "user-agent",
    "e": "referer", "x": "proxy", "F": "form", "G": "get",
}  # fmt: skip
_DATA = ("data", "data-raw", "data-binary", "data-ascii", "data-urlencode", "json")
_WITH_VALUE = (
    *_DATA,
    *"request header user cookie user-agent referer proxy form url url-query oauth2-bearer cacert".split(),  # noqa: SIM905
    *"output write-out max-time connect-timeout retry cookie-jar dump-header".split(),  # noqa: SIM905
)
_SWITCHES = (
    "get silent show-error location no-buffer include verbose fail fail-with-body insecure compressed "
    "globoff http1.1 http2 basic no-progress-meter"
)
# What a browser adds, or our own client sets.
_NOT_SENT = re.compile(
    r"sec-.*|accept-encoding|content-length|connection|priority|pragma|cache-control|dnt|te|if-.*"
    r"|traceparent|tracestate|baggage|sentry-trace|x-request-id|idempotency-key",
    re.IGNORECASE,
)
_ONLY_JSON = (
    "The command sends a form or plain text, and `kind: http` sends a JSON object or query parameters. "
    "Check the JSON's quotes, or call the application from a Python function (`kind: python`)."
)


@dataclass
class Call:
    origin: str
    method: str
    # Under the names of their settings: `url` (the steps of the path), `headers`, `query` and `request`.
    parts: Json
    login: str | None = None
    proxy: str | None = None
    ca_bundle: str | None = None


def expanded(text: str) -> str:
    return VARIABLE.sub(lambda found: os.environ[found[1]].strip(), text)


def _for_shlex(found: re.Match[str]) -> str:
    """The parts of a shell's syntax that shlex lacks."""
    text = found[0]
    if text.startswith("$'"):
        unescaped = text[2:-1].encode("latin-1", "backslashreplace").decode("unicode_escape")
        return shlex.quote(unescaped.encode("utf-16", "surrogatepass").decode("utf-16"))
    if text.startswith('"'):
        return re.sub(_IN_QUOTES, _for_shlex, text, flags=re.DOTALL)
    if text in ("$(", "${", "`"):
        raise RagauditError(
            f"The command holds {text}, which needs a shell, and ragaudit runs none. Export that value as "
            "a variable, and write $NAME in its place."
        )
    if text.startswith("$"):
        if not os.environ.get(name := text.strip("${}"), "").strip():
            raise RagauditError(f"The command uses the variable {name}, which is not set. Export it.")
        return f"\ue000{name}\ue001"
    return {"\\\n": "", "\\$": "$", "\\`": "`"}.get(text, text)


def _options(command: str) -> tuple[list[tuple[str, str]], list[str]]:
    if re.search(r'\^"|[\^`]\r?\n *-', command):
        raise RagauditError("The command is written for Windows' shells. Use `Copy as cURL (bash)`.")
    try:
        text = _SHELL.sub(_for_shlex, command.replace("\r\n", "\n").strip().removeprefix("$ "))
        words = shlex.split(_BARE.sub(lambda found: found[1] or "", text))
    except ValueError:
        raise RagauditError("The curl command has an open quote or a bad escape. Copy it again.") from None
    if not words or Path(words[0]).stem != "curl":
        raise RagauditError("--from-curl takes a command that starts with curl, a file with one, or -.")
    try:
        long = [f"{name}=" for name in _WITH_VALUE] + _SWITCHES.split()
        given, rest = getopt.gnu_getopt(words[1:], "X:H:d:u:b:A:e:x:F:o:w:m:c:D:GsSLNivfkg#", long)
    except getopt.GetoptError as error:
        raise RagauditError(
            f"ragaudit cannot use curl's option '{error.opt[:20]}' as it is given. Leave it out, or call the "
            "application from a Python function (`kind: python`)."
        ) from None
    return [(_SHORT.get(name[1:], name.lstrip("-")), value) for name, value in given], rest


def _data(option: str, value: str) -> str:
    if option in ("data-urlencode", "url-query"):
        name, equals, text = value.partition("=")
        return f"{name}{equals}{quote_plus(text)}"
    if value == "@-":
        raise RagauditError("The command reads its body from standard input. Put the body after -d.")
    if value.startswith("@") and option != "data-raw":
        return Path(expanded(value[1:])).read_text("utf-8-sig")
    return value


def _body(text: str) -> Json:
    # Outside a string, a variable is a piece of the JSON itself.
    text = re.sub(rf'("(?:\\.|[^"\\])*")|{VARIABLE.pattern}', lambda at: at[1] or expanded(at[0]), text)
    try:
        body = json.loads(text, strict=False)
    except ValueError:
        body = None
    if not isinstance(body, dict):
        raise RagauditError(_ONLY_JSON)
    return body


def _headers(options: list[tuple[str, str]]) -> dict[str, str]:
    starts = {"header": "", "cookie": "Cookie: ", "referer": "Referer: ", "user-agent": "User-Agent: "}
    starts["oauth2-bearer"] = "Authorization: Bearer "
    headers: dict[str, str] = {}
    for option, given in options:
        if option not in starts:
            continue
        line = starts[option] + given
        name, _, value = map(str.strip, (line if ":" in line else expanded(line)).partition(":"))
        if not re.fullmatch(r"[\w.-]+;?", name, re.ASCII) or (
            option == "cookie" and "=" not in expanded(value)
        ):
            raise RagauditError("Write each header as -H 'Name: value', and cookies as -b 'name=value'.")
        value = value.partition("?")[0] if name.lower() == "referer" else value
        is_ours = name.lower() == "content-type" and not re.search(r"\+json", value)
        if value and not is_ours and not _NOT_SENT.fullmatch(name):
            headers[name] = f"{headers[name]}; {value}" if name == "Cookie" and name in headers else value
    return headers


def _query(texts: list[str]) -> Json:
    query: dict[str, Any] = {}
    for name, value in parse_qsl("&".join(texts), keep_blank_values=True):
        query.setdefault(name, []).append(value)
    return {name: values[0] if len(values) == 1 else values for name, values in query.items()}


def read_command(command: str) -> Call:
    options, urls = _options(command)
    last = dict(options)
    urls = [url for url in urls if url.strip()] + [value for name, value in options if name == "url"]
    if len(urls) != 1:
        raise RagauditError(f"The command has {len(urls)} addresses, and needs one. Check its quotes.")
    if "form" in last:
        raise RagauditError(_ONLY_JSON)
    # A variable that holds more than the start of the address may hold a key too.
    url = VARIABLE.sub(
        lambda at: expanded(at[0]) if re.search("[?@]", expanded(at[0])) and not at.start() else at[0],
        urls[0],
    )
    url = url if "://" in expanded(url) else f"http://{url}"
    address, _, search = url.partition("#")[0].partition("?")
    scheme, login, host, path = re.findall(r"(?s)^(\w+://)?(?:([^/]*)@)?([^/]*)(.*)", address)[0]
    data = [_data(name, value) for name, value in options if name in _DATA]
    in_query = [_data(name, value) for name, value in options if name == "url-query"]
    has_body = bool(data) and "get" not in last
    parts = {
        "url": path.split("/"),
        "headers": _headers(options),
        "query": _query([search, *in_query, *([] if has_body else data)]),
        "request": _body("&".join(data)) if has_body else None,
    }
    return Call(
        origin=scheme + host,
        method=last.get("request", "POST" if has_body else "GET").upper(),
        parts=parts,
        login=last.get("user") or unquote(login) or None,
        proxy=last.get("proxy"),
        ca_bundle=str(Path(expanded(last["cacert"])).resolve()) if "cacert" in last else None,
    )

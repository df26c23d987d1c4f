"""Where the dashboard listens, and the addresses that lead to it."""

import os
import socket
from contextlib import suppress
from urllib.parse import urlsplit

from ragaudit.core.errors import RagauditError, quoted
from ragaudit.storage.links import Serving

LOOPBACK = "127.0.0.1"
_EVERYWHERE = ("0.0.0.0", "::")
_PORTS = range(8501, 8601)


def origin_of(url: str) -> str:
    """As a browser would name it."""
    with suppress(ValueError):
        parts = urlsplit(url.strip().lower())
        usual = {"http": 80, "https": 443}.get(parts.scheme)
        if usual and parts.hostname and not (parts.path.strip("/") or parts.query or "@" in parts.netloc):
            port = "" if parts.port in (None, usual) else f":{parts.port}"
            return f"{parts.scheme}://{_in_address(parts.hostname)}{port}"
    raise RagauditError(
        f"--url takes an address with no path, such as https://evals.example.org, not {quoted(url)}."
    )


def free_port(host: str, wanted: int | None) -> int:
    """Known before the server starts, since the links name it."""
    if not host.strip():
        raise RagauditError("--host is empty. Give one of this machine's addresses, or 0.0.0.0 for all.")
    for port in [wanted] if wanted else _PORTS:
        try:
            with socket.socket(socket.AF_INET6 if ":" in host else socket.AF_INET) as probe:
                probe.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, os.name != "nt")
                probe.bind((host, port))
            return port
        except (OSError, TypeError) as error:
            reason = getattr(error, "strerror", None) or error
            if isinstance(error, socket.gaierror | TypeError):
                break
    raise RagauditError(
        f"Cannot listen on {quoted(host)}, port {wanted or _PORTS[0]}: {reason}. "
        "Choose another --port, or for --host one of this machine's addresses."
    )


def _in_address(host: str) -> str:
    return f"[{host}]" if ":" in host else host


def own_host(serving: Serving) -> str:
    return LOOPBACK if serving.host in _EVERYWHERE else serving.host


def own_address(serving: Serving) -> str:
    return f"http://{_in_address(own_host(serving))}:{serving.port}"


def guests_address(serving: Serving) -> str:
    host = socket.gethostname() if serving.host in _EVERYWHERE else serving.host
    return serving.url or f"http://{_in_address(host)}:{serving.port}"


def is_loopback(address: str) -> bool:
    host = urlsplit(address).hostname or ""
    return host in ("localhost", "::1") or host.startswith("127.")

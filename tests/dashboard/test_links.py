"""What is served with a link and without, to plain HTTP and websocket clients."""

import json
import re
import shutil
import socket

import httpx
import psutil
import pytest
from streamlit.proto.BackMsg_pb2 import BackMsg
from websockets.exceptions import ConnectionClosed, InvalidStatus

from ragaudit.cli._addresses import guests_address, origin_of, own_address
from ragaudit.core.errors import RagauditError
from ragaudit.storage.links import Invitations, Serving
from ragaudit.storage.project import Project
from tests.support.commands import git, ragaudit
from tests.support.invitations import cookie, invite, key_of, open_socket, pages_in, run_page, sharing

pytestmark = pytest.mark.slow

GUEST_PAGES = ["Review", "Error analysis", "Labelling"]
PUBLIC = "https://evals.example.org"
PATHS = [
    "/",
    "/compare",
    "/index.html",
    "/favicon.png",
    "/static/js/any.js",
    "/media/any.html",
    "/component/any/index.html",
    "/app/static/any",
    "/auth/login",
    "/_stcore/health",
    "/_stcore/host-config",
    "/_stcore/metrics",
    "/_stcore/upload_file/a/b",
    "/_stcore/bidi-components/any/index.js",
    "/_stcore/agent/mcp",
]


@pytest.fixture(scope="module")
def server(_empty, tmp_path_factory):
    root = shutil.copytree(_empty, tmp_path_factory.mktemp("links") / "project")
    log = root.parent / "log"
    options = ["--host", "127.0.0.2", "--url", PUBLIC, "--invite", "Guest Öne"]
    with log.open("w") as file, sharing(root, *options, log=file) as running:
        running.root, running.log, running.guest = root, log, running.links["Guest Öne"]
        yield running


def ask(server, path="/", headers=None, method="GET"):
    return httpx.request(method, server.url + path, headers=headers, timeout=90, trust_env=False)


def pages(server, headers, **options):
    try:
        with open_socket(server, headers, **options) as opened:
            return pages_in(run_page(opened))
    except InvalidStatus:
        return None


def test_it_listens_where_it_was_told_and_nowhere_else(server):
    listening = [each for each in psutil.Process(server.pid).net_connections() if each.status == "LISTEN"]
    assert [each.laddr.ip for each in listening] == ["127.0.0.2"]
    assert re.fullmatch(rf"{PUBLIC}/\?key=[0-9a-f]{{64}}", server.guest)


def test_nothing_is_served_without_a_valid_link(server):
    stored = next((server.root / ".ragaudit/links").glob("*.json")).stem
    wrong = [cookie(server, f"={key}") for key in ("", "0" * 64, stored, key_of(server.guest)[:-1], "../x")]
    with httpx.Client(base_url=server.url, timeout=90, trust_env=False) as client:
        for headers in [{}, {"Host": "localhost"}, {"X-Ragaudit-Guest": "Someone"}, *wrong]:
            for path in PATHS:
                for method in ("GET", "HEAD", "PUT", "POST", "OPTIONS", "DELETE"):
                    reply = client.request(method, path, headers=headers)
                    assert (reply.status_code, reply.cookies) == (403, {}), (method, path)
    assert [pages(server, headers) for headers in [{}, *wrong]] == [None] * 6
    assert ask(server, "/?key=wrong", cookie(server, server.owner)).status_code == 403


def test_a_link_becomes_a_cookie_and_leaves_the_address(server):
    reply = ask(server, f"/?key={key_of(server.guest)}")
    assert (reply.status_code, reply.headers["location"]) == (303, "/")
    assert re.search("HttpOnly.*SameSite=lax$", reply.headers["set-cookie"])
    for proxied in ({"Host": "evals.example.org"}, {"X-Forwarded-Proto": "https"}):
        assert ask(server, f"/?key={key_of(server.guest)}", proxied).headers["set-cookie"].endswith("Secure")

    page = ask(server, "/", cookie(server, server.guest))
    script = ask(server, re.search(r'src="\.(/static/[^"]+)"', page.text)[1], cookie(server, server.guest))
    assert script.is_success and page.headers["referrer-policy"] == "same-origin"
    assert re.fullmatch("private, (?!.*public).*", script.headers["cache-control"])


def test_a_guest_gets_three_pages_under_their_own_name_whatever_they_ask_for(server):
    assert "Compare" in pages(server, cookie(server, server.owner))
    with open_socket(server, cookie(server, server.guest) | {"X-Ragaudit-Guest": ""}) as opened:
        for page in ("", "overview", "compare", "judges", "traces"):
            sent = run_page(opened, page)
            html = "".join(each.delta.new_element.html.body for each in sent)
            assert pages_in(sent) == GUEST_PAGES
            assert re.findall(r"<h1.*?>(.*?)</h1>", html) == ["Review"]
        assert any("saved as Guest Öne" in each.delta.new_element.html.body for each in sent)
        opened.send(BackMsg(load_git_info=True).SerializeToString())
        assert not any(each.HasField("git_info_changed") for each in run_page(opened))
    for path in ("/media/any.html", "/_stcore/metrics", "/_stcore/upload_file/a/b"):
        assert ask(server, path, cookie(server, server.guest)).text == "An invitation does not open this.\n"


def test_a_guest_cannot_take_over_the_owners_session(server):
    def session(link, wanted=None):
        with open_socket(server, cookie(server, link), session=wanted) as opened:
            return run_page(opened)[0].new_session.initialize.session_id

    owners = session(server.owner)
    assert session(server.guest, owners) != owners
    assert session(server.owner, owners) == owners


def test_another_sites_page_cannot_use_the_cookie(server):
    own = cookie(server, server.guest)
    for origin in ("http://elsewhere.invalid", "http://127.0.0.2:1", "http://localhost", "null"):
        assert pages(server, own | {"Origin": origin}) is None
        assert ask(server, "/_stcore/health", own | {"Origin": origin}).status_code == 403
    assert [pages(server, own | {"Origin": origin}) for origin in (server.url, PUBLIC)] == [GUEST_PAGES] * 2


def test_revoking_ends_open_sessions_and_all_of_that_persons_links_only(server):
    first, second = invite(server.root, "Guest Two"), invite(server.root, " guest  two")
    assert first.startswith(PUBLIC)
    listed = json.loads(ragaudit("dashboard", "--invitations", "--json", cwd=server.root).stdout)
    assert [each["name"] for each in listed["invitations"]] == ["Guest Öne", "Guest Two", "Guest Two"]
    with open_socket(server, cookie(server, first)) as opened:
        assert pages_in(run_page(opened)) == GUEST_PAGES
        assert "Revoked 2 links" in ragaudit("dashboard", "--revoke", "guest two", cwd=server.root).output
        with pytest.raises(ConnectionClosed):
            while True:
                opened.recv(timeout=60)
    assert [pages(server, cookie(server, each)) for each in (first, second)] == [None, None]
    assert ask(server, f"/?key={key_of(first)}").status_code == 403
    assert pages(server, cookie(server, server.guest)) == GUEST_PAGES


def test_a_guest_is_not_shown_an_error_which_may_quote_a_held_out_case(server):
    cases = server.root / "data/cases.jsonl"
    cases.write_text('{"question": "Why?", "split": "a held-out secret"}\n')
    (unforeseen := server.root / "data/traces/a held-out secret.jsonl").mkdir(parents=True)
    try:
        for link, shown in ((server.owner, True), (server.guest, False)):
            with open_socket(server, cookie(server, link)) as opened:
                for page in ("dataset", "error_analysis", "labelling"):
                    sent = str(run_page(opened, page))
                    assert ("held-out secret" in sent, "who invited you" in sent) == (shown, not shown), page
    finally:
        unforeseen.rmdir()
        cases.write_text("")


def test_no_key_is_in_a_file_a_log_or_git(server):
    assert pages(server, {}, query=f"?key={key_of(server.guest)}") is None
    assert pages(server, cookie(server, server.guest), query=f"?key={key_of(server.guest)}") == GUEST_PAGES
    (server.root / ".gitignore").write_text("")
    assert "links" not in git("status", "--porcelain", "-uall", cwd=server.root).stdout
    files = [server.log, *filter(lambda path: path.is_file(), server.root.rglob("*"))]
    for key in map(key_of, (server.owner, server.guest)):
        assert not [path for path in files if key in str(path) or key.encode() in path.read_bytes()]


def test_behind_a_tunnel_whoever_has_no_link_never_becomes_the_owner(project):
    """Through SSH a guest comes from loopback, exactly as the owner does."""
    with sharing(project.root) as server, open_socket(server) as before:
        assert "Compare" in pages_in(run_page(before))
        for proxied in ({"X-Forwarded-For": "127.0.0.9"}, {"Host": "evals.example.org"}):
            assert ask(server, "/", proxied).status_code == 403

        link = invite(project.root, "Guest")
        assert link.startswith(server.url) and pages(server, {}) is None
        with pytest.raises(ConnectionClosed):
            run_page(before)
        owner = server.next_printed()["dashboard"]
        assert "Compare" in pages(server, cookie(server, owner))
    with sharing(project.root) as server:
        assert pages(server, cookie(server, link)) == GUEST_PAGES
        assert pages(server, cookie(server, owner)) is None
        ragaudit("dashboard", "--revoke", "Guest", cwd=project.root)
        assert pages(server, {}) is None and Invitations(project).are_required()
        shutil.rmtree(project.local)
        assert pages(server, {}) is None


def test_a_command_that_cannot_start_makes_no_link(project):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        busy = ["--invite", "Guest", "--port", taken.getsockname()[1]]
        assert "Choose another --port" in ragaudit("dashboard", *busy, cwd=project.root, expect=2).output
    assert "Nobody has one" in ragaudit("dashboard", "--revoke", "Guest", cwd=project.root, expect=2).output
    assert not Invitations(project).are_required()


@pytest.mark.parametrize("name", ["", " ", "...", "a\x1b[2J", "a\u202eb", "x" * 81, "The  owner"])
def test_a_guest_needs_a_name_of_their_own(project, name):
    git("config", "user.name", "the owner", cwd=project.root)
    with pytest.raises(RagauditError, match="name"):
        Invitations(Project.at(project.root)).invite(name)


def test_the_addresses_in_links():
    def addresses(host):
        serving = Serving(root="", host=host, port=8501, url=None, pid=0, started=0)
        return own_address(serving), guests_address(serving)

    assert addresses("0.0.0.0") == ("http://127.0.0.1:8501", f"http://{socket.gethostname()}:8501")
    assert addresses("::1") == ("http://[::1]:8501",) * 2
    assert origin_of("HTTPS://Evals.example.org:443/") == PUBLIC
    for url in ("evals.example.org", f"{PUBLIC}/evals", "https://a:b@c", "https://c:port", "ftp://c", ""):
        with pytest.raises(RagauditError, match="no path"):
            origin_of(url)

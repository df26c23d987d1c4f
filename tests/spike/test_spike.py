import json

import pytest

from ragaudit.config.params import parse_config
from ragaudit.core.errors import RagauditError
from ragaudit.core.records import Case
from ragaudit.core.stored import save_lines
from ragaudit.corpus.extract import project_corpus
from ragaudit.dataset.assembly import load_dataset
from ragaudit.dataset.locating import Locator
from ragaudit.spike import fiction
from ragaudit.spike.run import run_spike
from ragaudit.spike.standing import why_outdated
from ragaudit.storage.project import HELDOUT, Project
from tests.support.anythingllm import KEY, PASSWORD, TOKEN, AnythingLLM
from tests.support.browser import serving_dashboard, visit
from tests.support.chat import conversation
from tests.support.commands import ragaudit

UNKNOWN = "could not tell"
WELL_BEHAVED = dict.fromkeys(
    ("api", "settings", "passages", "repeatability", "empty_retrieval", "isolation"), "yes"
) | {"control": "no"}


@pytest.fixture
def server(monkeypatch, tmp_path):
    monkeypatch.setenv("ANYTHINGLLM_API_KEY", KEY)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    with AnythingLLM() as running:
        running.add_workspace("app", {name: each.text for name, each in fiction.DOCUMENTS.items()})
        yield running


@pytest.fixture
def bare(tmp_path):
    project = Project.at(tmp_path / "bare")
    project.data.mkdir(parents=True)
    project.corpus.mkdir()
    project.cases.write_text(
        "".join(json.dumps(each.to_json() | {"split": "dev"}) + "\n" for each in fiction.CASES)
    )
    return project


def anythingllm(server):
    return server.system(borrow_chunking=True)


def http(server):
    return {
        "kind": "http",
        "url": f"{server.origin}/ask",
        "version": "v1",
        "llm": {"temperature": 0},
        "retrieval": {"top_n": 4, "similarity_threshold": 0.25},
        "generation": {"mode": "query", "system_prompt": "Be brief.", "refusal_response": "NOTHING"},
        "request": {
            "message": "{{ question }}",
            "sessionId": "{{ session_id }}",
            "mode": "{{ generation.mode }}",
            "topN": "{{ retrieval.top_n }}",
            "similarityThreshold": "{{ retrieval.similarity_threshold }}",
            "openAiTemp": "{{ llm.temperature }}",
            "openAiPrompt": "{{ generation.system_prompt }}",
            "queryRefusalResponse": "{{ generation.refusal_response }}",
        },
        "response": {"answer": "textResponse", "passages": "sources", "text": "text", "score": "score"}
        | {"tokens": "metrics.total_tokens"},
    }


def params(system):
    return {"system": system, "variants": {"baseline": {}}}


def spike(project, system, questions=()):
    return run_spike(project, parse_config(params(system)), "baseline", questions)


def answers(found):
    return {each.key: each.answer for each in found.findings}


def faults(found):
    return {
        check.name
        for each in found.findings
        if each.is_a_fault
        for check in each.checks
        if check.answer == "no" and check.counts
    }


# For each fault: the findings that differ from a well-behaved system's, and the checks that say no.
FAULTS = {
    "none": ({}, set()),
    "leaks_history": ({"isolation": "no"}, {"Earlier messages stay out", "Earlier passages stay out"}),
    "ignores:topN": ({"settings": "no"}, {"retrieval.top_n"}),
    "ignores:similarityThreshold": ({"settings": "no"}, {"retrieval.similarity_threshold"}),
    "ignores:openAiPrompt": ({"settings": "no"}, {"generation.system_prompt"}),
    "hides_passages": ({"passages": "no", "settings": UNKNOWN}, {"Passages are listed"}),
    "guesses": ({"empty_retrieval": "no", "settings": UNKNOWN}, {"In query mode"}),
    "caches": ({"repeatability": UNKNOWN, "settings": UNKNOWN}, {"Repeats are answered afresh"}),
    "varies": ({"repeatability": "no", "settings": UNKNOWN}, {"Repeats give the same answer"}),
}


@pytest.mark.slow
@pytest.mark.parametrize("kind", [anythingllm, http])
@pytest.mark.parametrize("fault", FAULTS)
def test_the_spike_finds_each_fault_and_no_other(bare, server, kind, fault):
    server.faults.add(fault)
    server.latency_s = 0.4 * (fault == "caches")
    found = spike(bare, kind(server))
    changed, checks = FAULTS[fault]
    if (fault, kind) == ("leaks_history", http):
        # With no new workspace for each setting, the passages left over also end every later refusal.
        changed, checks = changed | {"empty_retrieval": "no", "settings": UNKNOWN}, checks | {"In query mode"}
    assert answers(found) == WELL_BEHAVED | changed
    assert faults(found) == checks and found.exit_status == bool(checks)
    assert list(server.workspaces) == ["app"] and len(server.uploads) == len(fiction.DOCUMENTS)
    assert not (bare.local / "answers.sqlite").exists()


@pytest.mark.slow
def test_a_cache_too_quick_to_time_is_not_taken_for_repeatability(bare, server):
    server.faults.add("caches")
    assert answers(spike(bare, http(server)))["repeatability"] == UNKNOWN


@pytest.mark.slow
def test_a_leak_shows_in_the_tokens_when_the_model_ignores_it(bare, server):
    server.faults.add("leaks_history")
    server.model = lambda *_: "Always this."
    assert "Earlier messages stay out" in faults(spike(bare, http(server)))


@pytest.mark.slow
def test_a_code_word_that_was_refused_proves_nothing(bare, server):
    server.distance = lambda question, _text: 0.1 if "Also, what is" in question else 0.9
    system = http(server)
    del system["retrieval"]["similarity_threshold"], system["request"]["similarityThreshold"]
    assert answers(spike(bare, system))["isolation"] == UNKNOWN


def test_a_setting_that_does_not_read_back(bare, server):
    server.faults.add("drops:openAiTemp")
    found = spike(bare, anythingllm(server))
    assert faults(found) == {"Reading back"} and list(server.workspaces) == ["app"]


def test_an_api_that_shows_little_gets_no_yes_for_it(bare, server):
    server.model = lambda *_: "Always this."
    system = {
        "kind": "http",
        "url": f"{server.origin}/ask",
        "version": "v1",
        "response": {"answer": "textResponse"},
    }
    system["request"] = {"message": "{{ question }}", "sessionId": "{{ session_id }}", "mode": "chat"}
    found = answers(spike(bare, system))
    assert [found[key] for key in ("settings", "passages", "isolation")] == [UNKNOWN, "no", UNKNOWN]


def test_a_system_that_fails_shows_nothing(bare, server, monkeypatch):
    monkeypatch.setenv("ANYTHINGLLM_API_KEY", "WRONG-KEY-12345")
    found = spike(bare, anythingllm(server))
    assert set(answers(found).values()) == {UNKNOWN} and found.exit_status == 2
    assert "refused the key" in found.findings[0].checks[0].seen


def test_a_python_function_that_keeps_one_history(bare):
    (bare.root / "spiked_app.py").write_text(
        "said = []\n\nasync def ask(question):\n    said.append(question)\n    return ' '.join(said)\n"
    )
    found = spike(bare, {"kind": "python", "function": "spiked_app.py:ask"})
    assert answers(found)["isolation"] == "no" and found.trials[0].exchanges[0].reply


@pytest.mark.slow
@pytest.mark.parametrize(
    ("code", "found"),
    [
        ("def ask(q, history): return str(history)", "yes"),
        ("def ask(q, history): return 'This.', [history[0]['content'][:9] if history else 'Any.']", "yes"),
        ("s = {}\ndef ask(q, session_id): return s.setdefault(session_id, q)", "yes"),
        ("def ask(q, history): return q", "no"),
        ("def ask(q, session_id): return q", "no"),
        ("def ask(q): return q", "no"),
        ("import os\ndef ask(q, history): return os.urandom(4).hex()", UNKNOWN),
    ],
)
def test_whether_a_follow_up_gets_its_earlier_turns(bare, code, found):
    follow_up = conversation("a", "Who built it?", "When?")[1].model_copy(update={"split": "dev"})
    bare.cases.write_text(json.dumps(follow_up.to_json()))
    (bare.root / "talking_app.py").write_text(code)
    result = spike(bare, {"kind": "python", "function": "talking_app.py:ask"})
    assert answers(result)["history"] == found
    assert not any(each.trace.question.startswith("When?") for each in result.trials)


@pytest.mark.slow
@pytest.mark.parametrize("kind", [anythingllm, http, lambda _: {"kind": "builtin"}])
def test_well_behaved_systems_use_the_history(bare, server, kind):
    with bare.cases.open("a") as file:
        file.write(json.dumps(conversation("a", "Who built it?", "When?")[1].to_json()))
    assert answers(spike(bare, kind(server)))["history"] == "yes"


@pytest.mark.slow
def test_the_built_in_system(bare):
    found = spike(bare, {"kind": "builtin"})
    assert answers(found) == WELL_BEHAVED | {"control": "yes"}


@pytest.mark.slow
def test_what_cannot_be_spiked_says_why(bare, server):
    with pytest.raises(RagauditError, match="recorded answers"):
        spike(bare, {"kind": "recorded", "path": "x.jsonl"})
    bare.cases.write_text("")
    with pytest.raises(RagauditError, match="--question"):
        spike(bare, http(server))
    assert answers(spike(bare, http(server), [fiction.CASES[0].question])) == WELL_BEHAVED


@pytest.mark.slow
def test_what_a_spike_asked_is_never_held_out_however_the_cases_grow(bare, server):
    def write(count):
        cases = (
            Case(id=f"c{n}", question=f"Who kept lamp {n}?", expected_answer="Ann") for n in range(count)
        )
        bare.cases.write_text("".join(json.dumps(each.to_json()) + "\n" for each in cases))

    write(12)
    trials = spike(bare, http(server)).trials
    asked = {each.trace.question.partition(" (ref")[0] for each in trials if "can answer" in each.purpose}
    for count in range(12, 60, 4):
        write(count)
        dataset = load_dataset(
            bare, Locator(project_corpus(bare)), parse_config(params(http(server))).dataset
        )
        assert dataset.cases("heldout") and len(asked & {case.question for case in dataset.cases("dev")}) == 3


def test_a_held_out_question_is_not_asked(bare, server):
    bare.cases.write_text(json.dumps(fiction.CASES[0].to_json() | {"split": "heldout"}))
    with pytest.raises(RagauditError, match="is a held-out case"):
        spike(bare, http(server), [fiction.CASES[0].question.upper()])
    assert not server.requests


@pytest.mark.slow
@pytest.mark.parametrize("kind", [anythingllm, http])
def test_a_spike_is_outdated_by_a_new_version_or_new_settings(bare, server, kind):
    system = kind(server) | {"version": {"command": "cat build.txt"}}
    (bare.root / "build.txt").write_text("1")
    found = spike(bare, system)

    def outdated(**changed):
        return why_outdated(bare, parse_config(params(system | changed)), found)

    assert outdated() is None and outdated(timeout_s=5) is None
    assert "settings have changed" in outdated(llm={"temperature": 1})
    (bare.root / "build.txt").write_text("2")
    assert "version has changed" in outdated()
    (bare.root / "build.txt").unlink()
    assert "cannot be confirmed" in outdated()


@pytest.mark.slow
@pytest.mark.parametrize("edited", ["prompt.txt", ".env"])
def test_a_spike_is_outdated_by_a_file_that_the_function_read(bare, edited):
    files = [bare.root / name for name in ("prompt.txt", ".env", "usage.txt")]
    for path in files:
        path.write_text("MODEL=small")
    (bare.root / "reading_app.py").write_text(
        f"import pathlib\ndef ask(q): return [pathlib.Path(p).read_text() for p in {list(map(str, files))}]\n"
    )
    system = {"kind": "python", "function": "reading_app.py:ask", "version": {"ignore": ["usage.txt"]}}
    found, config = spike(bare, system), parse_config(params(system))
    (bare.root / "usage.txt").write_text("More.")
    assert why_outdated(bare, config, found) is None
    (bare.root / edited).write_text("MODEL=larger")
    assert f"changed since ({edited})" in why_outdated(bare, config, found)


def test_the_page_names_a_new_version_and_hides_a_held_out_answer(bare, server, page):
    system = http(server) | {"version": {"url": f"{server.origin}/api/utils/metrics", "path": "appVersion"}}
    (bare.root / "params.yaml").write_text(json.dumps(params(system)))
    (bare.root / "dvc.yaml").touch()
    server.faults.add("hides_passages")
    ragaudit("spike", cwd=bare.root, expect=1)
    with serving_dashboard(bare.root) as dashboard:
        visit(page, f"{dashboard.url}/spike")
        assert "Quorrin" in page.inner_text("body") and "ut of date" not in page.inner_text("body")
        server.version = "1.17.0"
        save_lines(bare.root / HELDOUT, fiction.CASES[:1])  # as 0.1.0 could
        visit(page, f"{dashboard.url}/spike")
        assert "version has changed" in page.inner_text("body") and "Quorrin" not in page.content()


def test_from_the_command_to_the_page(project, server, page, monkeypatch):
    monkeypatch.setenv("ANYTHINGLLM_PASSWORD", PASSWORD)
    server.env["RequiresAuth"] = True
    server.workspaces["app"]["openAiPrompt"] = "Somebody's own prompt."
    server.model = lambda *_: f"<b>Quorrin</b> ![i](/planted.png) {KEY}"
    server.faults.add("guesses")
    (project.root / "params.yaml").write_text(json.dumps(params(server.system())))
    with serving_dashboard(project.root) as dashboard:
        visit(page, f"{dashboard.url}/spike")
        assert "No spike yet" in page.inner_text("body")
        printed = json.loads(ragaudit("spike", "--json", cwd=project.root, expect=1).stdout)
        assert printed["findings"][4]["answer"] == "no"
        kept = (project.root / "results/spike/baseline.json").read_text()
        assert "raw-text" in kept and not any(each in kept for each in (KEY, PASSWORD, TOKEN, "own prompt"))
        visit(page, f"{dashboard.url}/spike")
        assert 'it answered: "<b>Quorrin</b> ![i](/planted.png) [hidden]"' in page.inner_text("body")
        first = page.locator(".ra-card").first.inner_text()
        assert all(text in first for text in ("5. Does it refuse", "answers from memory", "What to do"))
        [trial, *_] = next(each for each in printed["findings"][4]["checks"] if each["answer"] == "no")[
            "trials"
        ]
        page.wait_for_url(f"**/spike?variant=baseline&trial={trial}")

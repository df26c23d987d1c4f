"""The manual's commands run, its settings are valid, and its links lead somewhere."""

import re
import textwrap
from importlib import import_module
from pathlib import Path

import pytest
from typer.main import get_command

from ragaudit.cli import COMMANDS
from ragaudit.config.params import parse_config
from ragaudit.config.parsing import parse_yaml, read_yaml
from ragaudit.core.files import read_jsonl
from ragaudit.experiments.pairing import find_run
from ragaudit.storage.project import DEV, Project, traces_file
from ragaudit.tables.writing import write_csv
from tests.docs.command_reference import PAGE, command_reference
from tests.support.commands import run

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
# These install, never end, or need a server or public data. Other tests and the benchmarks run them.
NOT_HERE = re.compile(r"pip install|curl|make |ragaudit (dashboard|workspaces)|benchmarks|pytest|\blive\b")
# A change for the worse, or a judge that is not validated, is a finding and no fault of the manual.
MAY_EXIT_1 = r"^(ragaudit (final judges|validate|compare|sabotage|monitor)\b.*)$"
IDENTITY = {f"GIT_{who}_{what}": "tester" for who in ("AUTHOR", "COMMITTER") for what in ("NAME", "EMAIL")}


def blocks(page, language):
    found = re.findall(rf"^ *```{language}\n(.*?)^ *```", page.read_text(), re.MULTILINE | re.DOTALL)
    return [textwrap.dedent(block) for block in found]


def commands(page):
    return [line for block in blocks(page, "sh") for line in block.splitlines() if not NOT_HERE.search(line)]


def name(page):
    return page.relative_to(ROOT).as_posix()


def add_the_readers_files(root):
    """Those that the manual supposes a reader to have."""
    traces = list(read_jsonl(root / traces_file("baseline")))[:30]
    rows = [{key: trace[key] for key in ("question", "answer", "retrieved")} for trace in traces]
    labelled = [row | {"label": "pass" if number % 2 else "fail"} for number, row in enumerate(rows)]
    cases = [{key: case[key] for key in ("question", "expected_answer")} for case in read_jsonl(root / DEV)]
    for file, content in {
        "traces": rows,
        "results": rows,
        "labelled": labelled,
        "cases": cases,
        "questions": cases[:5],
    }.items():
        write_csv(root / f"{file}.csv", content)
    (root / "run.trec").write_text("q1 Q0 d2 1 0.9 run\nq1 Q0 d1 2 0.8 run\n")
    (root / "qrels.txt").write_text("q1 0 d1 1\n")


@pytest.mark.parametrize("page", [page for page in PAGES if commands(page)], ids=name)
def test_the_commands_run(page, example):
    add_the_readers_files(example.root)
    script = re.sub(MAY_EXIT_1, r"\1 || [ $? = 1 ]", "\n".join(commands(page)), flags=re.MULTILINE)
    # With no model, the gate cannot decide on harmless changes to the example's undecided answers.
    script = re.sub(r"(?m)^(ragaudit sabotage) \|\| .*", r"\1 || [ $? -le 2 ]", script)
    script = script.replace("cd my-evaluation", f"cd my-evaluation; cp -r {example.root}/{{corpus,*.csv}} .")
    starts_afresh = script.startswith("ragaudit init")
    done = run(
        "bash", "-exc", script, cwd=example.root.parent if starts_afresh else example.root, env=IDENTITY
    )
    assert done.stdout
    if page.name == "walkthrough.md":
        demo = Project.at(example.root.parent / "demo")
        before, after = (find_run(demo, each).metrics["correctness"] for each in ("HEAD~", "HEAD"))
        assert after.k >= 2 * before.k > 0


@pytest.mark.parametrize("page", PAGES, ids=name)
def test_the_settings_are_valid(page):
    defaults = read_yaml(ROOT / "template/params.yaml") | {"dataset": {}, "validation": {}}
    for block in blocks(page, "yaml"):
        settings = parse_yaml(block, page)
        if settings.keys() <= defaults.keys() and ("system" in settings or "variants" not in settings):
            assert parse_config(defaults | settings).variants


def command_named(words):
    """The command that `words` start with, and the words that are left."""
    module = import_module(f"ragaudit.cli.{words[0].replace('import', 'import_')}")
    command, words = get_command(module.app), words[1:]
    while words and words[0] in getattr(command, "commands", ()):
        command, words = command.commands[words[0]], words[1:]
    return command, words


@pytest.mark.parametrize("page", [page for page in PAGES if page != PAGE], ids=name)
def test_the_commands_in_the_text_have_the_options_that_they_need_and_no_others(page):
    in_blocks = (line for block in blocks(page, r"\w*") for line in block.splitlines())
    lines = [*in_blocks, *re.findall(r"`(ragaudit [^`]+)`", page.read_text())]
    for found in filter(None, (re.match(r"ragaudit ([a-z][^|#]*)", line) for line in lines)):
        words = found[1].split()
        assert words[0] in COMMANDS, words
        if words[0] == "stage":
            continue
        command, rest = command_named(words)
        given = {word.partition("=")[0] for word in rest if word.startswith("--")}
        assert given <= {"--help", *(name for each in command.params for name in each.opts)}, words
        if rest and not rest[0].startswith("-"):
            needed = [each.opts for each in command.params if each.required and each.opts[0].startswith("-")]
            assert all(set(names) & set(rest) for names in needed), words


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=name)
def test_the_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / file if file else page
        assert target.exists(), file
        assert not anchor or anchor in anchors(target), f"{file}#{anchor}"


@pytest.mark.slow
def test_the_command_reference_is_current():
    assert PAGE.read_text() == command_reference(), "run: python -m tests.docs.command_reference"

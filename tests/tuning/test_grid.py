import pytest

from ragaudit.config.params import load_config
from ragaudit.core.errors import RagauditError
from ragaudit.storage.project import Project
from ragaudit.tuning.grid import read_grid
from ragaudit.tuning.sweep_result import short_keys

PARAMS = """
system: {kind: builtin, retrieval: {top_n: 4}}
variants:
  baseline:
  narrow: {retrieval: {top_n: 1}}
  app: {kind: http, url: "http://127.0.0.1:1/ask", request: {q: "{{ question }}"}, version: v1}
"""


@pytest.fixture
def grid(tmp_path):
    (tmp_path / "params.yaml").write_text(PARAMS)
    project = Project.at(tmp_path)
    yield lambda *given, variant=None: read_grid(project, load_config(project), given, variant)
    assert (tmp_path / "params.yaml").read_text() == PARAMS


@pytest.mark.parametrize(
    "given",
    [
        "system.retrieval.top_n=2,4,6",
        "system.retrieval.top_n=2, 4, 6, 4",
        "params.yaml:system.retrieval.top_n=range(2,7,2)",
        "++system.retrieval.top_n=choice(2,4,6)",
        "+variants.baseline.retrieval.top_n=2,4,6",
        "system.retrieval={top_n:2},{top_n:4},{top_n:6}",
    ],
)
def test_the_syntax_is_dvcs(grid, given):
    variant, settings = grid(given)
    assert [each.config.system(variant).retrieval.top_n for each in settings] == [2, 4, 6]


def test_text_stays_text_and_a_default_needs_no_plus(grid):
    key = "system.generation.refusal_response"
    _, settings = grid(f"{key}='No, sorry: $5','Weiß nicht','1.10',no", "system.retrieval.search=keyword")
    texts = ["No, sorry: $5", "Weiß nicht", "1.10", "no"]
    assert [each.values for each in settings] == [
        {key: t, "system.retrieval.search": "keyword"} for t in texts
    ]
    assert [each.config.system("baseline").generation.refusal_response for each in settings] == texts


def test_a_key_names_its_variant(grid):
    assert grid("variants.narrow.retrieval.top_n=1,2")[0] == "narrow"


def test_values_that_do_not_go_together_leave_the_others(grid):
    _, settings = grid("system.chunking.size=100,500", "system.chunking.overlap=0,200")
    assert [each.problem is None for each in settings] == [True, False, True, True]


@pytest.mark.parametrize(
    ("given", "variant", "message"),
    [
        (["system.retrieval.top_n=4"], None, "at least two"),
        (["system.retrieval.top_n"], None, "cannot be read"),
        (["system.retrieval.top_n=[1,"], None, "cannot be read"),
        (["system.retrieval.top_n=interval(1,2)"], None, "cannot be read"),
        (["system.retrieval.top_n=glob(*)"], None, "cannot be read"),
        (["system.retrieval.top_n=range(1,1000000000)"], None, "more than 256"),
        (["system.retrieval.top_n=2,five"], None, "cannot be 'five'"),
        (["system.retrieval.topn=2,4"], None, "Did you mean 'top_n'"),
        (["retrieval.top_n=2,4"], None, "Did you mean 'system.retrieval.top_n'"),
        (["judge.model=a,b"], None, "under system or variants"),
        (["other.yaml:a=1,2"], None, "only params.yaml"),
        (["system.retrieval.top_n=1,2"] * 2, None, "given twice"),
        (["system.retrieval.top_n=2,4"], "narrow", "variants.narrow.retrieval.top_n"),
        (["system.retrieval.top_n=2,4"], "narow", "Did you mean 'narrow'"),
        (["variants.narrow.retrieval.top_n=2,4"], "baseline", "one variant"),
        (["system.limit=20,40"], None, "changes no answer"),
        (["variants.app.retrieval.top_n=2,4"], None, "never sent"),
        (["variants.app.chunking.size=200,400"], None, "never sent"),
    ],
)
def test_a_mistake_is_refused_before_anything_is_asked(grid, given, variant, message):
    with pytest.raises(RagauditError, match=message):
        grid(*given, variant=variant)


def test_keys_are_as_short_as_tells_them_apart():
    grid = [{"system.llm.model": n, "system.embedder.model": n, "system.repeats": 2} for n in "ab"]
    assert list(short_keys(grid).values()) == ["llm.model", "embedder.model"]

import pytest

from ragaudit.config.params import load_config
from ragaudit.config.parsing import parse_yaml
from ragaudit.core.errors import RagauditError
from ragaudit.evaluators.judges import judges_folder, load_judges, parse_judge
from ragaudit.labels.taxonomy import TaxonomyFile

PARAMS = """\
system:
  kind: builtin
  retrieval: {top_n: 4, similarity_threshold: 0.25}
  generation: {refusal_response: Désolé}
variants:
  baseline:
  one: {retrieval: {top_n: 1}}
judge:
"""


def configured(project, text, encoding="utf-8"):
    (project.root / "params.yaml").write_bytes(text.encode(encoding))
    return load_config(project)


def test_a_variant_overrides_only_what_it_names(project):
    config = configured(project, PARAMS.replace("0.25", "3e-1"))
    assert config.system("baseline").retrieval.top_n == 4
    assert config.system("one").retrieval.model_dump() == {"top_n": 1, "similarity_threshold": 0.3}


def test_a_header_name_that_http_forbids_is_refused(project):
    system = "{kind: http, url: 'http://127.0.0.1/', version: v1, headers: {Clé: x}}"
    with pytest.raises(RagauditError, match="'Clé' is no header name"):
        configured(project, f"system: {system}\nvariants: {{baseline: {{}}}}")


def test_no_is_text_as_it_is_for_dvc(project):
    assert (
        configured(project, PARAMS.replace("Désolé", "no")).system("one").generation.refusal_response == "no"
    )


def test_an_emoji_escaped_as_in_json_is_one_character(project):
    config = configured(project, PARAMS.replace("Désolé", '"No \\ud83d\\ude00"'))
    assert config.system("one").generation.refusal_response == "No 😀"


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_saved_on_windows_reads_the_same(project, encoding):
    assert configured(project, PARAMS.replace("\n", "\r\n"), encoding) == configured(project, PARAMS)


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("top_n: 4", "topn: 4", "system.retrieval.topn is not a setting. Did you mean 'top_n'?"),
        ("top_n: 1", "Top_N: 1", "variants.one.retrieval.Top_N is not a setting. Did you mean 'top_n'?"),
        ("top_n: 4", "top_n: five", "system.retrieval.top_n cannot be 'five'"),
        ("top_n: 4", "top_n: 0", "system.retrieval.top_n cannot be 0"),
        ("refusal_response: Désolé", "mode: qeury", "Did you mean 'query'?"),
        ("kind: builtin", "kind: bultin", "Did you mean 'builtin'?"),
        ("judge:", "judges: {}", "Did you mean 'judge'?"),
        ("  one:", "  ../one:", "keep it to letters"),
        ("  one:", "  baseline:", "line 7: not valid YAML"),
        ("  one:", "  baseline:", "Keep one of the two"),
        ("  one:", "  2031:", "the name 2031 does not read as text"),
        ("kind: builtin", "kind:\xa0builtin", "Line 2 has a no-break space"),
        ("Désolé", "2031-31-12", "looks like a date"),
        ("  kind", "\tkind", "line 2: not valid YAML"),
        ("  baseline:\n", "  baseline: &a {}\n  copy: *a\n", "line 7: YAML aliases"),
        ("judge:", "judge: " + "[" * 5000, "nested more than"),
        ("judge:", "#" * 1_000_001, "over the limit"),
    ],
    ids=lambda value: value[:20],
)
def test_a_mistake_is_refused_with_its_place(project, old, new, expected):
    with pytest.raises(RagauditError) as refused:
        configured(project, PARAMS.replace(old, new))
    assert expected in str(refused.value)
    assert "params.yaml" in str(refused.value)


JUDGE = """\
question: Is the café named?
pass: It is.
fail: It isn’t.
rule:
dimensions: {release: [1.10, 007]}
examples:
  - {question: 2031-04-02, answer: 1.50, reason: TRUE, result: Pass}
"""


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_judges_file_is_read_as_typed(project, encoding):
    folder = judges_folder(project)
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "café.YML").write_bytes(JUDGE.replace("\n", "\r\n").encode(encoding))
    judge = load_judges(project)["café"]
    [example] = judge.examples
    assert (judge.fail_when, judge.rule) == ("It isn’t.", None)
    assert judge.dimensions == {"release": ["1.10", "007"]}
    assert (example.question, example.answer, example.reason) == ("2031-04-02", "1.50", "TRUE")
    assert parse_judge(judge.to_yaml(), "café", project) == judge
    assert parse_yaml("a: 1.10", "params.yaml") == {"a": 1.1}


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_taxonomy_saved_on_windows_reads_the_same(project, encoding):
    file = TaxonomyFile(project)
    file.path.write_bytes("modes:\r\n  - name: The café’s menu\r\n".encode(encoding))
    assert list(file.load().modes) == ["The café’s menu"]


def test_a_taxonomy_past_the_limit_is_refused(project):
    file = TaxonomyFile(project)
    file.path.write_text("#" * 5_000_001)
    with pytest.raises(RagauditError, match=r"taxonomy\.yaml is over the limit"):
        file.load()

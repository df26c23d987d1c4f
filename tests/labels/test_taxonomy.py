import pytest
from hypothesis import given
from hypothesis import strategies as st

from ragaudit.core.errors import RagauditError
from ragaudit.evaluators.judges import load_judges, parse_judge
from ragaudit.labels import modes
from ragaudit.labels.notes import read_notes
from ragaudit.labels.taxonomy import Taxonomy, TaxonomyFile
from tests.support.commands import commit_all, dvc, git
from tests.support.labelling import MODEL, ONE, add_traces, group, reading_of, write_notes


@pytest.fixture
def notes(project):
    add_traces(project, 30)
    return write_notes(project, ["wrong depth", "no: # passage", "wrong depth again", None])


names = st.sampled_from(["a", "b", "c", None])


@given(st.lists(st.tuples(st.sets(st.sampled_from("uvwxyz")), names, names, names), max_size=8))
def test_any_grouping_is_rebuilt_from_its_changes_and_can_be_undone(steps):
    taxonomy = Taxonomy()
    for moved, target, merged, into in steps:
        new = taxonomy.copy()
        new.move(moved, target)
        if merged in new.modes:
            new.merge(merged, into)
        assert set(new.placed.values()) <= new.modes.keys()
        assert taxonomy.changed(new.changes_from(taxonomy)) == new
        assert new.changed(taxonomy.changes_from(new)) == taxonomy
        taxonomy = new


def test_looking_at_no_taxonomy_writes_nothing(project):
    assert TaxonomyFile(project).load() == Taxonomy()
    assert git("status", "--porcelain", cwd=project.root).stdout == ""


@pytest.mark.slow
@pytest.mark.parametrize("name", ["no", "404", "a: b # c", "日本語", "- [x]", "1.10"])
def test_any_name_survives_the_file(project, notes, name):
    saved = group(project, {name: notes[:2]})
    before = TaxonomyFile(project).path.read_bytes()
    assert TaxonomyFile(project).load() == saved
    assert TaxonomyFile(project).path.read_bytes() == before


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_the_file_is_read_as_typed_and_as_windows_saves_it(project, encoding):
    text = "modes:\r\n- name: 1.10\r\n  definition: Die Antwort nennt eine falsche Größe für die Fähre.\r\n"
    TaxonomyFile(project).path.write_bytes(text.encode(encoding))
    assert TaxonomyFile(project).load().modes["1.10"].definition.endswith("Größe für die Fähre.")


def test_an_edit_by_hand_is_taken_in_and_a_rollback_is_not(project, notes):
    file = TaxonomyFile(project)
    group(project, {"Misread": notes[:1]})
    old = file.path.read_text()
    group(project, {"Missed": notes[1:2]})
    file.path.write_text(file.path.read_text().replace("Missed", "Not retrieved"))
    edited = file.load()
    assert edited.placed == {notes[0].id: "Misread", notes[1].id: "Not retrieved"}

    file.path.write_text(old)
    assert file.load() == edited
    assert "Not retrieved" in file.path.read_text()
    file.path.unlink()
    assert file.load() == edited

    # An editor that still held the old version saves an edit over the new one.
    file.path.write_text(old.replace("definition: ''", "definition: The passage says otherwise."))
    assert file.load().placed == edited.placed
    assert file.load().modes["Misread"].definition == "The passage says otherwise."


@pytest.mark.parametrize(("applies", "committed"), [(1, False), (3, False), (1, True)])
def test_an_edit_by_hand_outlives_an_immediate_dvc_exp_apply(project, notes, applies, committed):
    group(project, {"Before": notes[:1]})
    commit_all(project.root)
    git("tag", "earlier", cwd=project.root)
    file = TaxonomyFile(project)
    file.path.write_text(file.path.read_text("utf-8").replace("name: Before", "name: By hand"), "utf-8")
    if committed:
        commit_all(project.root)
    for _ in range(applies):
        # It ends in an error only because this project has no outputs to check out.
        dvc("exp", "apply", "earlier", cwd=project.root, expect=None)
    assert "By hand" not in file.path.read_text("utf-8")
    assert file.load().placed == {notes[0].id: "By hand"}
    assert "By hand" in file.path.read_text("utf-8")

    group(project, {"Later": notes[:1]})
    assert file.load().placed == {notes[0].id: "Later"}


def test_two_branches_groupings_are_both_kept(project, notes, tmp_path):
    group(project, {"Misread": notes[:1]})
    commit_all(project.root)
    git("clone", "-q", project.root, tmp_path / "clone")
    clone = type(project).at(tmp_path / "clone")
    group(clone, {"Missed": notes[1:2]})
    commit_all(clone.root)
    group(project, {"Misread": notes[2:3]})
    commit_all(project.root)
    git("pull", "-q", "--no-rebase", clone.root, cwd=project.root, expect=1)
    with pytest.raises(RagauditError, match="keep either side"):
        TaxonomyFile(project).load()
    git("checkout", "--theirs", "data/taxonomy.yaml", cwd=project.root)
    assert sorted(TaxonomyFile(project).load().placed.values()) == ["Misread", "Misread", "Missed"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("modes: [{name: a}, {name: a}]", "two modes are named 'a'"),
        ("modes: [{name: a, notes: {n1: x}}, {name: b, notes: {n1: x}}]", "under both 'a' and 'b'"),
        ("modes: [{name: a, defnition: x}]", "Did you mean 'definition'"),
        ("modes: [{name: a, notes: {n1: x}}]", "no note n1"),
    ],
)
def test_a_mistake_in_the_file_is_named_and_the_file_is_left_alone(project, text, message):
    file = TaxonomyFile(project)
    file.path.write_text(text)
    with pytest.raises(RagauditError, match=message):
        file.load()
    assert file.path.read_text() == text


def test_a_models_notes_leave_a_persons_pile_whole_and_yield_to_theirs(project):
    add_traces(project, 3)
    write_notes(project, ["by a model"] * 3, MODEL)
    [mine] = write_notes(project, [None])
    counted = modes.one_per_trace(read_notes(project))
    assert [note.text for note in counted] == ["by a model", "by a model", None]
    reading = reading_of(project, ONE)
    assert [event.id for event in reading.history().done] == [mine.event]
    reading.log.undo(mine.event, ONE)
    assert (reading.history().done, reading.next(reading.notes()).content) == ([], mine.content)


def test_traces_added_later_are_mixed_in_with_the_rest(project):
    add_traces(project, 60)
    write_notes(project, [None] * 30)
    add_traces(project, 90, name="later")
    sources = [note.sources for note in write_notes(project, [None] * 14)]
    assert 3 <= sources.count(["later (imported)"]) <= 11


def test_counts_saturation_and_coverage(project, notes):
    taxonomy = group(project, {"Misread": notes[:1], "Missed": notes[1:2]})
    [(source, counts)] = modes.count_modes(notes, taxonomy).items()
    assert (source, counts.read, counts.fine, counts.ungrouped) == ("production (imported)", 4, 1, 1)
    assert modes.saturation(notes, taxonomy).startswith("Notes not grouped yet: 1.")
    taxonomy.move([notes[2].id], "Misread")
    assert "still turning up: the latest came with trace 2 of 4" in modes.saturation(notes, taxonomy)
    assert "No new mode in the last 20" in modes.saturation(
        notes + write_notes(project, [None] * 18), taxonomy
    )

    taxonomy.define("Missed", evaluator="Retrieval.")
    judges = load_judges(project)
    assert modes.evaluators_of(taxonomy, judges) == {"Misread": ["correctness"], "Missed": ["retrieval"]}
    assert modes.idle_evaluators(notes, taxonomy, judges) == [n for n in judges if n != "correctness"]


def test_a_judge_started_from_a_mode_has_its_examples_and_covers_it(project, notes):
    taxonomy = group(project, {"Wrong depth": [notes[0], notes[2]]})
    drafted = modes.draft_judge("depth", "Wrong depth", ["passages", "answer"], notes, taxonomy)
    judge = parse_judge(drafted.to_yaml(), "depth")
    assert sorted((each.result, each.question) for each in judge.examples) == sorted(
        ("fail" if note.text else "pass", note.trace.question) for note in (notes[0], *notes[2:])
    )
    assert modes.evaluators_of(taxonomy, {"depth": judge}) == {"Wrong depth": ["depth"]}


def test_notes_in_like_words_stand_together(project, notes):
    assert modes.similar_together(notes[:3])[1].text.startswith("wrong depth")


def test_starting_a_judge_twice_writes_one_and_replaces_no_other(project, notes):
    taxonomy = group(project, {"Wrong depth": notes[:1], "Missed": notes[1:2]})
    before = set(load_judges(project))
    for _ in range(2):
        modes.start_judge(project, "depth", "Wrong depth", ["answer"], taxonomy)
    with pytest.raises(RagauditError, match="There is a judge 'Depth' already"):
        modes.start_judge(project, "Depth", "Missed", ["answer"], taxonomy)
    judges = load_judges(project)
    assert (judges.keys() - before, judges["depth"].failure_mode) == ({"depth"}, "Wrong depth")


def test_a_mode_keeps_its_judges_when_it_is_renamed_or_merged_here_or_by_hand(project, notes):
    file = TaxonomyFile(project)
    taxonomy = group(project, {"Wrong depth": notes[:1], "Missed": notes[1:2], "Misread": []})
    modes.start_judge(project, "depth", "Wrong depth", ["answer"], taxonomy)

    def checks():
        return modes.evaluators_of(TaxonomyFile(project).load(), load_judges(project))

    def merge(name, into):
        new = (old := file.load()).copy()
        new.merge(name, into)
        file.save(old, new, ONE)
        return new, old

    merge("Wrong depth", "Slip")
    merge("Misread", "Misunderstood")
    file.path.write_text(file.path.read_text().replace("Slip", "Wrong figure"))
    apart = {"Wrong figure": ["depth"], "Missed": [], "Misunderstood": ["correctness"]}
    assert checks() == apart
    undo = merge("Wrong figure", "Missed")
    assert checks() == {"Missed": ["depth"], "Misunderstood": ["correctness"]}
    file.save(*undo, ONE)
    assert checks() == apart
    assert not any("became" in path.read_text() for path in (project.data / "groupings").rglob("*.json"))

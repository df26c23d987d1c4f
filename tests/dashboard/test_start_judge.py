from ragaudit.evaluators.judges import load_judges
from tests.support.browser import serving_dashboard, settle, visit
from tests.support.labelling import group, write_notes


def test_a_second_click_writes_no_judge_for_another_mode(example, page):
    first, second = write_notes(example, ["too curt", "too vague"])
    group(example, {"Curt": [first], "Vague": [second]})
    before = set(load_judges(example))
    with serving_dashboard(example.root) as server:
        visit(page, f"{server.url}/failures")
        page.get_by_text("Start a judge from a mode").click()
        for _ in range(3):
            page.get_by_role("button", name="Write the judge file").click()
            page.get_by_text("data/judges/curt.yaml").wait_for()
            settle(page)
    assert load_judges(example).keys() - before == {"curt"}

import lxml.html

from ragaudit.experiments.results import workspace
from tests.support.commands import ragaudit


def test_the_report_leads_with_findings_and_links_each_run_to_its_manifest(shared_example, tmp_path):
    ragaudit("report", "--out", tmp_path / "report.html", "--against", "HEAD", cwd=shared_example.root)
    page = lxml.html.parse(tmp_path / "report.html").getroot()
    headings = page.xpath("//h2/text()")
    assert headings[0] == "Findings" and {"Where it fails", "Limits", "What ran"} <= set(headings)

    text = page.text_content()
    for run in workspace(shared_example).runs.values():
        assert run.metrics["hit_rate"].rate.counts in text
        assert run.manifest.config_hash in text
    assert "not validated, so their rates are opinions" in text
    assert page.xpath("//mark")
    assert not page.xpath("//td[text()='just now' or contains(text(), ' ago')]")

    targets = {f"#{name}" for name in page.xpath("//@id")}
    assert set(page.xpath("//@href | //@src")) == targets


def test_a_report_on_old_results_says_so(example):
    (example.corpus / "new.md").write_text("One more report.")
    ragaudit("report", cwd=example.root, expect=2)
    assert "out of date" in (example.root / "report.html").read_text()


def test_a_measurement_of_the_judges_puts_the_results_out_of_date(example):
    ragaudit("final", "judges", "--judge", "correctness", cwd=example.root, expect=1)
    ragaudit("report", cwd=example.root, expect=2)
    assert "data/judge_tests" in (example.root / "report.html").read_text()

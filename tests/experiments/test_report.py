import re

import lxml.html
import pypdfium2

from ragaudit.evaluators.metrics import title
from ragaudit.experiments.results import workspace
from ragaudit.views.explanations import explain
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


def squeezed(text):
    return "".join(text.split())


def test_the_report_prints_whole_on_a4_and_explains_each_metric(shared_example, tmp_path, page):
    ragaudit("report", "--out", tmp_path / "report.html", "--against", "HEAD", cwd=shared_example.root)
    page.goto((tmp_path / "report.html").as_uri())
    page.get_by_text("Case by case").first.click()  # what a reader has folded is printed too
    pdf = pypdfium2.PdfDocument(page.pdf(prefer_css_page_size=True))
    assert [round(side * 25.4 / 72) for side in pdf[0].get_size()] == [210, 297]
    sheets = [squeezed(sheet.get_textpage().get_text_bounded()) for sheet in pdf]
    printed = "".join(sheets)

    run = workspace(shared_example).run("baseline")
    for name, metric in run.metrics.items():
        assert squeezed(title(name) + explain(name)) in printed
        assert not metric.n or squeezed(metric.counts) in printed
    assert "Casebycase:baselineagainstHEAD" in printed and run.manifest.config_hash in printed
    assert printed.count("Morecasestodetect") > len(workspace(shared_example).runs)
    for mode in run.scoring.failures:
        example = run.trace(next(each for each in run.scores if each.failure == mode).id)
        assert squeezed(example.question) in printed
        assert squeezed(example.retrieved[-1].text)[-20:] in printed
    # The main table runs on to the next sheet, and its header goes with it.
    assert any(re.match(r"\d+of\d+MetricRunFrom0to1", sheet) for sheet in sheets)

    page.emulate_media(media="print")
    page.set_viewport_size({"width": round((210 - 2 * 14) / 25.4 * 96), "height": 1000})
    cut = """[...document.querySelectorAll('html, div, pre')].filter(each => !each.matches('.ra-track')
        && (each.scrollWidth > each.clientWidth + 1
            || getComputedStyle(each).overflowY != 'visible')).map(each => each.outerHTML.slice(0, 200))"""
    assert page.evaluate(cut) == []


def test_a_report_on_old_results_says_so(example):
    (example.corpus / "new.md").write_text("One more report.")
    ragaudit("report", cwd=example.root, expect=2)
    assert "out of date" in (example.root / "report.html").read_text()


def test_a_measurement_of_the_judges_puts_the_results_out_of_date(example):
    ragaudit("final", "judges", "--judge", "correctness", cwd=example.root, expect=1)
    ragaudit("report", cwd=example.root, expect=2)
    assert "data/judge_tests" in (example.root / "report.html").read_text()

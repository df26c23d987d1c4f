"""The gate's decision for a terminal, a pull request and a CI server."""

import re
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from ragaudit.core.errors import counted, some_of
from ragaudit.core.terminal import plain, table_text
from ragaudit.evaluators.metrics import title
from ragaudit.evaluators.totals import Findings
from ragaudit.gate.check import Check
from ragaudit.gate.decision import Decision
from ragaudit.views import markdown
from ragaudit.views.findings import left_out_in_words

_WORDS = {"pass": "Pass", "fail": "Fail", "undecided": "Cannot decide"}
_HEADER = ("Metric", "Result", "Reference", "Now", "Change (interval)", "Cases", "")


def _name(check: Check) -> str:
    return check.name if check.kind == "run" else title(check.name) + ", floor" * (check.kind == "floor")


def _headline(decision: Decision) -> str:
    headline = f"{_WORDS[decision.status]}: {decision.candidate} against {decision.reference}"
    if decision.status == "pass" and decision.too_few_cases:
        return f"{headline}. Too few cases ever to fail: {', '.join(map(title, decision.too_few_cases))}."
    return headline


def _rows(decision: Decision) -> list[list[str]]:
    """Metrics with the same figures share a row."""
    names: dict[tuple[str, ...], list[str]] = {}
    for check in decision.checks:
        if check.kind != "run":
            rates = (rate.figure if rate else "" for rate in (check.before, check.after))
            cases = f"{check.after.n:,}" if check.after else ""
            cells = (_WORDS[check.status], *rates, str(check.difference or ""), cases, check.sentence)
            names.setdefault(cells, []).append(_name(check))
    return [[";\n".join(each), *cells] for cells, each in names.items()]


def _to_label(decision: Decision) -> list[str]:
    groups: dict[str, dict[str, None]] = {}
    for answer in decision.to_label:
        run = decision.reference if answer.run == "reference" else decision.candidate
        groups.setdefault(f"for {answer.judge} in {run}", {})[answer.case_id] = None
    which = "; ".join(f"{where}, {some_of(cases)}" for where, cases in groups.items())
    count = counted(len(decision.to_label), "undecided answer")
    return [f"To decide, name a model as the judge, or label {count}: {which}."] if groups else []


def _remarks(decision: Decision) -> list[str]:
    remarks = [
        check.sentence if check.status == "pass" else f"{_WORDS[check.status]}: {check.sentence}"
        for check in sorted(decision.checks, key=lambda check: check.status == "pass")
        if check.kind == "run"
    ]
    for standing in dict.fromkeys(decision.unvalidated.values()):
        judges = ", ".join(name for name, each in decision.unvalidated.items() if each == standing)
        remarks.append(f"Unvalidated judges: {judges} ({standing}).")
    remarks += left_out_in_words(Findings(traces=0, failures={}, left_out=decision.left_out))
    return [*remarks, *_to_label(decision), *decision.notes]


def decision_text(decision: Decision) -> str:
    table = [table_text(_HEADER, rows), ""] if (rows := _rows(decision)) else []
    return "\n".join([*table, *map(plain, (*_remarks(decision), "", _headline(decision)))])


def as_markdown(decision: Decision) -> str:
    lines = [f"## ragaudit gate. {markdown.literal(_headline(decision))}", ""]
    if rows := _rows(decision):
        lines += [*markdown.table(_HEADER, rows), ""]
    return "\n".join([*lines, *(f"- {markdown.literal(remark)}" for remark in _remarks(decision)), ""])


def _xml_text(text: str) -> str:
    return re.sub("[\ufffe\uffff]", " ", plain(text))


def as_junit(decision: Decision) -> bytes:
    """A failed check is a failure. One that cannot be decided is an error, so that it never looks green."""
    statuses = [check.status for check in decision.checks]
    counts = {
        "tests": len(statuses),
        "failures": statuses.count("fail"),
        "errors": statuses.count("undecided"),
    }
    root = Element("testsuites")
    suite = SubElement(root, "testsuite", {key: str(n) for key, n in counts.items()}, name="ragaudit gate")
    for check in decision.checks:
        case = SubElement(suite, "testcase", classname=f"ragaudit.{check.kind}", name=_xml_text(_name(check)))
        said = _xml_text(f"{check.difference}. {check.sentence}" if check.difference else check.sentence)
        if check.status == "pass":
            SubElement(case, "system-out").text = said
        else:
            SubElement(case, "failure" if check.status == "fail" else "error", message=said).text = said
    SubElement(suite, "system-out").text = _xml_text("\n".join([_headline(decision), *_remarks(decision)]))
    indent(root)
    return bytes(tostring(root, encoding="utf-8", xml_declaration=True))

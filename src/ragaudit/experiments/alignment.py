"""Taking out of two runs' scores the differences that are not the system's."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace
from itertools import chain

from ragaudit.core.records import Retrieval, Score, Trace, Verdict
from ragaudit.evaluators.failures import first_failure
from ragaudit.evaluators.judges import BUILT_IN
from ragaudit.experiments.pairing import Pairing

_RETRIEVAL = "(retrieval)"
_IGNORED = Verdict(result="pass", reason="Not part of this comparison.", by="exact")


def by_case(scores: Iterable[Score]) -> dict[str, list[Score]]:
    cases: dict[str, list[Score]] = {}
    for score in scores:
        cases.setdefault(score.case_id, []).append(score)
    return cases


def _with(score: Score, verdicts: Mapping[str, Verdict], retrieval: Retrieval | None) -> Score:
    if not verdicts and retrieval is score.retrieval:
        return score
    merged = {**score.verdicts, **verdicts}
    asked = Trace(question=score.question, answerable=score.answerable, answer="", error=score.error)
    failure = first_failure(asked, retrieval, merged, score.refused)
    return score.model_copy(update={"verdicts": merged, "retrieval": retrieval, "failure": failure})


def _as_in(score: Score, others: Iterable[Score], judges: Collection[str], unless: Collection[str]) -> Score:
    """With the verdicts of `others` on the same content, except for its own results in `unless`."""
    for other in others:
        taken = {
            judge: verdict
            for judge, content in score.contents.items()
            if other.contents.get(judge) == content
            and (verdict := other.verdicts[judge]).result != (own := score.verdicts[judge].result)
            and judge in judges
            and own not in unless
            and (verdict.result in ("pass", "fail") or own == "error")
        }
        score = _with(score, taken, score.retrieval)
    return score


def _declining_as_in(score: Score, others: Iterable[Score]) -> Score:
    for other in others:
        if other.declined != score.declined and any(
            other.contents.get(judge, "") == score.contents.get(judge) for judge in BUILT_IN
        ):
            return score.model_copy(update={"declined": other.declined})
    return score


def same_answer_same_verdict(cases: Pairing, judges: Collection[str]) -> Pairing:
    """An answer that did not change is no difference, even if a judge or a rule wavered on it."""
    if not all(any(score.contents for score in side) for side in (cases.before, cases.after)):
        return cases
    # Only where a verdict or a refusal differs is there anything to do.
    seen: dict[str, set[tuple[object, ...]]] = defaultdict(set)
    for score in chain(cases.before, cases.after):
        seen[score.case_id].add((score.declined, *[verdict.result for verdict in score.verdicts.values()]))
    new = by_case(score for score in cases.after if len(seen[score.case_id]) > 1)
    before = [
        _declining_as_in(_as_in(score, others, judges, ()), others)
        if (others := new.get(score.case_id))
        else score
        for score in cases.before
    ]
    old = by_case(score for score in before if score.case_id in new)
    after = [_as_in(score, old.get(score.case_id, ()), judges, ("pass", "fail")) for score in cases.after]
    return replace(cases, before=before, after=after)


def on_common_checks(cases: Pairing, judges: Collection[str]) -> Pairing:
    """For counting failures: a case is held only to those of `judges`, and to the retrieval, that both ran.

    Otherwise a run would seem to fail less for being checked less.
    """
    # What was run on each case's traces. Nearly always that is the same for all of them.
    checks: dict[str, set[tuple[str, ...]]] = defaultdict(set)
    for score in chain(cases.before, cases.after, cases.gone):
        if not score.error:
            ran = [judge for judge, verdict in score.verdicts.items() if verdict.result != "skip"]
            checks[score.case_id].add((*ran, _RETRIEVAL) if score.retrieval else tuple(ran))
    allowed = {*judges, _RETRIEVAL}

    def held(score: Score) -> Score:
        kinds = checks[score.case_id]
        if score.error or (len(kinds) == 1 and allowed.issuperset(*kinds)):
            return score
        common = allowed.intersection(*kinds)
        ignored = {
            judge: _IGNORED
            for judge, verdict in score.verdicts.items()
            if judge not in common and verdict.result not in ("pass", "skip")
        }
        return _with(score, ignored, score.retrieval if _RETRIEVAL in common else None)

    before, after, gone = (list(map(held, side)) for side in (cases.before, cases.after, cases.gone))
    return replace(cases, before=before, after=after, gone=gone)

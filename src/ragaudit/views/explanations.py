"""What each metric means, in a sentence."""

from collections.abc import Iterable

from markupsafe import Markup

from ragaudit.evaluators.metrics import title
from ragaudit.views.markup import table

_METRICS = {
    "no_failure": "The share of cases in which no judge or check found a failure.",
    "hit_rate": "The share of cases for which some of the evidence was retrieved.",
    "recall": "How much of a case's evidence was retrieved, on average.",
    "mrr": "How early the first evidence comes: 1 at the top, 0.5 in second place, 0 if it is missing.",
    "precision": "The share of the retrieved passages that hold evidence.",
    "ndcg": "How near the top all the evidence stands, from 0 to 1.",
    "document_hit_rate": "The share of cases for which a document with the evidence was retrieved.",
    "document_recall": "How many of the documents with a case's evidence were retrieved, as a share.",
    "document_mrr": "How early the first document with the evidence comes: 1 at the top, 0.5 second.",
    "refused_answerable": "The share of answerable questions that got the fixed refusal. Lower is better.",
    "declined_answerable": "The share of answerable questions that were declined. Lower is better.",
    "refused_unanswerable": "The share of unanswerable questions that got the fixed refusal.",
    "valid_citations": "The share of citing answers whose markers all point to a retrieved passage.",
    "overlong_answers": "The share of answers that paste their passages or run very long. Lower is better.",
    "error_rate": "The share of questions that got an error instead of an answer. Lower is better.",
    "correctness": "The share of answers that agree with the expected answer.",
    "groundedness": "The share of answers whose every claim the retrieved passages support.",
    "abstention": "The share of unanswerable questions that were declined or corrected.",
    "unnecessary_refusal": "The share of answers that did not hold back what their passages contain.",
    "answer_relevance": "The share of answers that address the question, rightly or wrongly.",
    "citations": "The share of answers whose cited passages support the sentences that cite them.",
    "context_sufficiency": "The share of cases whose passages hold enough to answer the question.",
}


def explain(metric: str) -> str:
    return _METRICS.get(metric, f"The share of answers that the {metric} judge passed.")


def explanations(metrics: Iterable[str]) -> Markup:
    return table(["Metric", "Meaning"], ([title(name), explain(name)] for name in metrics))

"""Invented traces with known labels, a simulated labeller, and the Labelling page's keys."""

from itertools import islice
from random import Random

from ragaudit.config.params import load_config
from ragaudit.config.validation import ValidationSettings
from ragaudit.core.files import write_jsonl
from ragaudit.core.records import Passage, Trace, Verdict
from ragaudit.evaluators.judges import load_judges
from ragaudit.experiments.pool import load_pool, open_queue
from ragaudit.labels.book import LabelBook, entry, on_side, open_books, tally
from ragaudit.labels.pools import PooledAnswer
from ragaudit.labels.queue import Queue
from ragaudit.labels.reading import Reading
from ragaudit.labels.standing import too_few
from ragaudit.labels.taxonomy import TaxonomyFile
from ragaudit.labels.validation import rates_on
from ragaudit.storage.events import Author

ONE = Author(name="first tester", kind="person")
OTHER = Author(name="second tester", kind="person")
MODEL = Author(name="language model", kind="model")

_FILLER = "The surveyor's report lists the berths, their depths and the dates of dredging. " * 12


def trace(number, grounded=True, **changes):
    """The offline groundedness rule passes it or fails it, as `grounded` says."""
    fields = {
        "question": f"How deep is berth {number}?",
        "expected_answer": f"{number + 10} metres",
        "retrieved": [Passage(text=f"Berth {number} is {number + 10} metres deep.", doc_id="berths.md")],
        "answer": f"Berth {number} is {number + (10 if grounded else 777_000)} metres deep.",
    }
    return Trace(**fields | changes)


def add_traces(project, count, name="production"):
    """Imported traces with four passages each. One in five is not grounded."""
    traces = [trace(number, grounded=number % 5 > 0) for number in range(count)]
    more = [Passage(text=f"Section {rank}. {_FILLER}") for rank in range(3)]
    records = (each.model_copy(update={"retrieved": each.retrieved + more}).to_json() for each in traces)
    write_jsonl(project.data / "traces" / f"{name}.jsonl", records)


def queue_of(project, judge="groundedness", author=ONE):
    return open_queue(project, load_config(project), load_judges(project)[judge], author, load_pool(project))


def label(queue, count, mark=None):
    """Label up to `count` traces, rightly unless `mark` is given, and return their offers."""
    offers = []
    while len(offers) < count and (offer := queue.draw(queue.labels())):
        queue.answer(offer, mark or ("fail" if "777" in offer.trace.answer else "pass"))
        offers.append(offer)
    return offers


def reading_of(project, author):
    return Reading(project, load_pool(project), author)


def write_notes(project, texts, author=ONE):
    reading = reading_of(project, author)
    for text in texts:
        reading.write(reading.next(reading.notes()), text)
    return reading.notes()[-len(texts) :]


def group(project, notes_by_mode):
    file = TaxonomyFile(project)
    old = file.load()
    new = old.copy()
    for name, notes in notes_by_mode.items():
        new.move((note.id for note in notes), name)
    return file.save(old, new, ONE)


class MemoryLog:
    """So that a simulation does not wait for the disk."""

    def __init__(self):
        self.events = []

    def append(self, event):
        self.events.append(event)

    def read(self):
        return self.events


def memory_book(judge="groundedness"):
    return LabelBook(MemoryLog(), load_judges(None, [judge])[judge])


def label_many(queue, count, truth):
    """As on a sheet. `truth` says by content whether a person passes it."""
    offers = list(islice(queue.offers(queue.labels()), count))
    entries = [
        entry(each.trace, "pass" if truth[each.content] else "fail", draw=each.draw) for each in offers
    ]
    queue.book.add(entries, queue.author, [each.pool for each in offers[:1]])
    return offers


def simulate(seed, *, size=1000, pass_rate=0.8, tpr=0.95, tnr=0.6, earlier_judge=0):
    """Label through the real queue until judge-test has enough. Gives its rates, and the number of labels.

    The first `earlier_judge` labels are drawn on the verdicts of another judge, as before a prompt changed.
    """
    random, book, needs = Random(seed), memory_book(), ValidationSettings()
    truth, verdicts, now, before = {}, {}, [], []
    for number in range(size):
        # Three answers to each question, as from three variants.
        each = Trace(question=f"Question {seed}, {number // 3}?", retrieved=[], answer=f"Answer {number}.")
        content = book.judge.content(each)
        truth[content] = random.random() < pass_rate
        for candidates in (before, now):
            result = "pass" if random.random() < (tpr if truth[content] else 1 - tnr) else "fail"
            chance = 0.85 if result == "pass" else 0.2
            candidates.append(PooledAnswer(content=content, trace=each, verdict=result, chance=chance))
        verdicts[content] = Verdict(result=result, reason="", by="model")
    if earlier_judge:
        label_many(Queue(book, before, ONE, needs), earlier_judge, truth)
    queue = Queue(book, now, ONE, needs)
    while too_few(tally(test := on_side(labels := queue.labels(), "test")), needs) and len(labels) < size:
        label_many(queue, 10, truth)
    return rates_on(test, {content: verdicts[content] for content in test}), len(labels)


# Runs in the page, so that the browser's driver is no part of the time.
_WATCH = """() => {
    const shown = () => document.querySelector('.ra-trace')?.textContent;
    const button = () => document.querySelector('[class*="st-key-act-pass-"]')?.className;
    window.nextTrace = new Promise(resolve => window.addEventListener('keydown', event => {
        const [trace, key] = [shown(), button()];
        const check = () => shown() !== trace && button() && button() !== key
            ? setTimeout(() => resolve(performance.now() - event.timeStamp))
            : requestAnimationFrame(check);
        check();
    }, {once: true, capture: true}));
}"""


def press(page, key):
    """Read the trace for a moment and press `key`. Gives the milliseconds until the next trace is painted."""
    page.wait_for_timeout(450)
    page.evaluate(_WATCH)
    page.keyboard.press(key)
    return page.evaluate(
        "Promise.race([window.nextTrace, new Promise((_, no) => setTimeout(no, 60000, 'no next trace'))])"
    )


def label_undecided(run, mark, count, author=ONE):
    """Label for correctness some traces whose outcome hangs on that verdict alone."""
    project, traces = run.experiment.project, run.traces()
    hanging = [
        traces[each.id]
        for each in run.scores
        if each.undecided
        and [name for name, verdict in each.verdicts.items() if verdict.result == "undecided"]
        == ["correctness"]
    ]
    book = open_books(project, load_judges(project))["correctness"]
    book.add([entry(each, mark) for each in hanging[:count]], author)

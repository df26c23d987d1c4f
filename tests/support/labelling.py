"""Invented traces with known labels, a simulated labeller, and the Labelling page's keys."""

from random import Random

from ragaudit.config.params import load_config
from ragaudit.core.files import write_jsonl
from ragaudit.core.records import Passage, Trace, Verdict
from ragaudit.evaluators.judges import load_judges
from ragaudit.experiments.pool import candidates, load_pool
from ragaudit.labels.book import LabelBook, decided, on_side, open_books, tally
from ragaudit.labels.queue import TARGET, Candidate, Queue
from ragaudit.labels.reading import Reading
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
    book = open_books(project, load_judges(project))[judge]
    return Queue(book, candidates(project, load_config(project), book, load_pool(project)), author)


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


def simulate(seed, *, size=1000, pass_rate=0.8, tpr=0.95, tnr=0.6, earlier_judge=0):
    """Label through the real queue until 50 passes and 50 fails, and give the rates on judge-test.

    The first `earlier_judge` labels are drawn on the verdicts of another judge, as before a prompt changed.
    """
    random = Random(seed)
    book = LabelBook(MemoryLog(), load_judges(None, ["groundedness"])["groundedness"])
    truth, verdicts, now, before = {}, {}, [], []
    for number in range(size):
        # Three answers to each question, as from three variants.
        each = Trace(question=f"Question {seed}, {number // 3}?", retrieved=[], answer=f"Answer {number}.")
        content = book.judge.content(each)
        truth[content] = random.random() < pass_rate
        results = [
            "pass" if random.random() < (tpr if truth[content] else 1 - tnr) else "fail" for _ in range(2)
        ]
        verdicts[content] = Verdict(result=results[0], reason="", by="model")
        now.append(Candidate(content=content, trace=each, stratum=results[0]))
        before.append(Candidate(content=content, trace=each, stratum=results[1]))
    queues = Queue(book, before, ONE), Queue(book, now, ONE)
    while min(dict(tally(labels := queues[0].labels())).values()) < TARGET:
        queue = queues[len(labels) >= earlier_judge]
        if (offer := queue.draw(labels)) is None:
            break
        queue.answer(offer, "pass" if truth[offer.content] else "fail")
    test = on_side(decided(labels), "test")
    return rates_on(test, {content: verdicts[content] for content in test})


# Runs in the page, so that the browser's driver is no part of the time.
_WATCH = """() => {
    const shown = () => document.querySelector('.ra-trace')?.textContent;
    const button = () => document.querySelector('[class*="st-key-pass-"]')?.className;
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

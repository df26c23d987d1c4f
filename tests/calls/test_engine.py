import asyncio
import contextvars
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from email.utils import formatdate
from itertools import pairwise

import pytest

from ragaudit.calls.engine import Engine, stop_signal, while_waiting
from ragaudit.calls.faults import Busy, Failed, Retry, Unreachable, check_status
from ragaudit.config.calls import CallSettings
from ragaudit.core.errors import RagauditError
from ragaudit.core.secrets import excerpt
from ragaudit.storage.store import Store


class Server:
    """Calls that take a moment, `slots` at a time, and raise what `fault` gives."""

    def __init__(self, fault=lambda key, tries: None, slots=10_000, seconds=0.0):
        self.fault, self.seconds = fault, seconds
        self.slots = asyncio.Semaphore(slots)
        self.sent, self.times, self.crowds = [], [], []
        self.in_flight = 0

    def calls(self, count):
        return {str(number): lambda key=str(number): self.call(key) for number in range(count)}

    async def call(self, key):
        self.sent.append(key)
        self.times.append(time.monotonic())
        self.in_flight += 1
        self.crowds.append(self.in_flight)
        try:
            if fault := self.fault(key, self.sent.count(key)):
                raise fault
            async with self.slots:
                await asyncio.sleep(self.seconds)
            return {"key": key}
        finally:
            self.in_flight -= 1


@pytest.fixture
def engine(tmp_path):
    return lambda **settings: Engine(Store(tmp_path, "test"), CallSettings(**settings), "test", ceiling=32)


def test_a_stored_call_is_not_made_again_and_keeps_its_latency(engine):
    server = Server(seconds=0.01)
    first = engine().run(server.calls(5))
    again = engine().run(server.calls(6))
    assert sorted(server.sent) == list("012345")
    assert [again[key].stored for key in again] == [True] * 5 + [False]
    assert all(
        (again[key].latency_s, again[key].at) == (first[key].latency_s, first[key].at) for key in first
    )


def test_an_error_is_never_stored(engine):
    server = Server(lambda key, tries: Failed("no") if key == "1" and tries == 1 else None)
    assert [each.error for each in engine().run(server.calls(3)).values()] == [None, "no", None]
    assert engine().run(server.calls(3))["1"].value == {"key": "1"}
    assert sorted(server.sent) == list("0112")


@pytest.mark.slow
def test_concurrency_widens_while_the_server_keeps_up(engine):
    server = Server(seconds=0.05)
    engine().run(server.calls(250))
    assert server.crowds[0] == 1
    assert 16 <= max(server.crowds) <= 32


def test_the_users_concurrency_is_never_passed(engine):
    server = Server(seconds=0.01)
    engine(concurrency=3).run(server.calls(40))
    assert max(server.crowds) == 3


@pytest.mark.slow
def test_queueing_at_a_server_that_takes_one_call_at_a_time_is_not_latency(engine):
    server = Server(slots=1, seconds=0.1)
    outcomes = engine().run(server.calls(20))
    assert server.crowds[-1] <= 2
    # The server worked on no two calls together, so their latencies cannot add up to more than it took.
    assert sum(each.latency_s for each in outcomes.values()) < time.monotonic() - server.times[0] + 0.05


def test_requests_a_minute_space_the_calls(engine):
    server = Server()
    engine(concurrency=8, requests_per_minute=1200).run(server.calls(6))
    assert server.times[-1] - server.times[0] >= 0.2


def test_retries_are_bounded_and_spare_the_other_calls(engine):
    server = Server(lambda key, tries: Retry("boom", 0) if key == "0" else None)
    outcomes = engine(retries=2).run(server.calls(4))
    assert [each.error for each in outcomes.values()] == ["boom", None, None, None]
    assert server.sent.count("0") == 3


def test_a_server_that_refuses_everything_is_waited_for_and_then_given_up(engine):
    server = Server(lambda key, tries: Busy("429", 0.05))
    outcomes = engine(retries=3).run(server.calls(500))
    assert {each.error for each in outcomes.values()} == {"429"}
    assert len(server.sent) == 4
    assert all(later - earlier >= 0.045 for earlier, later in pairwise(server.times))


@pytest.mark.slow
def test_a_call_that_hangs_is_an_error_that_names_the_setting(engine):
    outcomes = engine(retries=0, timeout_s=0.02).run(Server(seconds=60).calls(2))
    assert all("timeout_s" in each.error for each in outcomes.values())


def test_a_stop_sends_nothing_more_and_keeps_the_calls_in_flight(engine):
    server = Server(lambda key, tries: RagauditError("stop") if key == "3" else None, seconds=0.05)
    with pytest.raises(RagauditError, match="stop"):
        engine(concurrency=8).run(server.calls(100))
    assert server.sent == list("0123")
    assert set(engine().stored(server.calls(100))) == set("012")


def test_other_work_is_done_while_calls_wait(engine):
    server, in_flight = Server(seconds=0.5), []
    with while_waiting(in_flight.append(server.in_flight) for _ in range(3)):
        engine().run(server.calls(1))
    assert in_flight == [1, 1, 1]


def test_another_thread_can_stop_the_calls(engine):
    stop, context = threading.Event(), contextvars.copy_context()
    context.run(stop_signal.set, stop)
    server = Server(seconds=600)
    with ThreadPoolExecutor() as threads:
        running = threads.submit(context.run, engine(concurrency=4).run, server.calls(100))
        while len(server.sent) < 4:
            time.sleep(0.01)
        stop.set()
        with pytest.raises(RagauditError, match="Stopped"):
            running.result(timeout=60)
    with pytest.raises(RagauditError, match="Stopped"):
        context.run(engine().run, server.calls(100))
    assert len(server.sent) == 4


@pytest.mark.parametrize(
    ("fault", "advice"),
    [(Unreachable("No connection."), "Start the server"), (Busy("429", 3600), "60 minutes")],
)
def test_what_waiting_will_not_mend_stops_at_once(engine, fault, advice):
    server = Server(lambda key, tries: fault)
    with pytest.raises(RagauditError, match=advice):
        engine().run(server.calls(10))
    assert len(server.sent) == 1


def test_retry_after_is_read_as_seconds_or_a_date():
    waits = []
    for header in ("1.5", formatdate(time.time() + 200, usegmt=True), "soon", None):
        with pytest.raises(Busy) as caught:
            check_status(429, header, "", "The server")
        waits.append(caught.value.wait_s)
    assert waits == [1.5, pytest.approx(200, abs=60), None, None]


def test_an_excerpt_hides_a_key_even_where_it_is_cut_short(monkeypatch):
    monkeypatch.setenv("SOME_API_KEY", "sk-0123456789abcdef")
    assert "sk-" not in excerpt("x" * 390 + "sk-0123456789abcdef")

import asyncio
from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

import pytest

from ragaudit.calls.event_loop import run_async


async def this_loop():
    return asyncio.get_running_loop()


def test_the_loop_outlasts_an_error():
    async def fails():
        raise ValueError("no")

    loop = run_async(this_loop())
    with pytest.raises(ValueError, match="no"):
        run_async(fails())
    assert run_async(this_loop()) is loop


def test_what_an_interrupt_cut_short_does_not_go_on_in_the_next_run():
    tasks = []

    async def interrupted():
        tasks.append(asyncio.create_task(asyncio.sleep(60)))
        await asyncio.sleep(0)
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        run_async(interrupted())
    assert tasks[0].cancelled()
    assert run_async(this_loop()) is not tasks[0].get_loop()


def test_runs_that_overlap_have_a_loop_each():
    both = Barrier(2)

    async def meet():
        both.wait(10)
        return await this_loop()

    with ThreadPoolExecutor(2) as pool:
        assert len(set(pool.map(run_async, [meet(), meet()]))) == 2

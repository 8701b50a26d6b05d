import os
import threading

import pytest

from torchirl.core.threads import parallel_map, usable_cores


def test_two_items_run_at_once_and_keep_their_order(cores):
    cores(2)
    meeting = threading.Barrier(2, timeout=30)
    assert parallel_map(lambda item: (meeting.wait(), item)[1], "abcd") == list("abcd")


def test_nested_calls_finish_on_no_more_threads_than_cores(cores):
    cores(2)
    found = parallel_map(
        lambda _: parallel_map(lambda _: threading.get_ident(), range(50)), range(50)
    )
    assert len({thread for inner in found for thread in inner}) <= 2


def test_a_helpers_error_reaches_the_caller(cores):
    cores(2)
    meeting = threading.Barrier(2, timeout=30)

    def fail_in_the_helper(_):
        meeting.wait()
        if threading.current_thread() is not caller:
            raise KeyError

    caller = threading.current_thread()
    with pytest.raises(KeyError):
        parallel_map(fail_in_the_helper, range(2))


@pytest.mark.parametrize(("limit", "expected"), [("1", 1), ("64", 3), ("", 3), ("0", 3)])
def test_the_limit_of_a_sweeps_job_holds(monkeypatch, limit, expected):
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: {0, 1, 2}, raising=False)
    monkeypatch.setenv("OMP_NUM_THREADS", limit)
    assert usable_cores() == expected

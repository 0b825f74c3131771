"""Threads take turns in Python, overlap in compiled code, and end when nobody waits for them."""

import signal
import threading
import time

import numpy as np
import pandas as pd
import pytest

import refute
from refute import parallel_map, threads


@pytest.fixture(autouse=True)
def helpers_join_at_once(monkeypatch):
    monkeypatch.setattr(threads, "_BRIEF", 0.0)


def test_only_what_runs_alongside_overlaps():
    meeting, inside = threading.Barrier(2), []

    def task(number):
        threads.alongside(meeting.wait, 20)  # needs both threads at once
        inside.append(number)
        time.sleep(0.01)
        return inside.pop(), len(inside)

    assert parallel_map(task, range(6), 2, threads=True) == [(number, 0) for number in range(6)]


@pytest.mark.parametrize("fails_in_main", [True, False])
def test_an_error_in_one_thread_stops_the_other(fails_in_main):
    meeting, before = threading.Barrier(2), threading.active_count()

    def endless():
        while True:
            time.sleep(0.001)
            threads.heed()

    def task(_):
        threads.alongside(meeting.wait, 20)
        if (threading.current_thread() is threading.main_thread()) == fails_in_main:
            raise ZeroDivisionError
        threads.alongside(endless)

    with pytest.raises(ZeroDivisionError):
        parallel_map(task, range(2), 2, threads=True)
    assert threading.active_count() <= before


@pytest.mark.skipif(not hasattr(signal, "setitimer"), reason="needs a timer signal")
def test_ctrl_c_stops_the_fits_of_all_threads():
    model = "x' = w*y; y' = u - w*x; x = 0; y = 1; w = 1; u = 0"
    refute.fit(refute.load(model, {"time": [1, 2], "u": 0, "x": [0.8, 0.9]}, "w"))  # compiles
    endless = refute.load(model, {"time": 1e4, "u": range(2000), "x": 1.0}, "w")
    refute.ode.engine_for(endless.experiments)
    before = threading.active_count()
    previous = signal.signal(signal.SIGVTALRM, signal.default_int_handler)
    signal.setitimer(signal.ITIMER_VIRTUAL, 0.4)
    try:
        with pytest.raises(KeyboardInterrupt):
            parallel_map(refute.fit, [endless] * 2, 2, threads=True)
    finally:
        signal.signal(signal.SIGVTALRM, previous)
    assert threading.active_count() <= before


def test_a_check_is_the_same_on_one_thread_and_on_three(toy, linear_step):
    """With a factor to solve, which every descent writes down as it goes."""
    problem = refute.problem.with_scaled(toy(0.01, 0, linear_step(1)), "P2")
    alone, shared = (refute.check(problem, workers=count, errors="independent") for count in (1, 3))
    assert (alone.verdict, alone.reason) == ("invalidated", shared.reason)
    pd.testing.assert_frame_equal(alone.cells, shared.cells, check_exact=True)
    assert np.array_equal(alone.parameters["value"], shared.parameters["value"])

"""Long work shows a bar where somebody is watching, and nowhere else."""

import io
import threading
import time
from functools import partial

import pytest

from refute import parallel_map, progress
from refute.background import interruptibly


class Screen(io.StringIO):
    def __init__(self, is_terminal):
        super().__init__()
        self.isatty = lambda: is_terminal


@pytest.fixture
def screen(monkeypatch):
    monkeypatch.setattr(progress, "_PATIENCE", 0.0)
    monkeypatch.setattr(progress, "_TICK", 0.001)

    def attach(is_terminal):
        monkeypatch.setattr("sys.stderr", found := Screen(is_terminal))
        return found

    return attach


def test_the_bar_appears_during_the_first_step_and_then_gives_an_estimate(screen):
    terminal = screen(is_terminal=True)

    def wait_for(text):
        for _ in range(5000):
            if text in terminal.getvalue():
                return True
            time.sleep(0.002)
        return False

    assert all(parallel_map(wait_for, ["0/3, ? left", "1/3, 00:", "2/3"], 1, "Fitting"))
    assert "Fitting: " in terminal.getvalue()


@pytest.mark.parametrize(("is_terminal", "label"), [(False, "Fitting"), (True, "")])
def test_a_log_file_and_unlabelled_work_get_no_bar(screen, is_terminal, label):
    stream = screen(is_terminal)
    parallel_map(time.sleep, [0.05], 1, label)
    assert stream.getvalue() == ""


def test_a_failure_ends_the_bar(screen):
    screen(is_terminal=True)
    with pytest.raises(ZeroDivisionError):
        parallel_map(lambda number: 1 / number, [1, 0], 1)
    assert not [one for one in threading.enumerate() if "draw" in one.name]


def test_a_compilation_is_named_beside_the_bar_that_it_holds_up(screen):
    terminal = screen(is_terminal=True)

    def wait_to_be_named():
        for _ in range(5000):
            if "left, Compiling" in terminal.getvalue():
                return True
            time.sleep(0.002)
        return False

    assert parallel_map(partial(interruptibly, "Compiling"), [wait_to_be_named], 1) == [True]

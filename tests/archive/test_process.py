"""Threads, and forking while they work."""

import os
import time

import pytest

from runrig.archive._io.process import in_order, together


@pytest.mark.filterwarnings("ignore:This process .* is multi-threaded")
def test_a_fork_waits_for_what_is_being_read_ahead():
    finished = []
    results = in_order(lambda delay: time.sleep(delay) or finished.append(delay), [0, 0.3, 0.3], 3)
    next(results)
    if not (child := os.fork()):
        os._exit(len(finished))
    assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == 3


def test_nesting_deeper_than_the_pool_is_wide_does_not_deadlock():
    def count(depth):
        return sum(together(count, [depth - 1] * 12)) if depth else 1

    assert count(3) == 12**3

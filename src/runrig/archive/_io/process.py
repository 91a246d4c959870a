"""Threads and caches that belong to one process.

A forked child, such as a DataLoader's worker, inherits locks but not the threads that hold them,
so everything here is made afresh after a fork.
"""

import os
import threading
from collections import OrderedDict, deque
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextvars import copy_context
from queue import SimpleQueue
from typing import Any, Generic, TypeVar

T = TypeVar("T")
R = TypeVar("R")

CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
MAX_FORK_DELAY = 10


class PerProcess(Generic[T]):
    """A module-level `value` that each process has to itself."""

    def __init__(self, make: Callable[[], T]) -> None:
        self._make = make
        self.reset()
        if hasattr(os, "register_at_fork"):
            os.register_at_fork(after_in_child=self.reset)

    def reset(self) -> None:
        self.value = self._make()


class Once(Generic[T]):
    """`cached_property` without the lock that, in Python 3.11, all of a class's instances share."""

    def __init__(self, compute: Callable[[Any], T]) -> None:
        self._compute = compute

    def __get__(self, instance: Any, owner: type | None = None) -> T:
        if instance is None:
            return self  # type: ignore[return-value]
        value: T = vars(instance).setdefault(self._compute.__name__, self._compute(instance))
        return value


class Cache:
    """The most recently used values, up to a number of bytes. Each is loaded by one thread only."""

    def __init__(self, limit: int) -> None:
        self.limit = limit
        self.used = 0
        self._entries: OrderedDict[Hashable, tuple[Future[Any], int]] = OrderedDict()
        self._lock = threading.Lock()

    def claim(self, key: Hashable, size: int) -> tuple[Future[Any], bool]:
        """The value's future, and whether the caller must fill it. A size of 0 keeps nothing new."""
        with self._lock:
            if entry := self._entries.get(key):
                self._entries.move_to_end(key)
                return entry[0], False
            future: Future[Any] = Future()
            if 0 < size <= self.limit:
                self._entries[key] = future, size
                self.used += size
                while self.used > self.limit:
                    self.used -= self._entries.popitem(last=False)[1][1]
            return future, True

    def drop(self, key: Hashable) -> None:
        with self._lock:
            if entry := self._entries.pop(key, None):
                self.used -= entry[1]

    def get(self, key: Hashable, size: int, load: Callable[[], T]) -> T:
        future, mine = self.claim(key, size)
        if mine:
            try:
                future.set_result(load())
            except BaseException as error:
                self.drop(key)
                future.set_exception(error)
        value: T = future.result()
        return value


class Turns:
    """Lets in a thread for each core, and one to spare. Whoever is inside must not wait for anything.

    More would only evict each other's data from the caches, and pass the GIL round at every NumPy call.
    """

    def __init__(self) -> None:
        self._free: SimpleQueue[None] = SimpleQueue()
        for _ in range(CORES + 1):
            self._free.put(None)

    def __enter__(self) -> None:
        self._free.get()

    def __exit__(self, *_: object) -> None:
        self._free.put(None)


computing = PerProcess(Turns)
_pool = PerProcess(lambda: ThreadPoolExecutor(96, "archive-task"))
_unfinished: PerProcess[set[Future[Any]]] = PerProcess(set)
if hasattr(os, "register_at_fork"):
    # A look at one chip leaves others being read ahead, perhaps under a lock of GDAL's, which would then
    # stay locked for ever in the child.
    os.register_at_fork(before=lambda: wait(_unfinished.value.copy(), MAX_FORK_DELAY))


def _begin(work: Callable[[T], R], task: T) -> Future[R]:
    future = _pool.value.submit(copy_context().run, work, task)
    _unfinished.value.add(future)
    future.add_done_callback(_unfinished.value.discard)
    return future


def in_order(work: Callable[[T], R], tasks: Iterable[T], width: int) -> Iterator[R]:
    """Results in the tasks' order, with up to `width` at work or waiting to be taken.

    The caller runs any task that no thread has begun by its turn, so nested calls cannot deadlock.
    """
    pending: deque[tuple[Future[R], T]] = deque()

    def take() -> R:
        future, task = pending.popleft()
        return work(task) if future.cancel() else future.result()

    try:
        for task in tasks:
            if len(pending) >= width:
                yield take()
            pending.append((_begin(work, task), task))
        while pending:
            yield take()
    finally:
        for future, _ in pending:
            future.cancel()


def together(work: Callable[[T], R], tasks: Sequence[T], width: int = 32) -> list[R]:
    return list(map(work, tasks)) if len(tasks) < 2 else list(in_order(work, tasks, width))

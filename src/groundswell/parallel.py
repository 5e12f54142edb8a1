"""Running many tasks on threads, on any `concurrent.futures` executor, or on a Dask cluster."""

import os
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from itertools import islice
from typing import Any, TypeVar

from groundswell.errors import InputError

Task = TypeVar("Task")
Outcome = TypeVar("Outcome")
Progress = Callable[[int, int], None]
"""Called with the number of tasks done and the number in all."""

# Enough to keep every worker busy, while memory stays flat in the number of tasks.
_QUEUED_PER_WORKER = 4


def core_count() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def as_finished(
    function: Callable[[Task], Outcome], tasks: Iterable[Task], executor: Any = None
) -> Generator[tuple[int, "Future[Outcome]"], None, None]:
    """Each task's position and finished future. Leaving early cancels the tasks that are left."""
    pool, workers = _pool(executor)
    numbered, running = enumerate(tasks), dict[Future[Outcome], int]()
    try:
        while True:
            for position, task in islice(numbered, _QUEUED_PER_WORKER * workers - len(running)):
                running[pool.submit(function, task)] = position
            if not running:
                return
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                yield running.pop(future), future
    finally:
        for future in running:
            future.cancel()
        if executor is None:
            pool.shutdown(wait=False)


def run_tasks(
    function: Callable[[Task], Outcome],
    tasks: Iterable[Task],
    executor: Any = None,
    on_progress: Progress | None = None,
) -> list[Outcome]:
    """The outcomes, in the order of the tasks."""
    tasks, outcomes = list(tasks), {}
    for position, future in as_finished(function, tasks, executor):
        outcomes[position] = future.result()
        if on_progress:
            on_progress(len(outcomes), len(tasks))
    return [outcomes[position] for position in range(len(tasks))]


def _pool(executor: Any) -> tuple[Any, int]:
    if executor is None:
        return ThreadPoolExecutor(core_count()), core_count()
    if hasattr(executor, "get_executor"):
        return executor.get_executor(pure=False), max(sum(executor.nthreads().values()), core_count())
    if hasattr(executor, "submit"):
        return executor, core_count()
    raise InputError(
        f"executor={executor!r} must be a dask.distributed.Client or a concurrent.futures.Executor."
    )

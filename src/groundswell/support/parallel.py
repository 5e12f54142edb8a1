"""Running many tasks on every core, on any `concurrent.futures` executor, or on a Dask cluster."""

import signal
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Future, ThreadPoolExecutor, wait
from contextlib import closing, contextmanager, suppress
from typing import Any, TypeVar

from groundswell.support.errors import InputError

Task = TypeVar("Task")
Outcome = TypeVar("Outcome")
Progress = Callable[[int, int], None]
"""Called with the number of tasks done and the number in all."""

# Enough to keep every worker busy, while memory stays flat in the number of tasks.
_QUEUED_PER_WORKER = 4
# Threads start at once but share the interpreter's lock. From so many tasks, processes repay their start.
_TASKS_FOR_PROCESSES = 150
_ONE_THREAD_EACH = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")


def cores() -> int:
    """That this process may use."""
    from loky import cpu_count

    return cpu_count()


def as_finished(
    function: Callable[[Task], Outcome], tasks: Sequence[Task], executor: Any = None
) -> Generator[tuple[int, "Future[Outcome]"], None, None]:
    """Each task's position and finished future. Leaving early cancels the tasks that are left.

    A worker that dies takes its pool with it. The lost tasks then run once more, one at a time and in a pool
    of our own, so that only the one that killed it fails.
    """
    waiting, lost = deque(enumerate(tasks)), deque[tuple[int, Task]]()
    needs_processes = len(tasks) >= _TASKS_FOR_PROCESSES and cores() > 1
    while waiting or lost:
        is_retry = bool(lost)
        with _pool(executor, needs_processes) as (pool, workers):
            queue, depth = (lost, 1) if is_retry else (waiting, _QUEUED_PER_WORKER * workers)
            with closing(_until_broken(pool, function, queue, depth, cancels=bool(executor))) as futures:
                for position, future in futures:
                    if not is_retry and isinstance(future.exception(), BrokenExecutor):
                        lost.append((position, tasks[position]))
                    else:
                        yield position, future
        executor, needs_processes = None, True


def _until_broken(
    pool: Any, function: Callable[[Task], Outcome], queue: deque[tuple[int, Task]], depth: int, cancels: bool
) -> Generator[tuple[int, "Future[Outcome]"], None, None]:
    running: dict[Future[Outcome], int] = {}
    try:
        while True:
            with suppress(BrokenExecutor):
                while queue and len(running) < depth:
                    future = pool.submit(function, queue[0][1])
                    running[future] = queue.popleft()[0]
            if not running:
                return
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                yield running.pop(future), future
    finally:
        for future in running if cancels else ():
            future.cancel()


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


@contextmanager
def _pool(executor: Any, needs_processes: bool) -> Iterator[tuple[Any, int]]:
    """The caller's executor or one of our own, and how many workers it has."""
    import loky

    workers = cores()
    if hasattr(executor, "get_executor"):
        yield executor.get_executor(pure=False), max(sum(executor.nthreads().values()), workers)
    elif hasattr(executor, "submit"):
        yield executor, workers
    elif executor is not None:
        raise InputError(
            f"executor={executor!r} must be a dask.distributed.Client or a concurrent.futures.Executor."
        )
    elif not needs_processes:
        threads = ThreadPoolExecutor(workers)
        try:
            yield threads, workers
        finally:
            threads.shutdown(wait=False, cancel_futures=True)
    else:
        # Ctrl-C is for the parent, which keeps the finished work and then ends the workers.
        deaf = {"initializer": signal.signal, "initargs": (signal.SIGINT, signal.SIG_IGN)}
        processes = loky.ProcessPoolExecutor(workers, env=_ONE_THREAD_EACH, **deaf)
        try:
            yield processes, workers
        finally:
            processes.shutdown(kill_workers=True)

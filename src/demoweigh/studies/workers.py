"""Jobs on local worker processes of one thread each, which may die without taking the others along."""

import os
import signal
import threading
import time
from collections import deque
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Future, wait
from typing import TypeVar

import loky

Item = TypeVar("Item")
Result = TypeVar("Result")

RETRIES = 1
DIED = "Its worker process died on every attempt. If memory ran out, use fewer workers."
WORKER_ENVIRONMENT = {
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
    "MKL_NUM_THREADS": "1",
    "NUMBA_NUM_THREADS": "1",
    "PJRT_NPROC": "1",  # the size of XLA's thread pools
    "LOKY_MAX_CPU_COUNT": "1",
    "XLA_PYTHON_CLIENT_PREALLOCATE": "false",  # or the first worker takes most of a GPU's memory
}


class WorkerLost(Exception):
    """A job that gave no result, because its worker died or could not load it."""


def run_locally(
    job: Callable[[Item], Result], items: Sequence[Item], workers: int | None
) -> Generator[tuple[Item, Result | WorkerLost], None, None]:
    """Start `items` in order and yield each with its result as it finishes.

    Each worker is a pool of its own, because one death breaks a whole pool. The workers are fresh
    interpreters: a fork of a process that has started JAX can deadlock.
    """
    queue = deque((item, 0) for item in items)
    idle = [_worker() for _ in range(min(workers or loky.cpu_count(), len(items)))]
    running: dict[Future, tuple[loky.ProcessPoolExecutor, Item, int]] = {}
    try:
        while queue or running:
            while queue and idle:
                worker, (item, deaths) = idle.pop(), queue.popleft()
                running[_submit(worker, job, item)] = worker, item, deaths
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                worker, item, deaths = running.pop(future)
                died = isinstance(future.exception(), BrokenExecutor)
                idle.append(_worker() if died else worker)
                if died and deaths < RETRIES:
                    queue.appendleft((item, deaths + 1))
                else:
                    yield item, WorkerLost(DIED) if died else future.result()
    finally:
        for worker in idle:
            worker.shutdown()
        for worker, _, _ in running.values():
            worker.shutdown(kill_workers=True)


def _submit(worker: loky.ProcessPoolExecutor, job: Callable[[Item], Result], item: Item) -> Future:
    """A worker that died between two jobs is reported like one that died in a job."""
    try:
        return worker.submit(job, item)
    except BrokenExecutor as error:
        future: Future = Future()
        future.set_exception(error)
        return future


def _worker() -> loky.ProcessPoolExecutor:
    return loky.ProcessPoolExecutor(1, env=WORKER_ENVIRONMENT, initializer=_follow, initargs=(os.getpid(),))


def _follow(parent: int) -> None:
    """Leave Ctrl-C to the parent, and end this worker if the parent is killed with no chance to ask."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(1)
        os._exit(1)

    if os.name == "posix":
        threading.Thread(target=watch, daemon=True).start()

"""Calls on all cores, any of which may crash its process."""

from collections.abc import Callable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, wait
from concurrent.futures.process import BrokenProcessPool

# Its workers are fresh interpreters that do not run the caller's script again, so they are safe after
# TensorFlow has started its threads, and in scripts without a `__main__` guard.
import loky

# Every core has a worker already.
WORKER_ENVIRONMENT = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}


def run_all[Job, Result](function: Callable[[Job], Result], jobs: list[Job]) -> Iterator[tuple[Job, Result | None]]:
    """Yield each job as it ends, with its result, or with None if it crashed its process."""
    cores = loky.cpu_count()
    waiting = jobs[::-1]
    running: dict[Future[Result], Job] = {}

    def start(job: Job) -> Future[Result]:
        return loky.get_reusable_executor(cores, env=WORKER_ENVIRONMENT).submit(function, job)

    while waiting or running:
        while waiting and len(running) < 2 * cores:
            job = waiting.pop()
            running[start(job)] = job
        ended, _ = wait(running, return_when=FIRST_COMPLETED)
        if not any(map(_crashed, ended)):
            yield from ((running.pop(future), future.result()) for future in ended)
            continue
        # One crash fails every job in the pool. Running each again on its own tells which is to blame.
        wait(running)
        for future, job in running.items():
            attempt = start(job) if _crashed(future) else future
            yield job, None if _crashed(attempt) else attempt.result()
        running.clear()


def _crashed(future: Future) -> bool:
    return isinstance(future.exception(), BrokenProcessPool)

"""Keeps a user's tools or environments for rlr. src/parts/shared/episode/python-host.ts is the other side.

The first request names a kind. Each later one calls a method of it for an episode, and many are under way at once.
As in TRL, plain functions run one after another on the main thread, and coroutines together on another.
"""

import asyncio
import importlib
import inspect
import queue
import random
import signal
import sys
import threading

from rlr_serving import Worker

KINDS = {
    "tools": ("rlr_trl", "Tools"),
    "trl": ("rlr_trl", "Environments"),
    "openenv": ("rlr_openenv", "Environments"),
    "function": ("rlr_openenv", "Parser"),
}


class Late(BaseException):
    """No Exception, so that the user's `except Exception` does not swallow it."""


def interrupt(*_):
    raise Late


class Runner:
    """Calls the user's code, and gives up on a call after `timeout` seconds."""

    def __init__(self, worker):
        self.worker, self.timeout = worker, None
        self.loop = asyncio.new_event_loop()
        self.jobs = queue.Queue()

    async def __call__(self, function, arguments=None, seed=None, timed=True):
        """With a `seed`, what a plain function draws from Python's or NumPy's global generator is reproducible."""
        done, timeout = self.loop.create_future(), self.timeout if timed else None
        self.jobs.put((lambda: function(**(arguments or {})), seed, timeout, done))
        result, error = await done
        if isinstance(error, Late):
            raise self.late()
        if error is not None:
            raise error
        return await self.wait(result, timeout) if inspect.isawaitable(result) else result

    async def wait(self, work, timeout):
        task = asyncio.ensure_future(work)
        await asyncio.wait([task], timeout=timeout)
        if task.cancel():
            raise self.late()
        return task.result()

    def late(self):
        return TimeoutError(f"it gave no answer in {self.timeout} s")

    def work(self):
        for job, seed, timeout, done in iter(self.jobs.get, None):
            if seed is not None:
                random.seed(seed)
                if "numpy" in sys.modules:
                    sys.modules["numpy"].random.seed(random.getrandbits(32))
            signal.signal(signal.SIGALRM, interrupt)
            try:
                try:
                    signal.setitimer(signal.ITIMER_REAL, timeout or 0)
                    outcome = job(), None
                finally:
                    signal.setitimer(signal.ITIMER_REAL, 0)
            except BaseException as error:  # noqa: BLE001 - a user's code may also call exit()
                outcome = None, error
            self.loop.call_soon_threadsafe(done.set_result, outcome)
            # A sign of life, for the requests that wait their turn.
            self.worker.send({})


def main(path, name=None):
    worker = Worker(path)
    run, served, tasks = Runner(worker), None, set()

    async def reply_to(request):
        nonlocal served
        if "kind" not in request:
            return await getattr(served, request["method"])(request["episode"], request["seed"], **request["given"])
        module, kind = KINDS[request["kind"]]
        run.timeout = request["timeout"]
        served = getattr(importlib.import_module(module), kind)(run)
        return await served.open(worker.module, name, **request["settings"])

    async def answer(request):
        try:
            worker.send({"id": request["id"], "reply": await reply_to(request)})
        except BaseException as error:  # noqa: BLE001 - a user's code may also call exit()
            worker.send({"id": request["id"], **worker.fault(error)})
        tasks.discard(asyncio.current_task())

    def read(requests):
        for request in requests:
            run.loop.call_soon_threadsafe(lambda one: tasks.add(run.loop.create_task(answer(one))), request)
        run.jobs.put(None)

    threading.Thread(target=run.loop.run_forever, daemon=True).start()
    threading.Thread(target=read, args=[worker.requests()], daemon=True).start()
    run.work()
    for environment in getattr(served, "closable", []):
        environment.close()


if __name__ == "__main__":
    main(*sys.argv[1:])

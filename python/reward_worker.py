"""Runs a user's reward function for rlr, with the arguments that TRL's GRPOTrainer passes.

Requests and replies are lines of JSON on descriptor 3, which leaves stdout and stderr to the user.
The messages are described in src/parts/reward/external/protocol.ts. Needs only Python 3.8's standard library.
"""

import asyncio
import functools
import importlib.machinery
import importlib.util
import inspect
import json
import math
import os
import socket
import sys
import traceback
from collections.abc import Iterable, Mapping
from types import SimpleNamespace

from rlr_imports import own_imports

CHANNEL = 3


def describe(error, path):
    """The error, and the deepest line of the user's own code that it passed through."""
    folder = os.path.dirname(path)
    places = [(frame.filename, frame.lineno) for frame in traceback.extract_tb(error.__traceback__)]
    message = str(error)
    if isinstance(error, SyntaxError) and error.filename and os.path.isfile(error.filename):
        places.append((error.filename, error.lineno))
        message = error.msg
    fault = {"message": f"{type(error).__name__}: {message}" if message else type(error).__name__}
    for file, line in places:
        if file.startswith(os.path.join(folder, "")) and "site-packages" not in file[len(folder) :] and file != __file__:
            fault.update(file=file, line=line)
    return fault


def import_file(path):
    """Imports under the file's own name, so that pickling and its siblings' imports find the same module."""
    sys.path[0] = os.path.dirname(path)
    name = os.path.splitext(os.path.basename(path))[0]
    if name in sys.modules:
        name = f"rlr_reward_{name}"
    loader = importlib.machinery.SourceFileLoader(name, path)
    module = importlib.util.module_from_spec(importlib.util.spec_from_file_location(name, path, loader=loader))
    sys.modules[name] = module
    loader.exec_module(module)
    return module


def own_functions(module):
    return [
        name
        for name, value in vars(module).items()
        if inspect.isfunction(value) and value.__module__ == module.__name__ and not name.startswith("_")
    ]


def accepted(function, arguments):
    """A function without **kwargs is given only what it names."""
    try:
        parameters = inspect.signature(function, follow_wrapped=False).parameters
    except (TypeError, ValueError):
        return arguments
    if any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters.values()):
        return arguments
    return {key: value for key, value in arguments.items() if key in parameters}


def plain(value):
    """NumPy's and PyTorch's arrays and scalars as Python's own."""
    return value.tolist() if hasattr(value, "tolist") else value


def as_step(item):
    """What is no finite number goes as text, for rlr to refuse."""
    item = plain(item)
    if item is None or hasattr(item, "__float__") and math.isfinite(item):
        return item if item is None else float(item)
    return repr(item)[:80]


def with_steps(item):
    """Without a value of its own, rlr takes the mean of the steps."""
    if not isinstance(item, Mapping) or item.get("steps") is None:
        return as_score(item)
    score = as_score({"value": 0, **item})
    if "value" not in item:
        del score["value"]
    steps = plain(item["steps"])
    steps = [as_step(step) for step in steps] if isinstance(steps, (list, tuple)) else as_step(steps)
    return {**score, "steps": steps, "before": as_step(item.get("before"))}


def as_score(item):
    item = plain(item)
    if isinstance(item, list) and len(item) == 1:
        item = item[0]
    if isinstance(item, Mapping) and "value" in item:
        notes = {key: str(item[key]) for key in ("reason", "extracted") if item.get(key) is not None}
        return {**as_score(item["value"]), **notes, **({"declined": False} if "reason" in notes else {})}
    if item is None:
        return {"value": None, "reason": "returned None", "declined": True}
    if not hasattr(item, "__float__"):
        return {"value": None, "reason": f"returned {repr(item)[:80]}, not a number"}
    value = float(item)
    return {"value": value} if math.isfinite(value) else {"value": None, "reason": f"returned {value}"}


@functools.lru_cache(maxsize=None)  # noqa: UP033 - `cache` came with 3.9
def say_metric_is_dropped(name):
    print(f"rlr does not record log_metric({name!r}); a reward with weight 0 is recorded.", file=sys.stderr)


def call(function, request, loop):
    extras = {}
    arguments = {
        **request["arguments"],
        "trainer_state": SimpleNamespace(**request["state"]),
        "log_extra": lambda column, values: extras.setdefault(column, []).extend(plain(values)),
        "log_metric": lambda name, value: say_metric_is_dropped(name),
    }
    result = function(**accepted(function, arguments))
    if inspect.isawaitable(result):
        result = loop.run_until_complete(result)
    result = plain(result)
    if isinstance(result, (str, bytes, Mapping, set)) or not isinstance(result, Iterable):
        return {"notList": repr(result)[:80]}
    read = with_steps if request.get("split") else as_score
    scores = [read(item) for item in result]
    for column, values in extras.items():
        for score, value in zip(scores, values):
            score["reason"] = "; ".join(filter(None, [score.get("reason"), f"{column}: {value}"]))
    return {"scores": scores}


def main(path, name=None):
    os.set_inheritable(CHANNEL, False)
    channel = socket.socket(fileno=CHANNEL)
    channel.setblocking(True)
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(encoding="utf-8", errors="backslashreplace")

    def send(message):
        channel.sendall(json.dumps(message).encode() + b"\n")

    # One loop for the worker's life: clients that the user keeps between calls are tied to it.
    loop = asyncio.new_event_loop()
    asyncio.set_event_loop(loop)
    sys.argv = [path]
    try:
        module = import_file(path)
    except BaseException as error:  # noqa: BLE001 - a user's code may also call exit()
        return send({"fault": describe(error, path)})
    functions = own_functions(module)
    function = getattr(module, name or (functions[0] if len(functions) == 1 else "reward"), None)
    if not callable(function):
        return send({"functions": functions})
    send({"ready": True, "imports": own_imports(path)})

    for line in channel.makefile("rb"):
        try:
            reply = call(function, json.loads(line), loop)
        except BaseException as error:  # noqa: BLE001 - a user's code may also call exit()
            reply = {"fault": describe(error, path)}
        send(reply)


if __name__ == "__main__":
    main(*sys.argv[1:])

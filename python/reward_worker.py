"""Runs a user's reward function for rlr.

Requests and replies are lines of JSON on descriptor 3, which leaves stdout and stderr to the user.
The messages are described in src/parts/shared/external/protocol.ts. Needs only Python 3.8's standard library.
"""

import asyncio
import inspect
import json
import math
import os
import socket
import sys
import traceback
from collections.abc import Iterable, Mapping
from types import SimpleNamespace

from rlr_calling import advice_on, call_function, form_of
from rlr_imports import own_imports
from rlr_loading import load

CHANNEL = 3


def describe(error, path, package=()):
    """The error, and the deepest line of the user's own code that it passed through."""
    places = [(frame.filename, frame.lineno) for frame in traceback.extract_tb(error.__traceback__)]
    message = str(error)
    if isinstance(error, SyntaxError) and error.filename and os.path.isfile(error.filename):
        places.append((error.filename, error.lineno))
        message = error.msg
    fault = {"message": f"{type(error).__name__}: {message}" if message else type(error).__name__}
    for file, line in places:
        is_own = any(
            file.startswith(os.path.join(folder, "")) and "site-packages" not in file[len(folder) :]
            for folder in (os.path.dirname(path), *package)
        )
        if is_own and os.path.dirname(file) != os.path.dirname(__file__):
            fault.update(file=file, line=line)
    return fault


def own_functions(module):
    return [
        name
        for name, value in vars(module).items()
        if inspect.isfunction(value) and value.__module__ == module.__name__ and not name.startswith("_")
    ]


def plain(value):
    """NumPy's and PyTorch's arrays and scalars as Python's own."""
    return value.tolist() if hasattr(value, "tolist") else value


def as_step(item):
    """What is no finite number goes as text, for rlr to refuse."""
    item = plain(item)
    if item is None or is_number(item):
        return item if item is None else float(item)
    return repr(item)[:80]


def with_steps(item, is_verl):
    """Without a value of its own, rlr takes the mean of the steps."""
    if not isinstance(item, Mapping) or item.get("steps") is None:
        return as_score(item, is_verl)
    has_value = "value" in item or "score" in item
    score = as_score(item if has_value else {"value": 0, **item}, is_verl)
    if not has_value:
        del score["value"]
    steps = plain(item["steps"])
    steps = [as_step(step) for step in steps] if isinstance(steps, (list, tuple)) else as_step(steps)
    return {**score, "steps": steps, "before": as_step(item.get("before"))}


def is_number(value):
    return hasattr(value, "__float__") and math.isfinite(value)


def with_details(item):
    """verl's dict: its other numbers are metrics, and `pred` is what it extracted."""
    rest = {str(key): plain(value) for key, value in item.items() if key not in ("score", "steps", "before")}
    extracted = rest.pop("pred", rest.pop("extracted", None))
    reason = "; ".join(str(value) if key == "reason" else f"{key}: {value}"[:200] for key, value in rest.items())
    score = as_score({"value": item["score"], "reason": reason or None, "extracted": extracted})
    return {**score, "metrics": {key: float(value) for key, value in rest.items() if is_number(value)}}


def as_score(item, is_verl=False):
    """Of a dict with both, verl pays `score`, and `value` is a detail like any other."""
    item = plain(item)
    if isinstance(item, list) and len(item) == 1:
        item = item[0]
    if isinstance(item, Mapping) and "value" in item and not (is_verl and "score" in item):
        notes = {key: str(item[key]) for key in ("reason", "extracted") if item.get(key) is not None}
        return {**as_score(item["value"]), **notes, **({"declined": False} if "reason" in notes else {})}
    if isinstance(item, Mapping) and "score" in item:
        return with_details(item)
    if item is None:
        return {"value": None, "reason": "returned None", "declined": True}
    if not hasattr(item, "__float__"):
        return {"value": None, "reason": f"returned {repr(item)[:80]}, not a number"}
    value = float(item)
    return {"value": value} if math.isfinite(value) else {"value": None, "reason": f"returned {value}"}


def call(function, form, request, loop):
    extras, metrics = {}, {}
    arguments = {
        **request["arguments"],
        "trainer_state": SimpleNamespace(**request["state"]),
        "log_extra": lambda column, values: extras.setdefault(column, []).extend(plain(values)),
        "log_metric": lambda name, value: metrics.setdefault(str(name), []).append(plain(value)),
    }
    result = plain(call_function(function, form, arguments, request["sources"], loop))
    if isinstance(result, (str, bytes, Mapping, set)) or not isinstance(result, Iterable):
        return {"notList": repr(result)[:80], "advice": advice_on(function, form, arguments, "")}
    read = with_steps if request.get("split") else as_score
    scores = [read(item, form != "trl") for item in result]
    for column, values in extras.items():
        for score, value in zip(scores, values):
            score["reason"] = "; ".join(filter(None, [score.get("reason"), f"{column}: {value}"]))
    logged = {name: sum(values) / len(values) for name, values in metrics.items() if all(map(is_number, values))}
    return {"scores": [{**score, "metrics": {**logged, **score.get("metrics", {})}} for score in scores]}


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
    # A process that multiprocessing spawns imports this file again.
    sys.path.append(os.path.dirname(__file__))
    try:
        module, package = load(path)
    except BaseException as error:  # noqa: BLE001 - a user's code may also call exit()
        return send({"fault": describe(error, path)})
    functions = own_functions(module)
    if name is None:
        name = functions[0] if len(functions) == 1 else "reward" if hasattr(module, "reward") else "compute_score"
    function = getattr(module, name, None)
    if not callable(function):
        return send({"functions": functions})
    send({"ready": True, "imports": own_imports(module, package)})

    for line in channel.makefile("rb"):
        request = json.loads(line)
        form = form_of(function, name, request["arguments"])
        try:
            reply = call(function, form, request, loop)
        except BaseException as error:  # noqa: BLE001 - a user's code may also call exit()
            reply = {"fault": describe(error, path, package)}
            reply["fault"]["message"] += advice_on(function, form, request["arguments"], reply["fault"]["message"])
        send(reply)


if __name__ == "__main__":
    main(*sys.argv[1:])

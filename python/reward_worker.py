"""Runs a user's reward function for rlr. Its replies are described in src/parts/shared/external/protocol.ts."""

import asyncio
import math
import sys
from collections.abc import Iterable, Mapping
from types import SimpleNamespace

from rlr_calling import advice_on, call_function, form_of
from rlr_serving import Worker, own_functions, plain
from rlr_snapshot import restored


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
    if "environments" in request:
        arguments["environments"] = restored(request["environments"])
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
    # One loop for the worker's life: clients that the user keeps between calls are tied to it.
    loop = asyncio.new_event_loop()
    asyncio.set_event_loop(loop)
    worker = Worker(path)
    if name is None:
        functions = own_functions(worker.module)
        usual = "reward" if hasattr(worker.module, "reward") else "compute_score"
        name = functions[0] if len(functions) == 1 else usual
    function = worker.function(name)

    for request in worker.requests():
        form = form_of(function, name, request["arguments"])
        try:
            reply = call(function, form, request, loop)
        except BaseException as error:  # noqa: BLE001 - a user's code may also call exit()
            reply = worker.fault(error)
            reply["fault"]["message"] += advice_on(function, form, request["arguments"], reply["fault"]["message"])
        worker.send(reply)


if __name__ == "__main__":
    main(*sys.argv[1:])

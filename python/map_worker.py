"""Runs the function of `dataset.map` for rlr. Its messages are described in src/data/map.ts."""

import asyncio
import datetime
import decimal
import fractions
import inspect
import math
import os
import random
import sys
from collections.abc import Mapping

from rlr_serving import Worker, own_functions, plain


def as_json(value):
    """A whole number that a double would round goes as text, and NaN is an empty cell."""
    value = plain(value)
    if isinstance(value, Mapping):
        return {str(key): as_json(item) for key, item in value.items()}
    if isinstance(value, (list, tuple)):
        return [as_json(item) for item in value]
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if isinstance(value, int) and abs(value) >= 2**53:
        return str(value)
    if isinstance(value, (decimal.Decimal, fractions.Fraction, datetime.date)):
        return str(value)
    if value is None or isinstance(value, (str, int)):
        return value
    raise TypeError(f"a column cannot hold a value of the type {type(value).__name__}")


def takes_index(function):
    """A second parameter with a default may be a setting, such as `split="train"`, so its name decides."""
    kinds = (inspect.Parameter.POSITIONAL_ONLY, inspect.Parameter.POSITIONAL_OR_KEYWORD)
    given = [one for one in inspect.signature(function).parameters.values() if one.kind in kinds]
    return len(given) > 1 and (given[1].default is given[1].empty or given[1].name in ("i", "idx", "index"))


def be_repeatable():
    """Each load must give the same rows, so chance and the order of sets are fixed. The latter takes a restart."""
    if os.environ.get("PYTHONHASHSEED", "random") in ("", "random"):
        os.execve(sys.executable, [sys.executable, "-u", *sys.argv], {**os.environ, "PYTHONHASHSEED": "0"})
    random.seed(0)


def main(path, name=None):
    be_repeatable()
    loop = asyncio.new_event_loop()
    asyncio.set_event_loop(loop)
    worker = Worker(path)
    functions = own_functions(worker.module)
    function = worker.function(name or (functions[0] if len(functions) == 1 else "map"))
    indexed = takes_index(function)

    for request in worker.requests():
        reply = {"results": []}
        for index, row in enumerate(request["rows"], request["start"]):
            try:
                result = function(row, index) if indexed else function(row)
                reply["results"].append(as_json(loop.run_until_complete(result) if inspect.isawaitable(result) else result))
            except BaseException as error:  # noqa: BLE001 - a user's code may also call exit()
                key = error.args[0] if isinstance(error, KeyError) and error.args else None
                reply.update(error=worker.fault(error)["fault"], lacks=key if isinstance(key, str) and key not in row else None)
                break
        worker.send(reply)


if __name__ == "__main__":
    main(*sys.argv[1:])

"""Reasoning Gym's tasks, for two callers: map_worker.py makes rows with `generate`, and the sandbox runs this file to score.

Some scorers evaluate the answer as Python, so `score` must never be called outside the sandbox.
"""

import contextlib
import dataclasses
import datetime
import difflib
import enum
import functools
import hashlib
import io
import json
import os
import random
import signal
import warnings

# One of its dependencies has a page of them.
warnings.simplefilter("ignore", SyntaxWarning)
if __name__ == "__main__":
    # Another imports Matplotlib, which needs a folder that it can write to.
    os.environ["MPLCONFIGDIR"] = os.getcwd()
try:
    from reasoning_gym.factory import DATASETS, create_dataset
    from reasoning_gym.utils import SYSTEM_PROMPTS, extract_answer
except ModuleNotFoundError as error:
    raise ModuleNotFoundError(f"{error}. Run `pip install reasoning-gym` in a virtualenv") from None


def require(name, names, what):
    if name not in names:
        near = difflib.get_close_matches(name, names, 1)
        hint = f'Did you mean "{near[0]}"?' if near else f"Choose from: {', '.join(sorted(names))}"
        raise ValueError(f'there is no {what} "{name}". {hint}')


def like(default, value):
    """YAML has no tuples, enums or times."""
    if isinstance(default, enum.Enum) or isinstance(default, tuple) and isinstance(value, list):
        return type(default)(value)
    return type(default).fromisoformat(value) if isinstance(default, (datetime.date, datetime.time)) else value


@functools.lru_cache(maxsize=256)
def open_task(task, options):
    if task == "composite":
        raise ValueError("mix tasks with dataset.mix")
    require(task, list(DATASETS), "task")
    defaults = {field.name: field.default for field in dataclasses.fields(DATASETS[task][1])}
    given = json.loads(options)
    for name in given:
        require(name, list(defaults), "option")
    return create_dataset(task, **{name: like(defaults[name], value) for name, value in given.items()})


@functools.lru_cache(maxsize=4096)
def make_entry(task, options, index):
    dataset = open_task(task, options)
    # A few tasks draw from the global generator, or print as they work.
    random.seed(f"{dataset.seed} {index}")
    with contextlib.redirect_stdout(io.StringIO()):
        return dataset, dataset[index]


def digest(entry):
    return hashlib.sha256(entry["question"].encode()).hexdigest()[:16]


def readable(value):
    """Metadata as JSON, for formulas and curricula. Scoring does not read this copy."""
    if isinstance(value, dict):
        return {str(key): readable(item) for key, item in value.items()}
    if isinstance(value, (list, tuple, set, frozenset)):
        return [readable(item) for item in value]
    return value if value is None or isinstance(value, (str, int, float)) or hasattr(value, "tolist") else str(value)


def generate(row, index):
    origin = row["reasoning_gym"]
    _, entry = make_entry(origin["task"], json.dumps(origin["options"]), index)
    answer = None if entry["answer"] is None else str(entry["answer"])
    return {
        "system_prompt": SYSTEM_PROMPTS["default"],
        "question": entry["question"],
        "answer": answer,
        "completion": answer and f"<answer>{answer}</answer>",
        "metadata": readable(entry["metadata"]),
        "reasoning_gym": {**origin, "index": index, "question": digest(entry)},
    }


class OutOfTime(BaseException):
    """Not an Exception, which the scorers catch."""


def score(row, seconds):
    """The entry is made again, since JSON would not give `score_answer` its tuples and objects back."""
    origin, text = row["origin"], row["text"]
    dataset, entry = make_entry(origin["task"], json.dumps(origin["options"]), origin["index"])
    if digest(entry) != origin["question"]:
        return {"value": None, "reason": "the installed reasoning-gym makes another problem for this row"}
    answer = extract_answer(text)
    if answer is None and not row["lenient"]:
        return {"value": 0, "extracted": None, "reason": "no <answer> tags"}
    answer = text.strip() if answer is None else answer
    try:
        signal.setitimer(signal.ITIMER_PROF, seconds)
        with contextlib.redirect_stdout(io.StringIO()):
            return {"value": float(dataset.score_answer(answer, entry)), "extracted": answer}
    except BaseException as error:  # noqa: BLE001 - a malformed answer is wrong, and must not escape its score
        return {"value": 0, "extracted": answer, "reason": f"score_answer raised {type(error).__name__}: {error}"[:200]}
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)


def serve():
    """As src/code/resident.ts asks."""

    def expire(*_):
        raise OutOfTime("it took more than sandbox.seconds")

    signal.signal(signal.SIGPROF, expire)
    os.set_blocking(4, True)
    with open(4, "rb", closefd=False) as requests, open(4, "w", closefd=False) as replies:
        print("{}", file=replies, flush=True)
        for request in map(json.loads, requests):
            scores = [score(row, request["seconds"]) for row in request["rows"]]
            print(json.dumps({"scores": scores}), file=replies, flush=True)


if __name__ == "__main__":
    serve()

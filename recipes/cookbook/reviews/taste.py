"""A sentiment classifier stands in for people. Run as a script, it labels the pairs in samples.jsonl."""

import json
from pathlib import Path

from transformers import pipeline

classify = pipeline("text-classification", "distilbert/distilbert-base-uncased-finetuned-sst-2-english")


def taste(completions, **_):
    """The chance that each completion is positive."""
    return [one["score"] if one["label"] == "POSITIVE" else 1 - one["score"] for one in classify(completions)]


if __name__ == "__main__":
    rows = [json.loads(line) for line in Path("samples.jsonl").read_text().splitlines()]
    scores = taste([row["completion"] for row in rows])
    with Path("pairs.jsonl").open("w") as out:
        for at in range(0, len(rows), 2):
            worse, better = sorted([at, at + 1], key=scores.__getitem__)
            if scores[better] - scores[worse] > 0.1:
                pair = {"chosen": rows[better]["completion"], "rejected": rows[worse]["completion"]}
                print(json.dumps({"prompt": rows[at]["prompt"], **pair}), file=out)

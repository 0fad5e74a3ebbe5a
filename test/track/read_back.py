"""Prints what a real reader finds: read_back.py (tensorboard <folder> | mlflow <experiment>)."""

import json
import sys


def tensorboard(folder):
    from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

    events = EventAccumulator(folder, size_guidance={"scalars": 0}).Reload()
    curves = {
        tag: [[one.step, one.value] for one in events.Scalars(tag)]
        for tag in events.Tags()["scalars"]
    }
    texts = events.PluginTagToContent("text")
    return {
        "curves": curves,
        "texts": {
            tag: events.Tensors(tag)[0].tensor_proto.string_val[0].decode()
            for tag in texts
        },
    }


def mlflow(experiment):
    from mlflow import MlflowClient

    client = MlflowClient()

    def describe(run):
        history = {
            key: client.get_metric_history(run.info.run_id, key)
            for key in run.data.metrics
        }
        curves = {
            key: sorted([one.step, one.value] for one in points)
            for key, points in history.items()
        }
        about = {
            "name": run.info.run_name,
            "status": run.info.status,
            "params": run.data.params,
            "tags": run.data.tags,
        }
        return {**about, "curves": curves}

    return [
        describe(run)
        for run in client.search_runs(
            [client.get_experiment_by_name(experiment).experiment_id]
        )
    ]


json.dump(
    {"tensorboard": tensorboard, "mlflow": mlflow}[sys.argv[1]](sys.argv[2]), sys.stdout
)

"""Logs the runs on stdin, [{init, rows}], with the real W&B client to the server in WANDB_BASE_URL."""

import json
import os
import sys

import wandb

# Nothing of this machine is collected, and the client has no address but the test's own.
settings = wandb.Settings(
    x_disable_stats=True,
    x_disable_meta=True,
    x_disable_machine_info=True,
    x_stats_coreweave_metadata_base_url=os.environ["WANDB_BASE_URL"],
    disable_git=True,
    disable_code=True,
    x_save_requirements=False,
    console="off",
    init_timeout=60,
)
for given in json.load(sys.stdin):
    with wandb.init(resume="allow", settings=settings, **given["init"]) as run:
        for name in {name for row in given["rows"] for name in row} - {"step"}:
            run.define_metric(name, step_metric="step")
        for row in given["rows"]:
            run.log(row)

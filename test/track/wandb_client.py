"""Logs the rows on stdin with the real W&B client, to the server in WANDB_BASE_URL: wandb_client.py <run id>."""

import json
import os
import sys

import wandb

given = json.load(sys.stdin)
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
with wandb.init(id=sys.argv[1], resume="allow", settings=settings, **given["init"]) as run:
    for row in given["rows"]:
        for name in row.keys() - {"step"}:
            run.define_metric(name, step_metric="step")
        run.log(row)

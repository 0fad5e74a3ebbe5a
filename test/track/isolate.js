import { join } from 'node:path';
import { scratch } from '../support/scratch.js';

/** Leaves no variable or saved login that could lead to a real tracker. */
export function isolate(variables = {}) {
  for (const name of Object.keys(process.env)) if (/^(WANDB|MLFLOW|TENSORBOARD)_/.test(name)) delete process.env[name];
  const home = scratch();
  const saved = { WANDB_CONFIG_DIR: home, WANDB_DIR: home, NETRC: join(home, 'netrc'), RLR_CACHE: join(home, 'cache') };
  Object.assign(process.env, saved, { WANDB_BASE_URL: 'http://127.0.0.1:1' }, variables);
  return home;
}

import { join } from 'node:path';
import { loadTask } from '../../dist/data/task.js';
import { silentReporter } from '../../dist/util/reporter.js';
import { frozen } from '../support/frozen.js';
import { scratch } from '../support/scratch.js';

export const quiet = frozen({ reporter: silentReporter });

/** A supervision that keeps its warnings. */
export function listening() {
  const warnings = [];
  return { warnings, reporter: { ...silentReporter, warn: (message) => warnings.push(message) } };
}

export const jsonl = (rows) => rows.map((row) => `${JSON.stringify(row)}\n`).join('');
export const fileWith = (name, content) => join(scratch({ [name]: content }), name);
export const taskOf = (rows, spec = {}, supervision = quiet) =>
  loadTask({ source: fileWith('rows.jsonl', jsonl(rows)), ...spec }, supervision);
export const pairs = (problems) => problems.map(({ prompt, answer }) => [prompt, answer]);
export const userError = (message) => ({ name: 'UserError', message });

/** Empty caches, and addresses that cannot be fetched, until the test serves its own. */
export function isolate(variables = {}) {
  const blank = { RLR_DATA: '', HF_HUB_CACHE: '', HUGGINGFACE_HUB_CACHE: '', HF_HUB_OFFLINE: '', HF_TOKEN_PATH: '' };
  const folders = { RLR_CACHE: scratch(), HF_HOME: scratch(), HF_TOKEN: '' };
  Object.assign(process.env, blank, folders, { RLR_DATA_MIRROR: 'unset', HF_ENDPOINT: 'unset' }, variables);
}

// Time and peak memory of `rlr train` on a large dataset, beside those on a tenth of it and on a handful of rows.
import { closeSync, openSync, rmSync, writeFileSync, writeSync } from 'node:fs';
import { join } from 'node:path';
import { root, run, scratch, show, showUnder } from './support.js';

const ROWS_PER_WRITE = 1000;
const STORY = 'A baker sells rolls by the tray, and counts what is left each evening. '.repeat(3);
const WORKING = 'Start from what was baked, then take away what was sold during the day. '.repeat(7);
const REPORT_USAGE = `data:text/javascript,process.on('exit', () => console.log(JSON.stringify(process.resourceUsage())))`;

const RECIPE = `model: {shape: {layers: 2, width: 32, heads: 2, mlp: 64, context: 512}}
dataset: {validation: 100}
algorithm: grpo
rewards: [math, random]
rollout: {prompts: 8, group: 4, max_tokens: 8}
train: {steps: 5}
`;

/** About 830 bytes, as a word problem with its solution has. */
const cellsOf = (at) => ({
  id: `row-${at}`,
  prompt: `${STORY}She baked ${at + 7} and sold 7. How many are left?`,
  solution: WORKING,
  answer: String(at),
});

const FORMATS = {
  jsonl: { header: '', line: (cells) => JSON.stringify(cells) },
  csv: { header: 'id,prompt,solution,answer\n', line: (cells) => `"${Object.values(cells).join('","')}"` },
};

function writeRows(path, { header, line }, bytes) {
  const descriptor = openSync(path, 'w');
  let rows = 0;
  for (let written = writeSync(descriptor, header); written < bytes;)
    written += writeSync(
      descriptor,
      Array.from({ length: ROWS_PER_WRITE }, () => `${line(cellsOf(rows++))}\n`).join(''),
    );
  closeSync(descriptor);
  return rows;
}

function measure(format, bytes) {
  const [recipe, data] = [join(scratch, 'large.yaml'), join(scratch, `large.${format}`)];
  writeFileSync(recipe, RECIPE);
  const rows = writeRows(data, FORMATS[format], bytes);
  const train = ['train', recipe, '--set', `dataset.source=${data}`, '--threads', '1'];
  const folders = { RLR_STORE: join(scratch, 'large-runs'), RLR_CACHE: join(scratch, 'large-cache') };
  const { stdout } = run(process.execPath, ['--import', REPORT_USAGE, join(root, 'bin/rlr.js'), ...train], folders);
  rmSync(data);
  const { maxRSS, userCPUTime, systemCPUTime } = JSON.parse(stdout.trim().split('\n').at(-1));
  const cost = { megabytes: (maxRSS * 1024) / 1e6, seconds: (userCPUTime + systemCPUTime) / 1e6 };
  show(`${format}, ${rows} rows`, `${cost.megabytes.toFixed(0)} MB, ${cost.seconds.toFixed(1)} s of CPU`);
  return cost;
}

/** RLR_BENCH_FORMAT=csv measures CSV, and RLR_BENCH_BYTES another size. */
export function dataset() {
  const { RLR_BENCH_FORMAT: format = 'jsonl', RLR_BENCH_BYTES: bytes = 1e9 } = process.env;
  const [least, tenth, whole] = [1, bytes / 10, bytes].map((size) =>
    measure(format, FORMATS[format].header.length + Number(size)),
  );
  const growth = (key) => (whole[key] - least[key]) / (tenth[key] - least[key]);
  showUnder(`extra memory for ${bytes / 1e6} MB`, whole.megabytes - least.megabytes, 1000, ' MB', 0);
  showUnder('extra memory, over that for a tenth', growth('megabytes'), 10, ' times', 1);
  showUnder('extra time, over that for a tenth', growth('seconds'), 10, ' times', 1);
}

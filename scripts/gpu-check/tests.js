// The tests of test/device/cuda on the real GPU, plainly and under compute-sanitizer.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, readdirSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { root, Skipped } from '../../bench/support.js';
import { attempt, report, section } from './report.js';

const NODE = [process.execPath, '--test-reporter=tap'];

const SANITIZED = { memcheck: ['kernels', 'policy', 'model'], racecheck: ['kernels', 'policy'] };

/** Tests that all skip, for want of a GPU, have not passed. */
async function runTests([command, ...args], label = '') {
  const env = { ...process.env, RLR_CUDA: section.rehearse ? 'emulate' : 'gpu' };
  const child = spawn(command, args, { cwd: root, env, stdio: ['ignore', 'pipe', 'inherit'] });
  let output = '';
  child.stdout.setEncoding('utf8').on('data', (text) => {
    output += text;
    process.stdout.write(text.replace(/^(?=.)/gm, label));
  });
  const [code, signal] = await once(child, 'close');
  const count = (name) => Number(new RegExp(`^# ${name} (\\d+)$`, 'm').exec(output)?.[1] ?? 0);
  const [passed, failed, skipped] = [count('pass'), count('fail') + count('cancelled'), count('skipped')];
  const failures = output.match(/(?<=^ *not ok \d+ - ).*/gm) ?? [];
  for (const name of failures) console.log(`${label}failed: ${name}`);
  return {
    output,
    figure: `${passed} passed, ${failed} failed, ${skipped} skipped${signal ? `, ${signal}` : ''}`,
    met: code === 0 && passed > 0,
    details: { passed, failed, skipped, failures, code, signal },
  };
}

function findSanitizer() {
  const { PATH = '', CUDA_HOME, CUDA_PATH } = process.env;
  const toolkits = [CUDA_HOME, CUDA_PATH, '/usr/local/cuda'].filter(Boolean).map((folder) => join(folder, 'bin'));
  const found = [...PATH.split(delimiter), ...toolkits]
    .map((folder) => join(folder, 'compute-sanitizer'))
    .find(existsSync);
  if (!found) throw new Skipped('needs compute-sanitizer, from the CUDA toolkit');
  return found;
}

async function sanitize(sanitizer, tool, file) {
  // A call that fails is no fault here: running out of memory is one.
  const flags = ['--tool', tool, '--error-exitcode', '9', '--print-limit', '20', '--report-api-errors', 'no'];
  // Racecheck is too slow on cuBLASLt's kernels, and crashes if it is told to pass them by. So it goes without them.
  const products = tool === 'racecheck' ? ['env', 'RLR_TEST_OWN_PRODUCTS=1'] : [];
  const command = [...products, sanitizer, ...flags, ...NODE, `test/device/cuda/${file}.cuda.test.js`];
  const { output, figure, met, details } = await runTests(command, `${tool} of ${file}: `);
  const summaries = [...output.matchAll(/(?:ERROR|RACECHECK) SUMMARY: (\d+) (errors?|hazards?)/g)];
  const found = summaries.map(([, count, what]) => `${count} ${what}`).join(', ') || 'no summary';
  const clean = summaries.length > 0 && summaries.every(([, count]) => count === '0');
  report(`${tool} of ${file}`, `${found}; ${figure}`, { limit: 'none', met: met && clean, details });
}

export default {
  async kernels() {
    const files = readdirSync(join(root, 'test/device/cuda')).filter((name) => name.endsWith('.cuda.test.js'));
    const { figure, met, details } = await runTests([
      ...NODE,
      '--test',
      ...files.map((name) => `test/device/cuda/${name}`),
    ]);
    report('test/device/cuda', figure, { limit: 'none fails', met, details });
  },

  async sanitizer() {
    if (section.rehearse) throw new Skipped('compute-sanitizer needs a real GPU');
    const sanitizer = findSanitizer();
    const runs = Object.entries(SANITIZED).flatMap(([tool, files]) =>
      files.map((file) => attempt(`${tool} of ${file}`, () => sanitize(sanitizer, tool, file))),
    );
    await Promise.all(runs);
  },
};

// Python programs: running one, or its tests, in the sandbox.
import { spawnSync } from 'node:child_process';
import { fileURLToPath } from 'node:url';
import { isRecord } from '../util/collections.js';
import { RunError } from '../util/errors.js';
import { hashValue } from '../util/hash.js';
import { pythonFeedback } from './feedback.js';
import type { Language } from './language.js';
import { programIn } from './program.js';
import { pythonPhrasing } from './puzzles.js';
import { requireSandbox, runScript, runTests } from './sandbox.js';
import type { Exit } from './sandbox.js';
import type { SandboxSettings } from './settings.js';
import { isStream } from './types.js';
import type { Case, Running, StreamCase, Suite, TestResult } from './types.js';

const REMEMBERED_RUNS = 4096;
const LIMITS = { time: 'out of time', output: 'too much output', threads: 'too many threads' };

/** The reward and the checker ask about the same programs. */
const remembered = new Map<string, TestResult[]>();
const underWay = new Map<string, Promise<TestResult[]>>();

function remember(key: string, results: TestResult[]): TestResult[] {
  if (remembered.size >= REMEMBERED_RUNS) remembered.delete(remembered.keys().next().value!);
  remembered.set(key, results);
  return results;
}

function casesIn(text: string): Case[] {
  const lines = new Set(text.split('\n').map((line) => line.trim()));
  return [...lines].flatMap((line) => {
    if (!/^assert\b/.test(line)) return [];
    const [, call = line, expected = ''] = /^assert\s+(\w+\(.*\))\s*==\s*(.+)$/.exec(line) ?? [];
    return { call, expected };
  });
}

function show(test: Case): string {
  if (typeof test === 'string') return test;
  if (isStream(test)) return `${JSON.stringify(test.input)} -> ${JSON.stringify(test.output)}`;
  if ('args' in test) return `${test.name}(${test.args.slice(1, -1)}) -> ${test.results.slice(1, -1)}`;
  return test.expected ? `assert ${test.call} == ${test.expected}` : test.call;
}

const tidy = (output: string): string => output.replace(/[ \t\r]+$/gm, '').trim();

/** Why a script failed, for the model to read. */
export const failureOf = ({ limit, stderr }: Exit): string =>
  limit ? LIMITS[limit] : stderr.trim().split('\n').at(-1)!.slice(0, 400) || 'the program exited with an error';

async function testStreams(program: string, cases: StreamCase[], { sandbox, signal }: Running) {
  const results: TestResult[] = [];
  let timedOut = false;
  for (const { input, output } of cases) {
    // Each has the whole limit, so after one runs out the others are not tried.
    if (timedOut) {
      results.push({ passed: false, detail: LIMITS.time });
      continue;
    }
    const exit = await runScript(
      { role: 'run_script', program, input, expected: 2 * Buffer.byteLength(output ?? '') },
      sandbox,
      signal,
    );
    const printed = tidy(exit.stdout);
    timedOut = exit.limit === 'time';
    if (!exit.ok) results.push({ passed: false, detail: failureOf(exit) });
    else if (output === undefined) results.push({ passed: true, value: printed });
    else if (printed === tidy(output)) results.push({ passed: true });
    else results.push({ passed: false, detail: `printed ${JSON.stringify(printed.slice(0, 200))}` });
  }
  return results;
}

const jobOf = (suite: Suite) => {
  const { cases, setup = '', starter = '', entries = [], classes = [], given = '' } = suite;
  return { cases: cases.filter((test) => !isStream(test)), setup, starter, entries, classes, given };
};

/** The first report on a suite, which comes before any program is loaded. */
function faultIn(report: unknown, { limit, stderr }: Exit): string | null {
  if (isRecord(report)) return report.ungradable as string | null;
  return `the tests could not be read (${limit ? LIMITS[limit] : stderr.trim().split('\n').at(-1)})`;
}

/** For each suite, why no program could pass it, or null. */
export async function faultsIn(suites: Suite[], running: Running): Promise<(string | null)[]> {
  if (suites.length === 0) return [];
  const exit = await runScript({ role: 'run_tests', suites: suites.map(jobOf) }, running.sandbox, running.signal);
  // If it was cut short, it goes on from there.
  const faults = suites.slice(0, exit.reports.length || 1).map((_, at) => faultIn(exit.reports[at], exit));
  return [...faults, ...(await faultsIn(suites.slice(faults.length), running))];
}

async function runSuite(program: string, suite: Suite, running: Running): Promise<TestResult[]> {
  const { cases } = suite;
  const failed = (fault: string | null): TestResult[] =>
    cases.map(() => (fault ? { passed: false, detail: fault, ungradable: true } : { passed: false }));
  if (cases.every(isStream)) return program ? testStreams(program, cases, running) : failed(null);
  if (!program) return failed((await faultsIn([suite], running))[0]!);
  const exit = await runTests({ role: 'run_tests', program, ...jobOf(suite) }, running.sandbox, running.signal);
  const {
    reports: [first, ...reports],
    limit,
  } = exit;
  const fault = faultIn(first, exit);
  if (fault) return failed(fault);
  return cases.map((_, at) => {
    const report = reports[at];
    const result = isRecord(report) ? (report as unknown as TestResult) : undefined;
    const cutShort = !result || result.detail === 'the program ended';
    return cutShort ? { passed: false, detail: limit ? LIMITS[limit] : 'the program ended' } : result;
  });
}

const keyOf = (program: string, suite: Suite, sandbox: SandboxSettings = {}): string =>
  hashValue([program, suite, sandbox]);

export const python: Language = {
  name: 'python',
  feedback: pythonFeedback,
  phrasing: pythonPhrasing,
  require: requireSandbox,
  programIn,
  casesIn,
  show,
  async test(program, suite, running) {
    const key = keyOf(program, suite, running.sandbox);
    const known = remembered.get(key) ?? underWay.get(key);
    if (known) return known;
    const run = runSuite(program, suite, running).then((results) => remember(key, results));
    underWay.set(key, run);
    return run.finally(() => underWay.delete(key));
  },
  testNow(program, suite, sandbox) {
    const key = keyOf(program, suite, sandbox);
    const known = remembered.get(key);
    if (known) return known;
    const worker = fileURLToPath(new URL('./test-worker.js', import.meta.url));
    const input = JSON.stringify({ program, suite, sandbox });
    const { status, stdout, stderr } = spawnSync(process.execPath, [worker], { input, encoding: 'utf8' });
    if (status !== 0) throw new RunError(`the tests could not be run: ${stderr.trim()}`);
    return remember(key, JSON.parse(stdout) as TestResult[]);
  },
};

// Runs the roles of python/sandbox/ in limited processes.
import { spawn } from 'node:child_process';
import type { ChildProcess } from 'node:child_process';
import { once } from 'node:events';
import { closeSync, mkdtempSync, openSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { availableParallelism, tmpdir } from 'node:os';
import { join } from 'node:path';
import type { Duplex } from 'node:stream';
import { setTimeout as sleep } from 'node:timers/promises';
import { parseBytes } from '../util/bytes.js';
import { range } from '../util/collections.js';
import { Interrupted, messageOf, RunError, UserError } from '../util/errors.js';
import { jsonIn } from '../util/json.js';
import { limiter } from '../util/waiting.js';
import { commandFor, NoSandbox } from './command.js';
import type { Command } from './command.js';
import { DEFAULT_SANDBOX } from './settings.js';
import type { SandboxSettings } from './settings.js';

const MOST_OUTPUT_BYTES = 1 << 20;
const CLOCK_FACTOR = 3;
const TICK_MS = 250;
const START_SECONDS = 60;
const RESIDENT_SECONDS = 1e9;
const MOST_THREADS = 1024;
const STARTS = 3;
/** How many times `seconds` a process may take in all, where messages take much of it. */
const MESSAGES_FACTOR = 10;
const LEAST_MEMORY = 64e6;
/** As a shell reports SIGKILL and SIGXCPU, which RLIMIT_CPU sends. */
const OUT_OF_TIME: unknown[] = [137, 152, 'SIGKILL', 'SIGXCPU'];

export type Job = {
  role: 'run_script' | 'run_solution' | 'run_tests';
  input?: string;
  /** Bytes that it may print beyond the usual limit. */
  expected?: number;
} & Record<string, unknown>;

export interface Exit {
  ok: boolean;
  stdout: string;
  stderr: string;
  /** The limit that ended it. */
  limit?: 'time' | 'output' | 'threads';
  /** From `run_tests`, the only role that can write them. */
  reports: unknown[];
}

/** `killed` is by a signal that was neither rlr's nor the limit's. */
type Ending = Exit & { killed: boolean };

const commands = new Map<string, Command>();
/** One program to a core, so that the limits on time mean the same in any batch. */
const limited = limiter(availableParallelism());

function commandOf(settings: SandboxSettings): Command {
  const key = JSON.stringify([settings.isolation, settings.python, process.env.PATH]);
  if (!commands.has(key)) commands.set(key, commandFor(settings));
  return commands.get(key)!;
}

function killGroup({ pid }: ChildProcess): void {
  try {
    if (pid) process.kill(-pid, 'SIGKILL');
  } catch {
    // It has already gone.
  }
}

/** Of the process that bwrap started. The kernel's own limit on them does not bind root. */
function threadsOf({ pid }: ChildProcess): number {
  try {
    const inner = parseInt(readFileSync(`/proc/${pid}/task/${pid}/children`, 'utf8'));
    return statSync(`/proc/${inner}/task`).nlink - 2;
  } catch {
    // There is none yet, or none any more.
    return 0;
  }
}

/** Descriptors of a real file with no name, since programs ask for the size of their input, or map it. */
function fileOf(text: string, count: number): number[] {
  const folder = mkdtempSync(join(tmpdir(), 'rlr-input-'));
  try {
    writeFileSync(join(folder, 'input'), text);
    return range(count).map(() => openSync(join(folder, 'input'), 'r'));
  } finally {
    rmSync(folder, { recursive: true });
  }
}

/**
 * Descriptor 3 carries the job and the reports, 4 is `peer` or a new socket for one, and 5 the filter. From 6, bwrap
 * copies the input to /dev/stdin, which is then a plain file that cannot be written.
 */
async function start(
  { input, expected = 0, ...job }: Job,
  settings: SandboxSettings,
  peer?: Duplex,
  signal?: AbortSignal,
) {
  const { file, args, env, filter } = commandOf(settings);
  const { seconds = DEFAULT_SANDBOX.seconds, memory = DEFAULT_SANDBOX.memory } = settings;
  const inputs = input === undefined ? [] : fileOf(input, filter ? 2 : 1);
  const [stdin = 'pipe', ...copied] = inputs;
  const folder = filter ? undefined : mkdtempSync(join(tmpdir(), 'rlr-code-'));
  const tidy = (): void => void (folder && rmSync(folder, { recursive: true, force: true }));
  const child = spawn(file, copied.length > 0 ? ['--file', '6', '/dev/stdin', ...args] : args, {
    env,
    cwd: folder ?? '/',
    // A session of its own, so that it has no terminal, and a group to kill.
    detached: true,
    stdio: [stdin, 'pipe', 'pipe', 'pipe', peer ?? 'pipe', 'pipe', ...copied],
  });
  for (const descriptor of inputs) closeSync(descriptor);
  if (!child.pid) await once(child, 'spawn').finally(tidy);
  const streams = child.stdio as unknown as (Duplex | null)[];
  for (const stream of streams) stream?.on('error', () => {});
  streams[0]?.end();
  streams[3]!.write(`${JSON.stringify({ ...job, seconds, memory: parseBytes(memory) })}\n`);
  streams[5]!.end(filter);

  let limit: Exit['limit'];
  let stopped = false;
  const stop = (why?: Exit['limit']): void => {
    stopped = true;
    limit ??= why;
    killGroup(child);
    // Without a sandbox, a child of its own may have left the group, and may hold these open.
    if (folder) for (const stream of streams) stream?.destroy();
  };
  const chunks: Buffer[][] = [1, 2, 3].map((descriptor) => {
    const kept: Buffer[] = [];
    let room = MOST_OUTPUT_BYTES + expected;
    streams[descriptor]!.on('data', (chunk: Buffer) => {
      if (room > 0) kept.push(chunk.subarray(0, room));
      if ((room -= chunk.length) < 0) stop('output');
    });
    return kept;
  });
  // In ticks, so that a program is not charged while generation holds the event loop, or rlr is suspended.
  let [ms, mostMs] = [0, 1000 * START_SECONDS];
  streams[3]!.once('data', () => ([ms, mostMs] = [0, 1000 * CLOCK_FACTOR * seconds]));
  const clock = setInterval(() => {
    if ((ms += TICK_MS) === mostMs) stop('time');
    if (threadsOf(child) > MOST_THREADS) stop('threads');
  }, TICK_MS);
  const abort = (): void => stop();
  signal?.addEventListener('abort', abort);
  if (folder) child.on('exit', () => killGroup(child));

  const exit = new Promise<Ending>((resolve, reject) => {
    child.on('error', (error) => reject(new RunError(messageOf(error))));
    child.on('close', (code, killer) => {
      const [stdout = '', stderr = '', control = ''] = chunks.map((kept) => Buffer.concat(kept).toString());
      const [ready, ...lines] = control.split('\n').slice(0, -1);
      const reports = lines.map(jsonIn).filter((report) => report !== undefined);
      if (signal?.aborted) return reject(new Interrupted());
      // A sandbox that fails to start must never pass for a wrong program.
      const dismissed = stopped && !limit;
      if (!ready && !dismissed)
        return reject(new RunError(stderr.trim() || `it ended with ${killer ?? code} before it was ready`));
      const killed = !stopped && (killer !== null || code === 137) && ms < 800 * seconds;
      if (OUT_OF_TIME.includes(code ?? killer)) limit ??= 'time';
      resolve({ ok: code === 0 && !limit, stdout, stderr, limit, killed, reports });
    });
  }).finally(() => {
    clearInterval(clock);
    signal?.removeEventListener('abort', abort);
    tidy();
  });
  return { exit, socket: streams[4]!, stop };
}

/**
 * No program runs before its sandbox is ready, so a failure until then is tried again, and then thrown. A kill after
 * that is tried once more, and then stands, since a program can kill itself.
 */
async function retried(attempt: () => Promise<Ending>, signal?: AbortSignal): Promise<Exit> {
  for (let [failures, kills] = [0, 0]; ;) {
    if (signal?.aborted) throw new Interrupted();
    try {
      const { killed, ...exit } = await attempt();
      if (!killed || kills++ > 0) return exit;
    } catch (error) {
      if (error instanceof UserError || error instanceof Interrupted) throw error;
      if (++failures === STARTS)
        throw new RunError(`the sandbox did not start in ${STARTS} tries:\n${messageOf(error)}`);
      await sleep(TICK_MS * failures);
    }
  }
}

export function runScript(job: Job, settings: SandboxSettings = {}, signal?: AbortSignal): Promise<Exit> {
  async function attempt(): Promise<Ending> {
    const { exit, socket } = await start(job, settings, undefined, signal);
    socket.destroy();
    return exit;
  }
  return limited(() => retried(attempt, signal));
}

/** A program that stays, and speaks on descriptor 4. The caller limits the time of each request, and must stop it. */
export const startResident = (program: string, settings: SandboxSettings): ReturnType<typeof start> =>
  start({ role: 'run_script', program }, { ...settings, seconds: RESIDENT_SECONDS });

/** The tests in one sandbox and the solution in another, with a socket between them. */
export function runTests(job: Job, settings: SandboxSettings = {}, signal?: AbortSignal): Promise<Exit> {
  const { seconds: own_seconds = DEFAULT_SANDBOX.seconds } = settings;
  async function attempt(seconds: number): Promise<Ending> {
    const limits = { ...settings, seconds };
    const solution = await start({ role: 'run_solution', own_seconds }, limits, undefined, signal);
    const tests = start({ ...job, own_seconds }, limits, solution.socket, signal).finally(() =>
      solution.socket.destroy(),
    );
    // The solution then exits by itself, unless it is stuck.
    let grace: NodeJS.Timeout | undefined;
    const ended = tests.then(({ exit }) => exit).finally(() => (grace = setTimeout(solution.stop, 1000)));
    await Promise.allSettled([ended, solution.exit]);
    clearTimeout(grace);
    const [own, other] = [await ended, await solution.exit];
    return { ...own, limit: own.limit ?? other.limit, killed: own.killed || other.killed };
  }
  return limited(async () => {
    let exit = await retried(() => attempt(own_seconds), signal);
    // The kernel's limit counts messages too. If they took much of it, it is raised, and each side counts its own time.
    if (exit.limit === 'time' && exit.reports.includes('talkative'))
      exit = await retried(() => attempt(MESSAGES_FACTOR * own_seconds), signal);
    return { ...exit, reports: exit.reports.filter((report) => report !== 'talkative') };
  });
}

const proven = new Set<string>();

/** Throws a user error unless a program runs under these settings. */
export async function requireSandbox(settings: SandboxSettings = {}): Promise<void> {
  const key = JSON.stringify([settings, process.env.PATH]);
  if (proven.has(key)) return;
  if (parseBytes(settings.memory ?? DEFAULT_SANDBOX.memory) < LEAST_MEMORY)
    throw new UserError(`sandbox.memory is ${settings.memory}, but Python itself needs 64MB.`);
  const job: Job = { role: 'run_script', program: 'print(6 * 7)' };
  const failure = await runScript(job, { ...settings, seconds: DEFAULT_SANDBOX.seconds }).then(
    ({ stdout, stderr }) => (stdout.trim() === '42' ? undefined : stderr),
    (error: unknown) => {
      if (error instanceof RunError) return error.message;
      throw error;
    },
  );
  if (failure === undefined) return void proven.add(key);
  const why = failure.trim().split('\n').at(-1)!.replace(/\.$/, '') || 'Python did not start';
  throw settings.isolation === 'none' ? new UserError(`Python cannot run a model's code: ${why}.`) : new NoSandbox(why);
}

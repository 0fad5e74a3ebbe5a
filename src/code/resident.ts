// A program that is too slow to load for each call, kept running in sandboxes.
import { createInterface } from 'node:readline';
import { isRecord } from '../util/collections.js';
import { Interrupted, messageOf, UserError } from '../util/errors.js';
import { jsonIn } from '../util/json.js';
import { timedOut, untilAborted, within } from '../util/waiting.js';
import { requireSandbox, startResident } from './sandbox.js';
import type { SandboxSettings } from './settings.js';

const SECONDS_TO_LOAD = 300;

interface Resident {
  /** Sends the request, if there is one, and waits for a line. Whatever else happens ends the program, and is thrown. */
  ask(request: unknown, seconds: number, signal?: AbortSignal): Promise<Record<string, unknown>>;
  stop(): Promise<unknown>;
}

async function launch(program: string, settings: SandboxSettings): Promise<Resident> {
  const { exit, socket, stop } = await startResident(program, settings);
  const ended = exit.then(({ stderr }) => stderr.trim().split('\n').at(-1)!, messageOf);
  const reader = createInterface({ input: socket }).on('error', () => {});
  const lines = reader[Symbol.asyncIterator]();
  async function next(): Promise<Record<string, unknown>> {
    const line = await lines.next().catch(() => undefined);
    if (!line || line.done) throw new Error((await ended) || 'the sandbox ended');
    const reply = jsonIn(line.value);
    if (!isRecord(reply)) throw new Error('the sandbox sent something other than a reply');
    return reply;
  }
  return {
    ask(request, seconds, signal) {
      if (request !== undefined) socket.write(`${JSON.stringify(request)}\n`);
      const reply = within(seconds, next, () => new Error(timedOut(seconds)));
      return untilAborted(reply, signal).catch((error: unknown) => {
        stop();
        throw error;
      });
    },
    stop: () => (stop(), ended),
  };
}

/** `program` writes a JSON object on a line of descriptor 4 once it has loaded, and then one for each line that it reads there. */
export class ResidentPool {
  private readonly all = new Set<Resident>();
  private readonly idle: Resident[] = [];

  constructor(
    private readonly program: string,
    private readonly settings: SandboxSettings,
    private readonly label: string,
  ) {}

  /** Throws where there is no sandbox, or the program does not load in it. */
  async call(request: unknown, seconds: number, signal?: AbortSignal): Promise<{ reply: object } | { lost: string }> {
    const resident = this.idle.pop() ?? (await this.start(signal));
    try {
      const reply = await resident.ask(request, seconds, signal);
      this.idle.push(resident);
      return { reply };
    } catch (error) {
      await resident.stop();
      this.all.delete(resident);
      if (error instanceof Interrupted) throw error;
      return { lost: messageOf(error) };
    }
  }

  async close(): Promise<void> {
    await Promise.all([...this.all].map((resident) => resident.stop()));
  }

  private async start(signal?: AbortSignal): Promise<Resident> {
    await requireSandbox(this.settings);
    const resident = await launch(this.program, this.settings);
    this.all.add(resident);
    await resident.ask(undefined, SECONDS_TO_LOAD, signal).catch((error: unknown) => {
      if (error instanceof Interrupted) throw error;
      throw new UserError(
        `${this.label} did not load in the sandbox, under ${this.settings.python}: ${messageOf(error)}`,
      );
    });
    return resident;
  }
}

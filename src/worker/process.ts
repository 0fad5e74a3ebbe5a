import { spawn, type ChildProcess } from 'node:child_process';
import type { Socket } from 'node:net';
import { createInterface } from 'node:readline';
import { setTimeout as sleep } from 'node:timers/promises';
import { hideSecrets } from '../util/secrets.js';
import { printable } from '../util/terminal-text.js';
import { CHANNEL } from './protocol.js';

/** How long a worker that was asked to leave has for its exit handlers, and its last output to arrive. */
const GRACE_MS = 1000;

/**
 * Kills a process group when its own input closes, which happens however rlr ends. It is a process apart because a
 * worker that is stuck in a loop, or in C, can notice nothing.
 */
const GUARD_SCRIPT = 'read -r line; kill -s KILL -- "-$1"';

export type Heard<Message> =
  | { kind: 'message'; message: Message }
  | { kind: 'ended'; how: string; error?: Error }
  | { kind: 'late' }
  | { kind: 'aborted' };

/** A child in a process group of its own, out of Ctrl-C's reach. An idle one does not keep Node running. */
export class WorkerProcess {
  private readonly child: ChildProcess;
  private readonly guard: ChildProcess | undefined;
  private readonly channel: Socket;
  private readonly closed: Promise<unknown>;
  private ending: Heard<never> | undefined;
  private listener: ((heard: Heard<unknown>) => void) | undefined;
  /** Lines that came while no one listened. */
  private readonly unheard: Heard<unknown>[] = [];
  private killed = false;

  constructor(command: string, args: readonly string[]) {
    this.child = spawn(command, args, { detached: true, stdio: ['ignore', 'pipe', 'pipe', 'pipe'] });
    this.closed = new Promise((resolve) => this.child.once('close', resolve));
    this.child.on('error', (error) => this.end({ kind: 'ended', how: error.message, error }));
    this.child.on('exit', () => this.kill());
    // Waiting for 'close' lets its last words through, but a grandchild that left the group can hold that off.
    this.child.on('exit', (code, signal) => {
      const how = signal ? `was killed by ${signal}` : `exited with code ${code}`;
      const grace = sleep(GRACE_MS, undefined, { ref: false });
      // A scheduler signals each process of a job in turn. rlr's own must drop the step before a reward counts as missing.
      const heardAll = signal === 'SIGTERM' ? grace : Promise.race([this.closed, grace]);
      void heardAll.then(() => this.end({ kind: 'ended', how }));
    });

    if (this.child.pid !== undefined) {
      const guardArgs = ['-c', GUARD_SCRIPT, 'rlr-guard', String(this.child.pid)];
      this.guard = spawn('/bin/sh', guardArgs, { detached: true, stdio: ['pipe', 'ignore', 'ignore'] });
      this.guard.on('error', (error) => this.end({ kind: 'ended', how: `has no guard: ${error.message}` })).unref();
    }

    for (const output of [this.child.stdout, this.child.stderr] as Socket[]) {
      // By the line, so that no secret comes in two pieces.
      createInterface({ input: output }).on('line', (line) =>
        process.stderr.write(`${printable(hideSecrets(line))}\n`),
      );
      output.unref();
    }
    this.channel = this.child.stdio[CHANNEL] as Socket;
    // A broken channel means that the worker died, which 'exit' reports better.
    this.channel.on('error', () => {}).unref();
    createInterface({ input: this.channel })
      .on('error', () => {})
      .on('line', (line) => this.receive(line));
    this.child.unref();
  }

  get alive(): boolean {
    return !this.killed;
  }

  send(request: unknown): void {
    this.channel.write(`${JSON.stringify(request)}\n`);
  }

  /** Waits for the worker's next line. If anything else comes first, the worker is killed. */
  listen<Message>(seconds: number, signal?: AbortSignal): Promise<Heard<Message>> {
    return new Promise((resolve) => {
      const settle = (heard: Heard<unknown>): void => {
        clearTimeout(timer);
        signal?.removeEventListener('abort', abort);
        this.listener = undefined;
        if (heard.kind !== 'message') this.kill();
        resolve(heard as Heard<Message>);
      };
      const abort = (): void => settle({ kind: 'aborted' });
      // If rlr itself was busy, a reply that came in time is still unread: input is polled before immediates run.
      const expire = (): void => void setImmediate(() => this.listener === settle && settle({ kind: 'late' }));
      const timer = setTimeout(expire, seconds * 1000);
      this.listener = settle;
      signal?.addEventListener('abort', abort);
      if (signal?.aborted) abort();
      else if (this.unheard.length > 0) settle(this.unheard.shift()!);
      else if (this.ending) settle(this.ending);
    });
  }

  /** Resolves once the worker and whatever it started are gone. */
  async close(): Promise<void> {
    const grace = setTimeout(() => this.kill(), GRACE_MS);
    const patience = new AbortController();
    this.channel.end();
    await Promise.race([this.closed, sleep(2 * GRACE_MS, undefined, { signal: patience.signal })]);
    patience.abort();
    clearTimeout(grace);
  }

  private receive(line: string): void {
    try {
      const heard = { kind: 'message', message: JSON.parse(line) as unknown } as const;
      if (this.listener) this.listener(heard);
      else this.unheard.push(heard);
    } catch {
      this.end({ kind: 'ended', how: `wrote to descriptor ${CHANNEL}, which is rlr's` });
    }
  }

  private end(ending: Heard<never>): void {
    this.kill();
    this.ending ??= ending;
    this.listener?.(this.ending);
  }

  private kill(): void {
    if (this.killed) return;
    this.killed = true;
    try {
      if (this.child.pid !== undefined) process.kill(-this.child.pid, 'SIGKILL');
    } catch {
      // The group is empty already.
    }
    this.guard?.kill('SIGKILL');
  }
}

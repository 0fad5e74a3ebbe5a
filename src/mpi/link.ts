// Calls from one rank to another's functions, with plain data both ways.
import { deserialize, serialize } from 'node:v8';
import { OutOfMemory } from '../device/out-of-memory.js';
import { onEveryBreath } from '../util/breathe.js';
import { Interrupted, messageOf, RunError, UserError } from '../util/errors.js';
import type { Mpi } from './addon.js';

type Functions<Names> = { [Name in keyof Names]: (...args: never[]) => unknown };

/** A call with no `ticket` wants no answer. */
type Message =
  | { name: string; args: unknown[]; ticket?: number }
  | { ticket: number; result: unknown }
  | { ticket: number; error: { name: string; message: string; stack?: string } };

// A longer message moves only while its sender is inside MPI, and rank 0 is about to compute.
const EAGER_BYTES = 4000;
const EXPLAINED: Record<string, new (message: string) => Error> = { UserError, RunError, Interrupted, OutOfMemory };

export class Link<Theirs extends Functions<Theirs>> {
  private readonly awaited = new Map<number, { resolve(result: unknown): void; reject(error: Error): void }>();
  private tickets = 0;
  private polling = false;
  /** A call that wants no answer is still under way, and later messages wait for it. */
  private held = false;
  private readonly timer = setInterval(() => this.poll(), 1);
  private readonly stopBreathing = onEveryBreath(() => this.poll());

  /**
   * `own` are started in the order of their calls, also between two layers of this rank's work. `fail` gets the errors
   * that have nobody to go back to, and ends the process.
   */
  constructor(
    private readonly mpi: Mpi,
    private readonly rank: number,
    private readonly own: object,
    private readonly fail: (error: unknown) => never,
  ) {}

  tell<Name extends keyof Theirs & string>(to: number, name: Name, ...args: Parameters<Theirs[Name]>): void {
    this.send(to, { name, args });
  }

  ask<Name extends keyof Theirs & string>(to: number, name: Name, ...args: Parameters<Theirs[Name]>) {
    return new Promise<Awaited<ReturnType<Theirs[Name]>>>((resolve, reject) => {
      this.send(to, { name, args, ticket: ++this.tickets });
      this.awaited.set(this.tickets, { resolve, reject });
    });
  }

  close(): void {
    clearInterval(this.timer);
    this.stopBreathing();
  }

  private send(to: number, message: Message): void {
    const bytes = serialize(message);
    this.mpi.send(to, bytes);
    // No other rank may wait like this: rank 0 could be waiting for it in a collective call.
    if (this.rank === 0 && bytes.length > EAGER_BYTES) this.mpi.flush();
  }

  private poll(): void {
    if (this.polling) return;
    this.polling = true;
    try {
      for (let letter; !this.held && (letter = this.mpi.receive());)
        this.handle(letter.from, deserialize(letter.bytes) as Message);
    } catch (error) {
      this.fail(error);
    }
    this.polling = false;
  }

  private handle(from: number, message: Message): void {
    if ('name' in message) {
      const run = () => (this.own as Record<string, (...args: unknown[]) => unknown>)[message.name]!(...message.args);
      if (message.ticket === undefined) this.holdFor(run());
      else this.answer(from, message.ticket, run).catch(this.fail);
      return;
    }
    const caller = this.awaited.get(message.ticket)!;
    this.awaited.delete(message.ticket);
    if ('result' in message) return caller.resolve(message.result);
    const { name, message: text, stack } = message.error;
    const Kind = EXPLAINED[name];
    caller.reject(
      Kind ? new Kind(text) : Object.assign(new Error(text), { stack: `On rank ${from}: ${stack ?? text}` }),
    );
  }

  private holdFor(result: unknown): void {
    if (!(result instanceof Promise)) return;
    this.held = true;
    result.then(() => {
      this.held = false;
      this.poll();
    }, this.fail);
  }

  private async answer(to: number, ticket: number, run: () => unknown): Promise<void> {
    try {
      const result = run();
      this.send(to, { ticket, result: result instanceof Promise ? await result : result });
    } catch (error) {
      const { name, stack } = error instanceof Error ? error : { name: 'Error', stack: undefined };
      this.send(to, { ticket, error: { name, message: messageOf(error), stack } });
    }
  }
}

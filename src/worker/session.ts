// One worker that keeps state between requests, and has many under way at once. Each reply repeats its request's id.
import type { Heard, WorkerProcess } from './process.js';
import type { Fault } from './protocol.js';

type Answer<Reply> = { reply: Reply } | { fault: Fault };

export class WorkerSession {
  private readonly waiting = new Map<number, (answer: Answer<never>) => void>();
  private sent = 0;

  constructor(private readonly worker: WorkerProcess) {}

  /** A worker that is silent for `seconds` is killed. Its state is lost with it, so none takes its place. */
  ask<Reply>(request: object, seconds: number): Promise<Answer<Reply>> {
    const id = this.sent++;
    this.worker.send({ ...request, id });
    return new Promise((resolve) => {
      if (this.waiting.set(id, resolve).size === 1) void this.listen(seconds);
    });
  }

  private async listen(seconds: number): Promise<void> {
    while (this.waiting.size > 0) {
      const heard: Heard<Answer<never> & { id: number }> = await this.worker.listen(seconds);
      if (heard.kind === 'message') {
        this.waiting.get(heard.message.id)?.(heard.message);
        this.waiting.delete(heard.message.id);
      } else {
        const message = `the worker ${heard.kind === 'ended' ? heard.how : `gave no answer in ${seconds} s`}`;
        for (const settle of this.waiting.values()) settle({ fault: { message } });
        this.waiting.clear();
      }
    }
  }
}

import type { Device } from './types.js';

/** Runs one micro-batch or one generation step. */
export const inPass = <T>(device: Device, work: () => Promise<T>): Promise<T> =>
  device.pass ? device.pass(work) : work();

/** `Device.pass`, for a device that reports what it makes and releases. */
export class PassQueue<Held> {
  private last: Promise<unknown> = Promise.resolve();
  private held?: Set<Held>;

  constructor(private readonly release: (item: Held) => void) {}

  made<Item extends Held>(item: Item): Item {
    this.held?.add(item);
    return item;
  }

  released(item: Held): void {
    this.held?.delete(item);
  }

  run<T>(work: () => Promise<T>): Promise<T> {
    const result = this.last.then(async () => {
      const held = (this.held = new Set());
      try {
        return await work();
      } catch (error) {
        for (const item of held) this.release(item);
        throw error;
      } finally {
        this.held = undefined;
      }
    });
    this.last = result.catch(() => {});
    return result;
  }
}

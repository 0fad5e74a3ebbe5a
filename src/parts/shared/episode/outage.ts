import { RunError } from '../../../util/errors.js';
import type { EpisodeContext } from './types.js';

const MOST_FAILURES_IN_A_ROW = 20;
/** The server works, and will not take what the policy asked. */
const REJECTED = /\bHTTP (400|413|422)\b/;

/** Nothing is wrong with the weights, so the run is saved. */
export class Outage extends RunError {}

/** Stops a run whose tool has stopped working: training on would teach the policy that calling it is useless. */
export class OutageWatch {
  private inARow = 0;
  private warned = false;

  /** `label` opens a sentence. */
  constructor(
    private readonly label: string,
    private readonly part: { warn(message: string): void },
  ) {}

  answered(): void {
    this.inARow = 0;
  }

  /**
   * Returns whether the fault was the server's, which an evaluation cannot go on from: the episode would count as
   * wrong. `hopeless` says that every call would fail in this way.
   */
  failed(cause: string, { training }: Pick<EpisodeContext, 'training'>, hopeless = false): boolean {
    const outage = !REJECTED.test(cause);
    if (hopeless || (outage && !training) || ++this.inARow >= MOST_FAILURES_IN_A_ROW)
      throw new Outage(`${this.label} failed: ${cause}`);
    if (!this.warned) this.part.warn(`${this.label} gave no answer, which counts as a failed call: ${cause}`);
    this.warned = true;
    return outage;
  }
}

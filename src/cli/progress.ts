// Progress on stderr: a bar on a terminal, and an occasional line in a log.
import { SingleBar } from 'cli-progress';
import { formatBytes } from '../util/bytes.js';
import type { Activity, Reporter } from '../util/reporter.js';
import { printable } from '../util/terminal-text.js';
import { duration, printError, widthOf } from './output.js';

const LOG_EVERY_MS = 10_000;
const DRAW_EVERY_MS = 100;

class Progress {
  private readonly startedAt = performance.now();
  private readonly doneAtStart: number;
  details: Record<string, string> = {};

  constructor(
    private readonly label: string,
    private readonly total: number,
    private readonly unit: string,
    public done: number,
  ) {
    this.doneAtStart = done;
  }

  /** With a bar, if `columns` leaves room for one. */
  line(columns = 0): string {
    const elapsed = (performance.now() - this.startedAt) / 1000;
    const left = (elapsed * (this.total - this.done)) / (this.done - this.doneAtStart);
    const time =
      this.done === this.total ? [`in ${duration(elapsed)}`] : Number.isFinite(left) ? [`${duration(left)} left`] : [];
    const count = [this.done, this.total].map(this.unit === 'bytes' ? formatBytes : String).join('/');
    const text = [count, ...Object.entries(this.details).map((pair) => pair.join(' ')), ...time].join('  ');
    const width = Math.min(24, Math.floor((columns - widthOf(this.label + text) - 3) / 4) * 4);
    const filled = Math.round((width * this.done) / this.total);
    return printable([this.label, ...(width > 0 ? ['█'.repeat(filled).padEnd(width, '░')] : []), text].join(' '));
  }
}

/** Shows the innermost activity: an evaluation takes the training bar's place while it runs. */
export class TerminalReporter implements Reporter {
  private readonly active: Progress[] = [];
  private readonly interactive = process.stderr.isTTY;
  private bar: SingleBar | undefined;
  private shownAt = performance.now();

  info(message: string): void {
    this.hideBar();
    printError(message);
    this.showBar();
  }

  warn(message: string): void {
    this.info(`warning: ${message}`);
  }

  start(label: string, total: number, unit: string, alreadyDone = 0): Activity {
    const progress = new Progress(label, total, unit, alreadyDone);
    this.active.push(progress);
    this.showBar();
    return {
      update: (done, details = {}) => {
        Object.assign(progress, { done, details });
        if (performance.now() - this.shownAt < (this.interactive ? DRAW_EVERY_MS : LOG_EVERY_MS) || done === total)
          return;
        this.shownAt = performance.now();
        if (this.interactive) this.showBar();
        else printError(progress.line());
      },
      finish: () => {
        this.active.splice(this.active.indexOf(progress), 1);
        this.hideBar();
        if (unit !== 'samples' && progress.done > alreadyDone) printError(progress.line());
        this.showBar();
      },
    };
  }

  private showBar(): void {
    if (!this.interactive || this.active.length === 0) return;
    if (this.bar) return this.bar.render();
    const format = (): string => this.active.at(-1)?.line(process.stderr.columns) ?? '';
    // The library cuts a long line to the terminal's width, and so leaves the terminal's own wrapping alone.
    this.bar = new SingleBar({ format, stream: process.stderr, clearOnComplete: true, linewrap: true, fps: 2 });
    this.bar.start(1, 0);
  }

  private hideBar(): void {
    this.bar?.stop();
    this.bar = undefined;
  }
}

// A turn's text as it grows. Nothing is shown that a later token could change or take back.
import { range } from '../util/collections.js';

/** A character whose bytes are not all there, or the first half of a CRLF. */
const UNFINISHED = /(\ufffd{1,3}|\r)$/;

export class TextStream {
  /** Of the current turn. */
  shown = '';

  constructor(
    private readonly stops: readonly string[],
    private readonly write: (text: string) => void,
  ) {}

  /** `text` is all of the turn so far. What may be the start of a stop string waits. */
  update(text: string): void {
    const whole = text.replace(UNFINISHED, '');
    const begun = this.stops.flatMap((stop) =>
      range(stop.length).filter((length) => whole.endsWith(stop.slice(0, length))),
    );
    const settled = whole.slice(0, whole.length - Math.max(0, ...begun)).replace(/\r$/, '');
    if (settled.length <= this.shown.length) return;
    this.write(settled.slice(this.shown.length));
    this.shown = settled;
  }

  /** `text` may begin with a `<think>` that the prompt left open. */
  end(text: string): void {
    const at = text.indexOf(this.shown);
    this.write(`${at < 0 ? '' : text.slice(at + this.shown.length)}\n`);
    this.shown = '';
  }
}

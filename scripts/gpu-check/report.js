// What a section is told, and how it adds rows to the table. Its output goes to its log.
import { Skipped } from '../../bench/support.js';

/** `seconds` is its time limit, and `folder` is shared by all sections. */
export const section = JSON.parse(process.argv[2]);

const number = (value) => (Number.isInteger(value) ? String(value) : Number(value).toPrecision(3));

/** Without `met`, a figure that is only measured. `details` go into the JSON. */
export function report(check, figure, { limit, met, details } = {}) {
  const verdict = met === undefined ? 'measured' : met ? 'passed' : 'FAILED';
  process.send({ check, figure, limit, verdict, details });
}

export const atMost = (check, value, limit, details) =>
  report(check, number(value), { limit: `at most ${limit}`, met: value <= limit, details: { value, ...details } });

/** A failure or a missing tool becomes a row, and the section goes on. */
export async function attempt(check, work) {
  try {
    await work();
  } catch (error) {
    const skipped = error instanceof Skipped;
    console.error(skipped ? error.message : error);
    const figure = (/^error: (.*)/m.exec(error.message)?.[1] ?? error.message.split('\n')[0]).slice(0, 70);
    process.send({ check, figure, verdict: skipped ? 'skipped' : 'FAILED', details: { error: error.message } });
  }
}

/** `description` is a device's. */
export function requireCuda(description) {
  if (!/^cuda\b/.test(description)) throw new Error(`it ran on ${description}, not on cuda`);
}

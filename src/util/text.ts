import { secretMask } from './secrets.js';

export function excerpt(text: string, limit: number): string {
  // Half of a secret would no longer be recognised.
  const safe = secretMask()(text);
  return safe.length > limit ? `${safe.slice(0, limit)}...` : safe;
}

/** The source of a regular expression that matches just this text. */
export const literalPattern = (text: string): string => text.replace(/[\\^$.*+?()[\]{}|/]/g, '\\$&');

/** As one word of a POSIX shell's command line. */
export const shellWord = (text: string): string =>
  /^[\w./+=@,-]+$/.test(text) ? text : `'${text.replaceAll("'", "'\\''")}'`;

/** What follows the reasoning. Nothing, if that was never closed. */
export function withoutReasoning(completion: string): string {
  const spoken = completion.split('</think>').at(-1)!;
  return spoken.trimStart().startsWith('<think>') ? '' : spoken;
}

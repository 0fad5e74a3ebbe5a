import type { Turn } from './types.js';

export const TURN_SEPARATOR = '\n';

/** All that the policy wrote. */
export const textOf = (turns: readonly Turn[]): string => turns.map(({ text }) => text).join(TURN_SEPARATOR);

export const successOf = (turns: readonly Turn[]): boolean | undefined =>
  turns.findLast(({ success }) => success !== undefined)?.success;

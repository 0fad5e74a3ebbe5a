// What a user's reward answers, and how that is read.
import { isRecord } from '../../../util/collections.js';
import { mean } from '../../../util/numbers.js';
import { excerpt } from '../../../util/text.js';
import type { Fault } from '../../../worker/protocol.js';
import type { DetailedScore } from '../../scores.js';

/** `notList` shows what came back in place of a list, and `advice` follows the error about it. */
export type Reply = { scores: unknown[] } | { notList: string; advice?: string } | { fault: Fault };

export function shown(value: unknown): string {
  try {
    return excerpt(typeof value === 'number' ? String(value) : String(JSON.stringify(value)), 80);
  } catch {
    return `a value of type ${typeof value}`;
  }
}

/** Undefined where a step's score is neither a finite number, a boolean nor null. */
function readStepValue(item: unknown): number | null | undefined {
  const value = isRecord(item) ? item.value : (item ?? null);
  return value === null ? null : typeof value === 'boolean' || Number.isFinite(value) ? Number(value) : undefined;
}

/** For a completion that was sent with the texts of its steps. */
function readSteps(
  fields: Record<string, unknown>,
  tokenCount: number | undefined,
  texts: readonly string[],
): DetailedScore {
  const { steps: given, before, ...rest } = fields;
  const values = Array.isArray(given) ? Array.from(given, readStepValue) : undefined;
  if (values?.length !== texts.length || values.includes(undefined))
    return {
      value: null,
      reason: `steps must hold a finite number or null for each of ${texts.length} steps, not ${shown(given)}`,
    };
  if (readStepValue(before) === undefined)
    return { value: null, reason: `before is ${shown(before)}, not a finite number` };
  let characters = 0;
  const steps = texts.map(({ length }, at) => ({ characters: (characters += length), value: values[at] ?? null }));
  const scored = steps.flatMap(({ value }) => value ?? []);
  const score = readScore({ value: scored.length > 0 ? mean(scored) : null, ...rest }, tokenCount);
  return score.value === null ? score : { ...score, steps, before: readStepValue(before) ?? undefined };
}

/** One item of what a user's reward returned. Whatever is no finite number or boolean is a missing reward. */
export function readScore(item: unknown, tokenCount: number | undefined, steps?: readonly string[]): DetailedScore {
  if (steps && isRecord(item) && item.steps !== undefined && item.steps !== null)
    return readSteps(item, tokenCount, steps);
  const fields: Record<string, unknown> = isRecord(item) && 'value' in item ? item : { value: item };
  const { value, reason, extracted, perToken, metrics } = fields;
  const score: DetailedScore = { value: null };
  if (typeof reason === 'string') score.reason = reason;
  if (typeof extracted === 'string' || extracted === null) score.extracted = extracted;
  const numbers = Object.entries(isRecord(metrics) ? metrics : {}).filter(([, one]) => Number.isFinite(one));
  if (numbers.length > 0) score.metrics = Object.fromEntries(numbers) as Record<string, number>;
  if (value === null || value === undefined) {
    const declined = fields.declined === true || (value === null && score.reason === undefined);
    return { reason: `returned ${shown(value)}`, ...score, ...(declined && { declined }) };
  }
  if (typeof value !== 'boolean' && !Number.isFinite(value)) {
    return { ...score, reason: `returned ${shown(value)}, not a finite number` };
  }
  if (perToken !== undefined && perToken !== null) {
    if (!Array.isArray(perToken) || perToken.length !== tokenCount || !perToken.every(Number.isFinite)) {
      return { ...score, reason: `perToken must hold one finite number for each of ${tokenCount ?? 'no'} tokens` };
    }
    score.perToken = perToken as number[];
  }
  return { ...score, value: Number(value) };
}

// Tool calls that are written out, and how near they come to the reference's. Nothing is run.
import { isRecord } from '../util/collections.js';
import { canonicalJson } from '../util/hash.js';
import { sum } from '../util/numbers.js';
import { markedCallsIn } from './marked-calls.js';
import { countShared } from './overlap.js';
import type { Verdict } from './types.js';
import { typedValue, xmlCallIn } from './xml-calls.js';

export const [OPEN, CLOSE] = ['<tool_call>', '</tool_call>'];

export interface Call {
  name: string;
  parameters: Record<string, unknown>;
}

export interface CallsVerdict extends Verdict {
  /** From 0 to 1. Null where the reference makes no call. */
  nearness: number | null;
}

function parsed(text: string): unknown {
  try {
    // Values are compared as canonical JSON, so one that nests too deep for that is unreadable.
    const value: unknown = JSON.parse(text);
    return canonicalJson(value) && value;
  } catch {
    return undefined;
  }
}

/** From `{name, parameters}` or `{name, arguments}`, perhaps under `function`, with the arguments perhaps as JSON text. */
export function toCall(value: unknown): Call | undefined {
  const call = isRecord(value) && isRecord(value.function) ? value.function : value;
  if (!isRecord(call) || typeof call.name !== 'string') return undefined;
  const given = call.parameters ?? call.arguments;
  const parameters = typeof given === 'string' ? parsed(given || '{}') : given;
  return isRecord(parameters) ? { name: call.name, parameters } : undefined;
}

/** A thought may speak of the tags, or draft a call. */
const afterThought = (text: string): string =>
  text.trimStart().startsWith('<think>') ? text.slice(Math.max(0, text.indexOf('</think>'))) : text;

/** A reference's values have the types of the tool's schema, so a value is text where the reference's is. */
function fromXml(block: string, reference: readonly Call[]): Call | undefined {
  const call = xmlCallIn(block);
  if (!call) return undefined;
  const entries = call.entries.map(([key, text]) => {
    const wanted = reference.filter(({ name }) => name === call.name).map(({ parameters }) => parameters[key]);
    const isText = wanted.includes(text) || (wanted.length > 0 && wanted.every((one) => typeof one === 'string'));
    const value = isText ? text : typedValue(text, {});
    return [key, isRecord(value) || Array.isArray(value) ? (parsed(text) ?? text) : value] as const;
  });
  return { name: call.name, parameters: Object.fromEntries(entries) };
}

/** Of all the blocks, each with one call, in JSON or XML, or one on each line; or else the marked calls. Undefined if any cannot be read. */
export function callsIn(text: string, reference: readonly Call[] = []): Call[] | undefined {
  // Llama 3 writes a call as its whole turn.
  const whole = toCall(parsed(text.replace(/^<\|python_tag\|>/, '')));
  if (whole) return [whole];
  const spoken = afterThought(text);
  const tagged = spoken
    .split(OPEN)
    .slice(1)
    .flatMap((rest) => {
      if (!rest.includes(CLOSE)) return undefined;
      const block = rest.slice(0, rest.indexOf(CLOSE)).trim();
      const one = toCall(parsed(block)) ?? fromXml(block, reference);
      return one ?? block.split('\n').map((line) => toCall(parsed(line)));
    });
  const calls = tagged.length > 0 ? tagged : markedCallsIn(spoken).map(toCall);
  return calls.every((call) => call !== undefined) ? calls : undefined;
}

export const writeCalls = (calls: readonly Call[]): string =>
  [OPEN, ...calls.map((call) => JSON.stringify(call)), CLOSE].join('\n');

/** Intersection over union, counting repeats. Two empty lists are alike. */
function likeness(a: readonly string[], b: readonly string[]): number {
  const shared = countShared(a, b);
  return a.length + b.length === 0 ? 1 : shared / (a.length + b.length - shared);
}

function pointsFor({ parameters: wanted }: Call, { parameters: given }: Call): number {
  const keys = Object.keys(wanted);
  const equal = keys.filter(
    (key) => Object.hasOwn(given, key) && canonicalJson(given[key]) === canonicalJson(wanted[key]),
  );
  return likeness(keys, Object.keys(given)) + equal.length;
}

/** Each reference call in turn takes the unused call of its name that earns it the most. */
function nearnessOf(made: readonly Call[], reference: readonly Call[]): number {
  const namesOf = (calls: readonly Call[]): string[] => calls.map(({ name }) => name);
  const unused = new Set(made);
  let points = likeness(namesOf(reference), namesOf(made));
  for (const wanted of reference) {
    const offers = [...unused].flatMap((call) =>
      call.name === wanted.name ? { call, own: pointsFor(wanted, call) } : [],
    );
    const [best] = offers.sort((a, b) => b.own - a.own);
    if (!best?.own) continue;
    unused.delete(best.call);
    points += best.own;
  }
  return points / (1 + sum(reference.map(({ parameters }) => 1 + Object.keys(parameters).length)));
}

export const UNREADABLE_REFERENCE = 'a reference call is not JSON with a name and its parameters or arguments';

/** Right if it makes just the reference's calls, in any order. */
export function gradeCalls(completion: string, gold: string): CallsVerdict {
  const reference = callsIn(gold) ?? [];
  const made = callsIn(completion, reference);
  const nearness = reference.length === 0 ? null : nearnessOf(made ?? [], reference);
  if (!made) return { correct: false, nearness, extracted: null, reason: 'a call cannot be read' };
  const [given, wanted] = [made, reference].map((calls) => calls.map(canonicalJson).sort().join('\n'));
  const correct = given === wanted;
  const fault = nearness === null ? 'no call was needed' : made.length === 0 ? 'no call' : 'other calls';
  return { correct, nearness, extracted: given || 'no call', reason: correct ? 'the same calls' : fault };
}

/** Whether it is a thought, then once each the blocks that the reference has, in order and on lines of their own. */
export function hasBlocksOf(completion: string, gold: string): boolean {
  const blocks = [
    { open: OPEN, close: CLOSE, padding: '\n' },
    { open: '<response>', close: '</response>', padding: '' },
  ].filter(({ open }) => afterThought(gold).includes(open));
  let rest = completion.trim();
  if (blocks.some(({ open, close }) => rest.split(open).length !== 2 || rest.split(close).length !== 2)) return false;
  for (const { open, close, padding } of blocks.reverse()) {
    const start = rest.indexOf(`\n${open}${padding}`);
    if (start < 0 || !rest.slice(start + 1 + open.length + padding.length).endsWith(padding + close)) return false;
    rest = rest.slice(0, start);
  }
  return rest.startsWith('<think>') && rest.endsWith('</think>');
}

// Fills a template with a row's cells so that any JSON in it stays valid, whatever they hold.
import { jsonIn } from '../util/json.js';
import { textOf } from './names.js';
import { parsePython } from '../util/literal.js';

/** Stands for a placeholder. No text has this noncharacter. */
export const SLOT = '\uffff';

const STRING = String.raw`"(?:[^"\\]|\\.)*"`;
const NUMBER = /^-?(0|[1-9]\d*)(\.\d+)?(e[-+]?\d+)?$/i;

type Writer = (cell: unknown) => string;

const asText: Writer = (cell) => textOf(cell ?? '') ?? JSON.stringify(cell);
const inString: Writer = (cell) => JSON.stringify(asText(cell)).slice(1, -1);

const isJson = (text: string): boolean => jsonIn(text) !== undefined;

/** A CSV file's cells are all text, so text that spells a value is that value. */
const asValue: Writer = (cell) => {
  if (typeof cell !== 'string') return JSON.stringify(cell ?? null);
  const text = cell.trim();
  if (/^(true|false|null|)$/i.test(text)) return text.toLowerCase() || 'null';
  if (NUMBER.test(text) || (/^[[{]/.test(text) && isJson(text))) return text;
  return JSON.stringify(/^[[{]+'/.test(text) ? parsePython(text) : cell);
};

/** The JSON that `text` begins with, and its length there. Without a string in it, `[{level}]` is only brackets. */
function leadingJson(text: string): { json: string; length: number } | undefined {
  let depth = 0;
  for (const { 0: token, index } of text.matchAll(new RegExp(String.raw`${STRING}|[[\]{}]`, 'g'))) {
    if (!token.startsWith('"')) depth += '[{'.includes(token) ? 1 : -1;
    if (depth > 0) continue;
    const written = text.slice(0, index + 1);
    // Python's str.format doubles the braces.
    const forms = [written, written.replace(/([{}])\1/g, '$1')];
    const json = forms.find((form) => form.includes('"') && isJson(form.replaceAll(SLOT, '0')));
    return json === undefined ? undefined : { json, length: written.length };
  }
  return undefined;
}

export const beginsWithJson = (marked: string): boolean => leadingJson(marked.trim()) !== undefined;

interface Plan {
  text: string;
  /** One for each slot. */
  writers: Writer[];
}

function planOf(marked: string): Plan {
  const plan: Plan = { text: '', writers: [] };
  for (let at = 0; at < marked.length;) {
    const found = '[{'.includes(marked[at]!) ? leadingJson(marked.slice(at)) : undefined;
    if (found?.json.includes(SLOT)) {
      for (const [token] of found.json.matchAll(new RegExp(`${STRING}|${SLOT}`, 'g')))
        for (const one of token) if (one === SLOT) plan.writers.push(token === SLOT ? asValue : inString);
      plan.text += found.json;
      at += found.length;
    } else {
      if (marked[at] === SLOT) plan.writers.push(asText);
      plan.text += marked[at++];
    }
  }
  return plan;
}

const plans = new Map<string, Plan>();

/** `marked` is a template with a `SLOT` for each of `cells`. */
export function fillSlots(marked: string, cells: readonly unknown[]): string {
  if (!plans.has(marked)) plans.set(marked, planOf(marked));
  const { text, writers } = plans.get(marked)!;
  let at = 0;
  return text.replaceAll(SLOT, () => writers[at]!(cells[at++]));
}

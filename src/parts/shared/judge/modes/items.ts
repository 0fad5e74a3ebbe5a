// Rubrics and checklists: a verdict on each item, and their weighted sum.
import type { Problem, StandIn } from '../../../../data/types.js';
import { numberScale } from '../../../../grade/judge-verdicts.js';
import { isRecord } from '../../../../util/collections.js';
import { jsonIn } from '../../../../util/json.js';
import { sum } from '../../../../util/numbers.js';
import type { Completion, DetailedScore } from '../../../scores.js';
import { transcriptOf } from '../../episode/transcript.js';
import { missing } from '../../rewards/scoring.js';
import type { Panel } from '../panel.js';
import type { JudgeRewardSettings } from '../reward-options.js';
import { yesOrNo } from './single.js';

/** An item counts as met, for those that need it, above this. */
const MET = 0.5;

interface Item {
  text: string;
  weight: number;
  /** Indices of items. */
  needs: number[];
}

/** In a CSV, a list is JSON or has an item on each line. */
function listIn(cell: unknown): unknown {
  if (typeof cell !== 'string') return cell;
  const parsed = jsonIn(cell);
  if (parsed !== undefined || /^\s*\[\s*[{"']/.test(cell)) return parsed;
  return cell.split(/\r?\n/).filter((line) => line.trim());
}

/** The items, or what is wrong with them. Public rubrics name the text and the weight in several ways. */
function readItems(list: unknown): Item[] | string {
  if (!Array.isArray(list) || list.length === 0) return 'is no list of items, in JSON or one to a line';
  const entries = list.map((entry: unknown) => (isRecord(entry) ? entry : { text: entry }));
  const ids = entries.map(({ id }) => JSON.stringify(id));
  const items: Item[] = [];
  for (const [index, entry] of entries.entries()) {
    const text = entry.text ?? entry.question ?? entry.criterion ?? entry.description;
    const weight = entry.weight ?? entry.points ?? 1;
    const needed = [entry.needs ?? []].flat().map((id) => JSON.stringify(id));
    const unknown = needed.find((id) => !ids.includes(id));
    if (typeof text !== 'string' || !text.trim()) return `has no text in item ${index + 1}`;
    if (typeof weight !== 'number') return `has a weight that is no number in item ${index + 1}`;
    if (unknown) return `has no item with the id ${unknown}, which item ${index + 1} needs`;
    items.push({ text: text.trim(), weight, needs: needed.map((id) => ids.indexOf(id)) });
  }
  if (reached(items, () => true).size < items.length) return 'has items that need each other';
  return items.some(({ weight }) => weight > 0) ? items : 'has no item with a weight above 0';
}

/** The items whose needs, and their needs in turn, are all met. */
function reached(items: readonly Item[], isMet: (index: number) => boolean): Set<number> {
  const open = new Set<number>();
  for (let before = -1; before < open.size;) {
    before = open.size;
    items.forEach(({ needs }, index) => needs.every((need) => open.has(need) && isMet(need)) && open.add(index));
  }
  return open;
}

function cellOf(columns: Problem['columns'], name: string): unknown {
  const names = Object.keys(columns);
  const found = names.includes(name) ? name : names.find((one) => one.toLowerCase() === name.toLowerCase());
  return found === undefined ? null : columns[found];
}

export function itemsOf(
  { columns }: Pick<Problem, 'columns'>,
  { mode, items = mode === 'path' ? 'reference_steps' : mode }: JudgeRewardSettings,
): Item[] | string {
  const isColumn = typeof items === 'string';
  const list = isColumn ? listIn(cellOf(columns, items)) : items;
  if (isColumn && list === null) return `the row has no column "${items}"`;
  const read = readItems(list);
  return typeof read === 'string' ? `the ${isColumn ? `column "${items}"` : mode} ${read}` : read;
}

export async function judgeItems(completions: readonly Completion[], panel: Panel): Promise<DetailedScore[]> {
  const { settings, written } = panel;
  const isRubric = settings.mode === 'rubric';
  const criteria = isRubric
    ? 'How far does the response meet the criterion?'
    : 'Does the response meet the criterion? If that is a question, answer it.';
  const lists = completions.map(({ problem }) =>
    written.has(problem) ? readItems(written.get(problem)) : itemsOf(problem, settings),
  );
  const cases = completions.flatMap((completion, index) => {
    const items = lists[index]!;
    return (typeof items === 'string' ? [] : items).map(({ text }) => ({
      completion,
      material: { response: transcriptOf(completion), criterion: text },
      criteria,
      truth: (standIn: StandIn) => standIn.meets(completion, text),
    }));
  });
  const verdicts = (await panel.rate(cases, isRubric ? numberScale(settings.scale) : yesOrNo(panel))).values();
  return lists.map((items) => {
    if (typeof items === 'string') return missing(items);
    const own = items.map(() => verdicts.next().value!);
    const failed = own.findIndex(({ value }) => value === null);
    if (failed >= 0) return missing(`item ${failed + 1}: ${own[failed]!.reason}`);
    const open = reached(items, (index) => own[index]!.value! > MET);
    const earned = sum(items.map(({ weight }, index) => (open.has(index) ? weight * own[index]!.value! : 0)));
    const shown = own.map(
      ({ value }, index) => `${Number(value!.toFixed(2))}${open.has(index) ? '' : ' (a need is unmet)'}`,
    );
    return {
      value: earned / sum(items.map(({ weight }) => Math.max(0, weight))),
      reason: `items: ${shown.join(', ')}`,
    };
  });
}

// What the lab's exact checker says where an LLM would be asked. It reads the reply, and of the criteria only its own.
import { checkWorking } from '../../../data/lab-working.js';
import type { CheckedWorking } from '../../../data/lab-working.js';
import type { Completion } from '../../scores.js';

type Judged = Pick<Completion, 'text' | 'problem'>;

const isSound = ({ lines }: CheckedWorking): boolean => lines.length > 0 && lines.every(Boolean);

/** The checklist that it writes, and the only items that it can answer. */
const ITEMS = new Map<string, (working: CheckedWorking) => boolean>([
  ['Does it show its working?', ({ lines }) => lines.length > 0],
  ['Is every line of the working right?', isSound],
  ['Does it make every move of the question?', ({ lines, needless, steps }) => lines.length - needless >= steps],
  ['Is it free of needless lines?', ({ lines, steps }) => lines.length <= steps],
  ['Does the answer follow from the working?', ({ concludes }) => concludes === true],
]);

function opinion<T>({ text, problem }: Judged, of: (working: CheckedWorking) => T): T | undefined {
  const working = checkWorking(text, problem);
  return working && of(working);
}

/** The share of the steps that are right, the answer's line being one of them. */
export const qualityOf = (judged: Judged): number | undefined =>
  opinion(judged, ({ lines, needless, steps, concludes }) => {
    const right = lines.filter(Boolean).length - needless + Number(concludes === true);
    return right / (Math.max(steps, lines.length) + 1);
  });

export const approvalOf = (judged: Judged): number | undefined =>
  opinion(judged, (working) => Number(isSound(working) && working.concludes === true));

export function preferenceOf(first: Judged, second: Judged): number | undefined {
  const [a, b] = [qualityOf(first), qualityOf(second)];
  return a === undefined || b === undefined ? undefined : (1 + Math.sign(a - b)) / 2;
}

export function meetsItem(judged: Judged, item: string): number | undefined {
  const test = ITEMS.get(item);
  return test && opinion(judged, (working) => Number(test(working)));
}

export const criteriaFor = (judged: Judged, count: number): string[] | undefined =>
  opinion(judged, () => [...ITEMS.keys()].slice(0, count));

/** Each wrong line, and where it starts in the text. */
export const faultsOf = (judged: Judged): { line: string; start: number }[] | undefined =>
  opinion(judged, ({ lines, concludes }) =>
    [...judged.text.matchAll(/[^\n]+/g)]
      .filter(([line]) => line.trim())
      .filter((_, at) => !(lines[at] ?? concludes))
      .map(({ 0: line, index: start }) => ({ line, start })),
  );

/** The last result that the working reaches. */
export const conclusionOf = (judged: Judged): string | undefined =>
  opinion(judged, () => /=(\d+)\s*$/.exec(judged.text)?.[1] ?? 'none');

// The lab's programming task: from `234777?`, a function's values at 0 to 5, write `x<3?x+2:7`.
import type { Splits } from '../../data/split.js';
import { checkTests } from '../../data/tests.js';
import type { Problem, Split, Task } from '../../data/types.js';
import { range } from '../../util/collections.js';
import { deriveSeed, Random } from '../../util/random.js';
import { makeTask } from '../generating.js';
import { compile, LAB_INPUTS } from './language.js';

/** The lab's model reads no prose, so a prompt's last character says whether it has a tool. */
export type Mark = '?' | '!';

export interface Pieces {
  below: string;
  above: string;
}

const DIGITS = range(10);
const PIECES = [...DIGITS.map(String), ...DIGITS.slice(1).flatMap((n) => [`x+${n}`, `x-${n}`, `${n}-x`])];
const HELD_OUT = 100;

export const programOf = ({ below, above }: Pieces): string => `x<3?${below}:${above}`;

export function tableOf(program: string): string {
  const compiled = compile(program)!;
  return LAB_INPUTS.map((input) => compiled(Number(input))).join('');
}

let splits: Splits<Pieces[]> | undefined;

/** One program for each table of single digits. The table decides the split, so no function is in two. */
export function labFunctions(): Splits<Pieces[]> {
  if (splits) return splits;
  const all = PIECES.flatMap((below) => PIECES.flatMap((above) => (above === below ? [] : { below, above })));
  const byTable = new Map(all.map((pieces) => [tableOf(programOf(pieces)), pieces]));
  const tables = [...byTable.keys()].filter((table) => /^\d{6}$/.test(table));
  const shuffled = new Random('lab code').shuffled(tables).map((table) => byTable.get(table)!);
  return (splits = {
    test: shuffled.slice(0, HELD_OUT),
    validation: shuffled.slice(HELD_OUT, 2 * HELD_OUT),
    train: shuffled.slice(2 * HELD_OUT),
  });
}

export const otherPiece = (random: Random): string => random.pick(PIECES);

function problemsOf(split: Split, mark: Mark): Problem[] {
  return labFunctions()[split].map((pieces, index) => {
    const completion = programOf(pieces);
    const table = tableOf(completion);
    const tests = LAB_INPUTS.map((input, at) => ({ input, output: table[at] }));
    return {
      id: `${split}-${index}`,
      prompt: table + mark,
      answer: null,
      completion,
      columns: { language: 'lab', tests },
    };
  });
}

export function labCodeTask(mark: Mark): Task {
  const [name, train] = [mark === '?' ? 'lab-code' : 'lab-code-tool', problemsOf('train', mark)];
  const fingerprint = `lab-code-${deriveSeed(JSON.stringify(train.slice(0, 100)))}`;
  return makeTask(
    (split) => problemsOf(split, mark),
    { name, fingerprint, train, check: checkTests, checker: 'tests', answerCue: '', hintTemplate: '{hint}|{prompt}' },
    { maxTokens: 192, samples: 4 },
  );
}

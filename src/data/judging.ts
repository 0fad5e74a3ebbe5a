// Poses a task's preference pairs as problems for a judge, in the words that the reward `judge` will use.
import { formatOf, readVerdict, wordScale } from '../grade/judge-verdicts.js';
import { noAnswer } from '../grade/types.js';
import type { Message } from '../model/types.js';
import { UserError } from '../util/errors.js';
import { hashValue } from '../util/hash.js';
import { visit } from '../util/lazy-list.js';
import { conversationOf, factOf, messagesOf, PAIR_CRITERIA, usualTemplate } from './judge-prompt.js';
import { ORDER_COLUMN } from './judging-spec.js';
import type { JudgingSpec, Wording } from './judging-spec.js';
import { parseCell, textOf, valueAt } from './names.js';
import { placeholdersOf } from './template.js';
import { ORIGIN } from './types.js';
import type { Checker, Preference, Problem, ProblemList, Rejection, Task } from './types.js';

const CRITIQUE_CRITERIA = 'How correct, complete and clear is the response?';
const CRITIQUE_FORMAT = 'Write a short critique of it.';
/** As in the data of Critique-out-Loud Reward Models. */
const CRITIQUE_COLUMNS = ['chosen_feedback', 'rejected_feedback'];
const SIDES = ['chosen', 'rejected'] as const;

type Side = 0 | 1;

/** Two problems from a pair. `lack` says why a row cannot give them. */
interface Form {
  pose(problem: Problem, pair: Preference, side: Side): Pick<Problem, 'prompt' | 'answer' | 'completion' | 'columns'>;
  lack?(problem: Problem): string | undefined;
  check: Checker | null;
}

function ask(
  problem: Problem,
  completions: Record<string, string>,
  { template: given, criteria, fence = true, format }: Wording & { criteria: string; format: string },
  specialTexts?: readonly string[],
): Message[] {
  const material = { question: conversationOf(problem), ...completions };
  const template = (given ?? usualTemplate(Object.keys(material), '{criteria}', '{format}')).replace(
    /\{criteria\}|\{format\}/g,
    (name) => (name === '{format}' ? format : criteria.trim()),
  );
  const names = placeholdersOf(template, (name) => Object.hasOwn(problem.columns, name));
  const absent = Object.keys(completions).find((name) => !names.includes(name));
  if (absent) throw new UserError(`the judge's template needs {${absent}}.`);
  const facts = names
    .filter((name) => !Object.hasOwn(material, name))
    .map((name): [string, string] => {
      const fact = factOf(name, problem);
      if (fact === undefined) throw new UserError(`the judge's prompt holds {${name}}, which row ${problem.id} lacks.`);
      return [name, fact];
    });
  return messagesOf({ template, material, facts: Object.fromEntries(facts) }, { fence }, specialTexts);
}

export function critiquePrompt(problem: Problem, response: string, wording: Wording, specialTexts?: readonly string[]) {
  const { criteria = CRITIQUE_CRITERIA } = wording;
  return ask(problem, { response }, { ...wording, criteria, format: CRITIQUE_FORMAT }, specialTexts);
}

function comparing({ labels = ['A', 'B'], criteria = PAIR_CRITERIA, read, ...wording }: JudgingSpec): Form {
  const scale = wordScale(labels, 'tie');
  const valueOf = (text: string): number | undefined => readVerdict({ text, cutOff: false }, scale);
  if (valueOf(labels[0]!) !== 1 || valueOf(labels[1]!) !== 0)
    throw new UserError('dataset.judging.labels must be two different words.');
  const bare = read === 'probabilities';
  return {
    pose(problem, { chosen, rejected }, side) {
      const [a, b] = side === 0 ? [chosen, rejected] : [rejected, chosen];
      const answer = labels[side]!;
      return {
        prompt: ask(problem, { response_a: a, response_b: b }, { ...wording, criteria, format: formatOf(scale, bare) }),
        answer,
        completion: bare ? answer : `${scale.cue}: ${answer}`,
        columns: { ...problem.columns, [ORDER_COLUMN]: side === 0 ? 'first' : 'second' },
      };
    },
    check(completion, { answer }) {
      const value = valueOf(completion);
      if (value === undefined) return noAnswer('no verdict');
      const extracted = scale.write(value);
      return { correct: extracted === answer, extracted, reason: extracted === answer ? 'equal' : 'another verdict' };
    },
  };
}

function critiquing({ critiques: columns = CRITIQUE_COLUMNS, ...wording }: JudgingSpec, task: Task): Form {
  const inRow = ({ columns: values }: Problem, column: string): string | undefined => {
    const cell = valueAt(values, column);
    const list = parseCell(cell);
    return textOf(Array.isArray(list) && typeof list[0] === 'string' ? list[0] : cell)?.trim() || undefined;
  };
  return {
    pose(problem, pair, side) {
      const reply = pair[SIDES[side]];
      const completion = task.critiqueOf?.(reply, problem) ?? inRow(problem, columns[side]!);
      return { prompt: critiquePrompt(problem, reply, wording), answer: null, completion, columns: problem.columns };
    },
    lack(problem) {
      const empty = task.critiqueOf ? undefined : columns.find((column) => !inRow(problem, column));
      return empty && `it has no critique in the column "${empty}" (see dataset.judging.critiques)`;
    },
    check: null,
  };
}

export async function asJudging(task: Task, spec: JudgingSpec, signal?: AbortSignal): Promise<Task> {
  const form = spec.mode === 'critique' ? critiquing(spec, task) : comparing(spec);
  const noPair = 'it has no pair of different completions (see dataset.fields.chosen and rejected)';
  async function posed(rows: ProblemList, rejected: Rejection[] = []): Promise<ProblemList> {
    const usable: number[] = [];
    await visit(rows, signal, (row, index) => {
      const reason = row.preference || task.preferenceOf ? form.lack?.(row) : noPair;
      if (reason) rejected.push({ id: row.id, reason });
      else usable.push(index);
    });
    return {
      length: 2 * usable.length,
      at(index) {
        if (index >= 2 * usable.length) return undefined;
        const [row, side] = [rows.at(usable[index >> 1]!)!, (index % 2) as Side];
        const problem = form.pose(row, row.preference ?? task.preferenceOf!(row), side);
        return { id: `${row.id}/${side + 1}`, ...problem, [ORIGIN]: row[ORIGIN] };
      },
    };
  }

  const lacking: Rejection[] = [];
  const train = await posed(task.train, lacking);
  if (train.length === 0) {
    const { id, reason } = lacking[0]!;
    throw new UserError(`dataset.judging can use no row of ${task.name}. At row ${id}, ${reason}.`);
  }
  return {
    name: `${task.name}+judging`,
    // A problem stands for the wording, so that settings which change no prompt share a cached stage.
    fingerprint: hashValue([task.fingerprint, spec.template, spec.critiques, train.at(0), train.at(1)]),
    train,
    validation: await posed(task.validation),
    test: await posed(task.test),
    rows: 2 * task.rows,
    rejected: [...task.rejected, ...lacking],
    check: form.check,
    checker: form.check ? 'verdict' : 'none',
    answerCue: 'Verdict:',
    stepSeparator: '\n',
    hintTemplate: task.hintTemplate,
  };
}

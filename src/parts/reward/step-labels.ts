import type { Problem, Task } from '../../data/types.js';
import { isRecord } from '../../util/collections.js';
import { UserError } from '../../util/errors.js';
import { jsonIn } from '../../util/json.js';
import { sum } from '../../util/numbers.js';
import { definePart, Options, Type } from '../define.js';
import { requireData } from '../shared/preflight.js';
import { missingGold, scoreEach } from '../shared/rewards/scoring.js';
import { timeLimit, timeoutOption } from '../shared/rewards/time-limit.js';
import { samplingTokenizer, splitOptions, StepSplitter, withValues } from '../shared/steps/split.js';
import { compile } from './regex.js';

interface Labelled {
  name?: string;
  label: string;
}

const plain = (text: string): string => text.toLowerCase().replace(/\s+/g, '').replace(/\.$/, '');
const isScalar = (value: unknown): value is string | number | boolean =>
  ['string', 'number', 'boolean'].includes(typeof value);

/** A label, `[name, label]` or `{name, label}`. */
function goldStep(item: unknown): Labelled | undefined {
  const pair: unknown[] = isRecord(item) ? [item.name, item.label] : Array.isArray(item) ? item : [undefined, item];
  const [name, label] = pair;
  if (pair.length !== 2 || !isScalar(label)) return undefined;
  return { name: isScalar(name) ? String(name) : undefined, label: String(label) };
}

/** A CSV file holds its lists as JSON. */
function listIn(value: unknown): unknown[] {
  const parsed = typeof value === 'string' ? jsonIn(value) : value;
  return Array.isArray(parsed) ? parsed : [];
}

function agreement(said: Labelled, gold: Labelled): number {
  const label = Number(plain(said.label) === plain(gold.label));
  if (said.name === undefined || gold.name === undefined) return label;
  return (label + Number(plain(said.name) === plain(gold.name))) / 2;
}

export default definePart({
  seam: 'reward',
  type: 'step-labels',
  summary:
    "Reads a name and a label from each step, and compares them in order with the row's gold steps, ignoring case, " +
    'spaces and a last full stop. A step that the pattern does not match has no score, and takes no place in the order.',
  formula:
    'a step scores half for its name and half for its label, or all for its label where either side has no name; the ' +
    'score is their sum / gold steps',
  source: 'Beyond Outcome Verification: Verifiable Process Reward Models for Structured Reasoning',
  options: Options({
    column: Type.Optional(
      Type.String({
        description:
          'Holds a list of gold steps, each a label, `[name, label]` or `{name, label}`. Without it, they are read ' +
          'from the reference solution as from a completion.',
      }),
    ),
    pattern: Type.String({
      default: '^(?<name>[^:=\\n]+)[:=](?<label>.+)',
      description: 'A regular expression with the group `label`, and perhaps `name`. `^` matches at any line.',
    }),
    ...splitOptions,
    timeout: timeoutOption(1, 'Seconds allowed for one completion.'),
  }),
  create({ column, pattern, timeout, ...cutting }, { name }) {
    const expression = compile(pattern, 'm', name);
    if (!pattern.includes('(?<label>'))
      throw new UserError(`the pattern of the reward "${name}" needs a group (?<label>...).`);
    const [splitter, limited] = [new StepSplitter(cutting), timeLimit(timeout)];

    function read(text: string): Labelled | undefined {
      const [match] = text.matchAll(expression);
      const { name: own, label } = match?.groups ?? {};
      return label === undefined ? undefined : { name: own, label };
    }

    function goldOf(problem: Problem, task?: Task): Labelled[] {
      if (column === undefined) {
        const reference = { problem, text: problem.completion ?? '', group: 0, sample: 0, finish: 'stop' } as const;
        return splitter.steps(reference, task).flatMap(({ text }) => read(text) ?? []);
      }
      const steps = listIn(problem.columns[column]).map(goldStep);
      return steps.includes(undefined) ? [] : (steps as Labelled[]);
    }
    const source =
      column === undefined
        ? 'a reference solution that its pattern matches'
        : `a list of gold steps in the column "${column}"`;

    return {
      range: [0, 1],
      async score(completions, context) {
        const tokenizer = await samplingTokenizer(context);
        return scoreEach((completion) =>
          limited(() => {
            const gold = goldOf(completion.problem, context.task);
            if (gold.length === 0) return missingGold(`the row lacks ${source}`);
            const steps = splitter.steps(completion, context.task, tokenizer);
            let place = 0;
            const values = steps.map(({ text }) => {
              const said = read(text);
              const due = said && gold[place++];
              return said ? (due ? agreement(said, due) : 0) : null;
            });
            const earned = sum(values.map((value) => value ?? 0));
            const reason = `${earned} of ${gold.length} gold steps`;
            return { value: earned / gold.length, steps: withValues(steps, values), reason };
          }),
        ).score(completions, context);
      },
      preflight(setting) {
        const hasGold = (problem: Problem): boolean => goldOf(problem, setting.task).length > 0;
        const advice = `Name the gold steps' column in rewards.${name}.column, or the solutions' in dataset.fields.completion.`;
        requireData(setting, hasGold, `the reward "${name}" needs ${source}`, advice);
      },
    };
  },
});

// Formulas that run on every step, or every token, of a batch of rollouts.
import type { Static, TObject } from '@sinclair/typebox';
import { UserError } from '../../../util/errors.js';
import { parseFormula } from '../../../util/formula.js';
import type { Formula, FormulaValue } from '../../../util/formula.js';
import { Choice, OptionalMap, Type } from '../../options.js';
import type { BatchContext, Group, Setting, Signal } from '../../seams.js';
import { writtenCount } from '../batch/response-mask.js';
import { progressOf } from '../progress.js';
import { STEP_FUNCTIONS } from './functions.js';
import type { StepRow } from './functions.js';
import { requireStepReward, rewardsRead, stepRewardOption } from './source.js';
import { signalOf, spansOf, STEP_FACTS } from './spans.js';
import type { Reply, Span } from './spans.js';
import { optionalSplitOptions, optionalSplitter } from './split.js';
import type { StepSplitter } from './split.js';
import { INFO_NAME, needsEpisode, topTwoFor, TURN_FACT_NAMES, turnFact } from './turn-facts.js';

export const stepFormulaOptions = {
  reward: stepRewardOption,
  ...optionalSplitOptions('Cuts the steps itself instead of reading a reward, so they have no `score`.'),
  per: Choice(['step', 'token'], {
    default: 'step',
    description: 'What a formula runs on, and so what statistics count. A token knows all that its step does.',
  }),
  constants: OptionalMap(Type.Number(), 'Named numbers.'),
  define: OptionalMap(Type.String(), 'Named formulas, which may read each other.'),
  requires: OptionalMap(
    Type.String(),
    "Step formulas, each under the words for what it reads. The run stops if one has no value in the first step's batch.",
  ),
};

/** After a reward's name: its score for the step in which a row begins. */
const ITS_STEP = '.step';

interface SpanRow extends StepRow {
  span: Span;
}

type Settings = Static<TObject<typeof stepFormulaOptions>>;

function refuseCycles(definitions: ReadonlyMap<string, Formula>): void {
  const cleared = new Set<string>();
  const visit = (name: string, path: string[]): void => {
    if (path.includes(name)) throw new UserError(`"${name}" is defined by itself: ${[...path, name].join(' reads ')}.`);
    if (cleared.has(name)) return;
    for (const read of definitions.get(name)?.names ?? []) visit(read, [...path, name]);
    cleared.add(name);
  };
  for (const name of definitions.keys()) visit(name, []);
}

export class StepFormulas<Key extends string> {
  private readonly splitter?: StepSplitter;
  /** Filled in by `preflight`. */
  readonly reads: Signal[] = [];

  /** `part` names it in errors, as in `modifiers.credit`. Only a modifier's formulas can read `advantage`. */
  constructor(
    private readonly texts: Record<Key, string>,
    private readonly settings: Settings,
    private readonly part: string,
    private readonly hasAdvantages: boolean,
  ) {
    this.splitter = optionalSplitter(settings);
  }

  preflight({ rewards, episodes }: Setting): void {
    const { formulas, definitions, required } = this.parse(rewards);
    const { reward, constants = {} } = this.settings;
    const namesIn = ({ names }: Formula): string[] =>
      names
        .filter((name) => !Object.hasOwn(constants, name))
        .flatMap((name) => (definitions.has(name) ? namesIn(definitions.get(name)!) : name));
    for (const [need, formula] of episodes ? [] : required) {
      const names = namesIn(formula);
      if (names.length > 0 && names.every((name) => needsEpisode(name) && !rewards.includes(name)))
        throw new UserError(`${this.part} needs ${need}, and this stage has no environment. See docs/credit.md.`);
    }
    const names = Object.values<Formula>(formulas).flatMap(namesIn);
    this.reads.push(...rewardsRead(names, rewards));
    if (!this.splitter) this.reads.push(`steps:${reward}`);
    if (names.includes('reward')) this.reads.push('reward');
    if (names.includes('advantage')) this.reads.push('advantages');
  }

  /** Throws if they do not suit a recipe with these rewards. */
  private parse(rewards: readonly string[]): {
    formulas: Record<Key, Formula>;
    definitions: Map<string, Formula>;
    required: [string, Formula][];
  } {
    const { reward, constants = {}, define = {}, requires = {} } = this.settings;
    if (!this.splitter) requireStepReward(rewards, reward, this.part);
    const facts = [...STEP_FACTS.keys(), 'progress'].filter((name) => name !== 'advantage' || this.hasAdvantages);
    const own = [...Object.keys(constants), ...Object.keys(define)];
    const taken = own.find((name, at) => facts.includes(name) || own.indexOf(name) < at);
    if (taken)
      throw new UserError(`${this.part} defines "${taken}", which already has a meaning. Choose another name.`);
    const parsed = (texts: Record<string, string>): [string, Formula][] =>
      Object.entries(texts).map(([key, text]) => [
        key,
        parseFormula(
          text,
          [
            ...own,
            ...facts,
            ...rewards,
            ...rewards.map((name) => name + ITS_STEP),
            ...TURN_FACT_NAMES,
            ...(text.match(INFO_NAME) ?? []),
          ],
          true,
          STEP_FUNCTIONS,
        ),
      ]);
    const definitions = new Map(parsed(define));
    refuseCycles(definitions);
    return {
      formulas: Object.fromEntries(parsed(this.texts)) as Record<Key, Formula>,
      definitions,
      required: parsed(requires),
    };
  }

  /** For each rollout of `groups.flat()`, its spans and each formula's value on them. */
  async evaluate(groups: readonly Group[], context: BatchContext): Promise<(Span & Record<Key, number | null>)[][]> {
    if (groups.length === 0) return [];
    const rewards = Object.keys(groups[0]![0]!.scores);
    const { formulas, definitions, required } = this.parse(rewards);
    const { reward, per, constants = {} } = this.settings;
    const tokenizer = this.splitter && (await context.model('policy')).tokenizer;

    const read = [
      ...Object.values<Formula>(formulas),
      ...definitions.values(),
      ...required.map(([, formula]) => formula),
    ].flatMap(({ names }) => names);
    const isTaken = (name: string): boolean =>
      rewards.includes(name) || definitions.has(name) || Object.hasOwn(constants, name);
    const topTwo = await topTwoFor(
      read.filter((name) => !isTaken(name)),
      groups.flat(),
      context,
    );

    const valueOf = (name: string, span: Span, completion: Reply): FormulaValue => {
      const fact = STEP_FACTS.get(name) ?? (isTaken(name) ? undefined : turnFact(name));
      if (fact) return fact(span, completion);
      if (Object.hasOwn(constants, name)) return constants[name]!;
      if (name === 'progress') return progressOf(context.step, context.totalSteps);
      if (!name.endsWith(ITS_STEP)) return completion.rollout.scores[name]!.value;
      const { steps } = signalOf(completion.rollout, name.slice(0, -ITS_STEP.length));
      return steps.find(({ tokens }) => tokens > span.places[0]!)?.value ?? null;
    };

    const rowOf = (span: Span, completion: Reply, place: Omit<StepRow, 'lookup' | 'tokens'>): SpanRow => {
      let defined: Map<string, FormulaValue> | undefined;
      const row: SpanRow = {
        ...place,
        span,
        lookup(name) {
          const definition = definitions.get(name);
          if (!definition) return valueOf(name, span, completion);
          if (!(defined ??= new Map()).has(name)) defined.set(name, definition.number(row));
          return defined.get(name)!;
        },
        tokens: () =>
          span.places.map((own, at) => rowOf({ ...span, places: [own], token: span.token + at }, completion, row)),
      };
      return row;
    };

    const rowsOf = (completion: Reply): SpanRow[] => {
      const rows: SpanRow[] = [];
      for (const [index, span] of spansOf(completion, per).entries())
        rows.push(rowOf(span, completion, { rollout: rows, index }));
      return rows;
    };

    let count = 0;
    const table = groups.map((group) =>
      group.map((rollout) => {
        const cut = this.splitter?.steps(rollout, context.task, tokenizer);
        const signal = cut
          ? { steps: cut.map(({ tokens, characters }) => ({ tokens: tokens!, characters, value: null })) }
          : signalOf(rollout, reward);
        const index = count++;
        return rowsOf({ rollout, signal, writtenTokens: writtenCount(rollout), topTwo: topTwo[index] });
      }),
    );
    const batch = table.flat(2);
    for (const group of table.map((own) => own.flat())) for (const row of group) Object.assign(row, { group, batch });
    for (const [need, formula] of context.step === 1 ? required : [])
      if (batch.every((row) => formula.number(row) === null))
        throw new UserError(
          `${this.part} needs ${need}, and no step of the first batch has a value for "${this.settings.requires![need]}". See docs/credit.md.`,
        );
    const valuesAt = (row: SpanRow) =>
      Object.fromEntries(Object.entries<Formula>(formulas).map(([key, formula]) => [key, formula.number(row)]));
    return table
      .flat()
      .map((rows) => rows.map((row) => ({ ...row.span, ...(valuesAt(row) as Record<Key, number | null>) })));
  }
}

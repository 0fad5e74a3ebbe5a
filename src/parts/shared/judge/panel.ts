// Puts a reward's questions about completions to its judge, and reads the verdicts.
import { conversationOf, factOf, usualTemplate } from '../../../data/judge-prompt.js';
import { placeholdersOf } from '../../../data/template.js';
import type { Problem, StandIn } from '../../../data/types.js';
import { range } from '../../../util/collections.js';
import { mean, sum } from '../../../util/numbers.js';
import { excerpt } from '../../../util/text.js';
import type { PartContext } from '../../define.js';
import { missing } from '../rewards/scoring.js';
import type { Completion, DetailedScore, RewardContext } from '../../scores.js';
import type { StepSplitter } from '../steps/split.js';
import type { Judge } from './judge.js';
import type { Answer, Question, Reply } from './question.js';
import type { JudgeRewardSettings } from './reward-options.js';
import { formatOf, nearestLabel, readVerdict } from '../../../grade/judge-verdicts.js';
import type { Scale } from '../../../grade/judge-verdicts.js';

const LONGEST_REASON = 500;

/** One thing to be judged. */
export interface Case {
  completion: Completion;
  /** Shown after the problem's question, in this order. */
  material: Record<string, string>;
  /** What to look for, unless the recipe has `criteria`. */
  criteria: string;
}

export interface RatedCase extends Case {
  /** The stand-in's opinion, from 0 to 1. */
  truth: (standIn: StandIn) => number | undefined;
}

export interface OpenCase extends Case {
  /** How to answer. */
  format: string;
  standIn: Question['standIn'];
}

/** `unreadable` tells an answer with no verdict in it from a call that failed. */
export type Reading<T> = { value: T; reason: string } | { value: null; reason: string; unreadable?: boolean };

function weigh({ probabilities = [] }: Reply, { labels }: Scale): number | undefined {
  const total = sum(probabilities);
  return total > 0 ? sum([...labels.values()].map((value, at) => value * probabilities[at]!)) / total : undefined;
}

const quote = ({ text, probabilities }: Reply, labels: readonly string[] = []): string =>
  probabilities?.map((chance, at) => `P(${labels[at]}) = ${chance.toPrecision(3)}`).join(', ') ??
  (text.length > LONGEST_REASON ? `...${text.slice(-LONGEST_REASON)}` : text);

export class Panel {
  /** The criteria that the judge has written for each problem. */
  readonly written = new Map<Problem, readonly string[]>();

  constructor(
    readonly judge: Judge,
    readonly settings: JudgeRewardSettings,
    readonly context: RewardContext,
    readonly part: PartContext & { splitter: StepSplitter },
  ) {}

  /** A verdict on each case, averaged over the judge's `samples` that can be read. */
  async rate(cases: readonly RatedCase[], scale: Scale): Promise<DetailedScore[]> {
    const { read, samples, unreadable } = this.settings;
    const labels = read === 'probabilities' ? [...scale.labels.keys()] : undefined;
    const format = formatOf(scale, labels !== undefined);
    const questions = cases.flatMap((one) => {
      const standIn: Question['standIn'] = (own) => {
        const truth = one.truth(own);
        if (truth === undefined) return undefined;
        return labels ? nearestLabel(scale.labels, truth) : `${scale.cue}: ${scale.write(truth)}`;
      };
      const question = this.questionOf({ ...one, format, standIn });
      return range(samples).map((draw) => ({ ...question, labels, draw }));
    });
    const readings = await this.read(questions, (completion) =>
      labels ? weigh(completion, scale) : readVerdict(completion, scale),
    );
    return cases.map((_, index) => {
      const own = readings.slice(index * samples, (index + 1) * samples);
      const given = own.filter((reading) => reading.value !== null);
      if (given.length > 0) return { value: mean(given.map(({ value }) => value)), reason: given[0]!.reason };
      return this.fallback(own[0]!, unreadable);
    });
  }

  /** Questions whose answers are no verdicts. `parse` gives undefined for one that it cannot read. */
  inquire<T>(
    cases: readonly OpenCase[],
    parse: (completion: Reply, index: number) => T | undefined,
  ): Promise<Reading<T>[]> {
    return this.read(
      cases.map((one) => this.questionOf(one)),
      parse,
    );
  }

  /** The score of a reading that has no value. */
  fallback(reading: Reading<unknown>, value = this.settings.unreadable): DetailedScore {
    if (!('unreadable' in reading) || value === undefined) return missing(reading.reason);
    this.part.warn(
      `The reward "${this.part.name}" counts an answer that it cannot read as ${value}. The metric judge_unreadable/${this.part.name} keeps count.`,
    );
    return { value, reason: reading.reason };
  }

  /** A question that names a fact which its row lacks is not asked. */
  async read<T>(
    questions: readonly (Question & { lacks?: string })[],
    parse: (completion: Reply, index: number) => T | undefined,
  ): Promise<Reading<T>[]> {
    const whole = questions.filter(({ lacks }) => lacks === undefined);
    const places = new Map<Question, number>(questions.map((question, index) => [question, index]));
    const isReadable = (completion: Reply, question: Question): boolean =>
      parse(completion, places.get(question)!) !== undefined;
    const answers = (await this.judge.ask(whole, this.context, isReadable)).values();
    return questions.map(({ lacks, labels }, index): Reading<T> => {
      const answer: Answer = lacks === undefined ? answers.next().value! : { failure: `the row has no {${lacks}}` };
      if ('failure' in answer) return { value: null, reason: excerpt(answer.failure, LONGEST_REASON) };
      const value = parse(answer, index);
      if (value !== undefined) return { value, reason: quote(answer, labels) };
      this.judge.count('unreadable', 1, this.context);
      const cause =
        answer.cutOff && !labels
          ? 'the judge reached max_tokens before a verdict'
          : "the judge's answer cannot be read";
      return { value: null, reason: `${cause}: ${quote(answer, labels)}`, unreadable: true };
    });
  }

  private questionOf({ completion, material: own, criteria: usual, format, standIn }: OpenCase) {
    const { criteria = usual, criteria_if_wrong: ifWrong = criteria, template: given } = this.settings;
    // Where the criteria are items, each is asked about alone.
    const written = 'criterion' in own ? undefined : this.written.get(completion.problem)?.map((line) => `- ${line}`);
    const material = {
      question: conversationOf(completion.problem),
      ...(written && { checklist: written.join('\n') }),
      ...own,
    };
    const outcome = this.context.knownOutcomes?.get(completion);
    const asked = (outcome ?? 1) > 0 ? criteria : ifWrong;
    const standard = usualTemplate(
      Object.keys(material),
      `{criteria}${written ? ' Go by the checklist.' : ''}`,
      '{format}',
    );
    const template = (given ?? standard).replace(/\{criteria\}|\{format\}/g, (name) =>
      name === '{format}' ? format : asked.trim(),
    );
    const facts: Record<string, string> = {};
    let lacks: string | undefined;
    const isColumn = (name: string): boolean => Object.hasOwn(completion.problem.columns, name);
    for (const name of placeholdersOf(template, isColumn).filter((one) => !Object.hasOwn(material, one))) {
      const fact = factOf(name, completion.problem, outcome);
      if (fact === undefined) lacks ??= name;
      else facts[name] = fact;
    }
    return { template, material, facts, standIn, lacks };
  }
}

import type { Static } from '@sinclair/typebox';
import type { Scorer } from '../../model/scorer.js';
import { groupBy, range } from '../../util/collections.js';
import { UserError } from '../../util/errors.js';
import { sigmoid } from '../../util/logistic.js';
import { greatest, least, mean } from '../../util/numbers.js';
import { Choice, definePart, OptionalCount, Options, Path, Type } from '../define.js';
import type { Completion, DetailedScore, Reward, RewardContext, StepEnd } from '../seams.js';
import { missing } from '../shared/rewards/scoring.js';
import { againstBaseline, baselineOptions, referenceCompletions } from '../shared/scorer/baseline.js';
import { trainOnRollouts, updateOptions } from '../shared/scorer/co-training.js';
import { readAfterCritiques } from '../shared/scorer/critique.js';
import { combineMembers, disagreement, ensembleOptions, scalesOf, SPREAD_HEAD } from '../shared/scorer/ensemble.js';
import type { MemberScale } from '../shared/scorer/ensemble.js';
import { placeScores } from '../shared/scorer/places.js';
import type { Cutting } from '../shared/scorer/places.js';
import { outputsOfHead, readScores, requireScorer, scorerNamed } from '../shared/scorer/read.js';
import type { ScorerModel } from '../shared/scorer/read.js';
import { samplingTokenizer, splitOptions, StepSplitter } from '../shared/steps/split.js';

const REDUCTIONS = {
  min: least,
  max: greatest,
  mean,
  product: (values: readonly number[]) => values.reduce((a, b) => a * b, 1),
  'geometric-mean': (values: readonly number[]) => Math.exp(mean(values.map(Math.log))),
  last: (values: readonly number[]) => values.at(-1)!,
};

const options = Options({
  source: Path('model', {
    description:
      'An earlier stage or a finished run of the type reward-model or prm, or a classifier in a folder or on Hugging Face.',
  }),
  ensemble: Type.Array(Path('model'), { default: [], description: 'More scorers, whose members join its own.' }),
  head: Type.Optional(Type.String({ description: 'By default the first.' })),
  per: Type.Optional(
    Choice(['reply', 'step', 'token'], {
      description:
        'What it scores besides the completion, for the parts that give credit. By default `step` for a PRM, and otherwise `reply`.',
    }),
  ),
  ...splitOptions,
  reduce: Type.Optional(
    Choice(['min', 'max', 'mean', 'product', 'geometric-mean', 'last'], {
      description:
        "Makes the completion's score from those of its steps. By default `min` for a PRM, and otherwise `last`.",
    }),
  ),
  probability: Type.Optional(
    Type.Boolean({ description: "Takes each member's score through a sigmoid. By default only a PRM's." }),
  ),
  ...ensembleOptions.properties,
  critiques: OptionalCount(
    'For a scorer that writes a critique first: averages this many, at temperature 0.5, instead of one greedy.',
    64,
  ),
  baseline: Type.Optional(baselineOptions),
  update: Type.Optional(updateOptions),
});

type Settings = Static<typeof options>;

/** One completion, as every member sees it. */
interface Reading {
  ends: StepEnd[];
  /** [place][member] */
  scores: number[][];
  spreads?: number[][];
  critique?: string;
}

function checkScorers(scorers: readonly Scorer[], { per, head, update, source, critiques }: Settings): void {
  const { kind } = scorers[0]!;
  for (const scorer of scorers) outputsOfHead(scorer, head);
  if (scorers.some((scorer) => scorer.kind !== kind))
    throw new UserError('an ensemble cannot mix reward models and PRMs.');
  if (kind === 'prm' && (per === 'token' || update))
    throw new UserError(`${update ? 'update' : 'per: token'} needs a reward model, but "${source}" is a PRM.`);
  const writes = scorers.some(({ critique }) => critique);
  if (writes && (update || (per ?? 'reply') !== 'reply'))
    throw new UserError(`${update ? 'update' : `per: ${per!}`} does not go with a scorer that writes critiques.`);
  if (!writes && critiques) throw new UserError(`critiques needs a scorer that writes them, and "${source}" does not.`);
}

/** Undefined for a completion that does not fit some scorer's context. */
async function readAll(
  models: readonly ScorerModel[],
  completions: readonly Completion[],
  { head, critiques, ...cutting }: Cutting & { head?: string; critiques: { count: number; seed: number } },
  signal?: AbortSignal,
): Promise<(Reading | undefined)[]> {
  const placed = models.map((model) => completions.map((completion) => placeScores(model, completion, cutting)));
  const read: (number[][] | undefined)[][] = [];
  let written: (string | undefined)[] = [];
  for (const [at, model] of models.entries()) {
    const critiqued = model.scorer.critique && (await readAfterCritiques(model, completions, critiques, signal));
    if (critiqued) written = critiqued.map((one) => one?.critique);
    // It has no score before the completion, so its one reading fills both places.
    read.push(
      critiqued?.map((one) => one && [one.outputs, one.outputs]) ?? (await readScores(model, placed[at]!, signal)),
    );
  }
  const withSpreads = models.every(({ scorer }) => scorer.heads.includes(SPREAD_HEAD));
  return completions.map((_, index) => {
    if (read.some((own) => !own[index])) return undefined;
    const { ends, places } = placed[0]![index]!;
    const ofHead = (name?: string): number[][] =>
      range(places.length).map((place) =>
        models.flatMap(({ scorer }, at) =>
          outputsOfHead(scorer, name).map((output) => read[at]![index]![place]![output]!),
        ),
      );
    return {
      ends,
      scores: ofHead(head),
      spreads: withSpreads ? ofHead(SPREAD_HEAD) : undefined,
      critique: written[index],
    };
  });
}

export default definePart({
  seam: 'reward',
  type: 'model',
  summary:
    "A reward model's score of the completion, or a PRM's of each step. It encodes the text with its own tokenizer.",
  formula: "missing for a completion that does not fit the scorer's context; see reward-models.md",
  options,
  onHeldOut: () => ({ standardize: 'none' as const, baseline: undefined, update: undefined }),
  create(settings, { name, seed }): Reward {
    const { source, head, baseline, update, standardize } = settings;
    const sources = [source, ...settings.ensemble];
    const learner = `reward.${name}`;
    const splitter = new StepSplitter(settings);
    if (settings.ensemble.length > 0 && (update || settings.per === 'token'))
      throw new UserError(`${update ? 'update' : 'per: token'} takes one scorer, so it does not go with ensemble.`);

    function detail({ ends, scores, spreads, critique }: Reading, { kind }: Scorer, scales?: MemberScale[]) {
      const { per = kind === 'prm' ? 'step' : 'reply', reduce = kind === 'prm' ? 'min' : 'last' } = settings;
      const members = scores.map((row) =>
        row.map((raw, member) => {
          const score = scales ? (raw - scales[member]!.mean) / scales[member]!.deviation : raw;
          return (settings.probability ?? kind === 'prm') ? sigmoid(score) : score;
        }),
      );
      const values = members.map((row, place) => combineMembers(row, spreads?.[place], settings));
      const before = kind === 'prm' ? undefined : values.shift();
      const steps = ends.map((end, at) => ({ ...end, value: values[at]! }));
      const finer = per === 'token' && ends[0]!.tokens ? { tokenScores: values } : { steps };
      const score = {
        value: REDUCTIONS[reduce](values),
        ...(per !== 'reply' && { ...finer, before }),
        ...(critique && { reason: critique }),
      };
      return { score, variance: disagreement(members.at(-1)!) };
    }

    async function modelsFor(context: RewardContext): Promise<ScorerModel[]> {
      const models: ScorerModel[] = [];
      // Outside training there is no learner, and the scorer is as it began.
      for (const one of update && context.rollout ? [learner] : sources) models.push(await scorerNamed(one, context));
      checkScorers(
        models.map(({ scorer }) => scorer),
        settings,
      );
      return models;
    }

    let [hasSteps, isProbability] = [true, true];
    return {
      get range() {
        return isProbability ? ([0, 1] as const) : ([-Infinity, Infinity] as const);
      },
      get writes() {
        return hasSteps ? ['steps' as const] : [];
      },
      models: [...(update ? [] : sources), ...(baseline ? ['reference'] : [])],
      learners: update && { [learner]: { optimised: true, source } },
      preflight({ scorerOf, task }) {
        checkScorers(
          sources.map((one) => requireScorer(scorerOf(one), one)),
          settings,
        );
        isProbability =
          (settings.probability ?? scorerOf(source)!.kind === 'prm') && standardize === 'none' && !baseline;
        hasSteps = (settings.per ?? (scorerOf(source)!.kind === 'prm' ? 'step' : 'reply')) !== 'reply';
        if (update && !task.check)
          throw new UserError(`update needs to know which rollouts are right, and ${task.name} has no answers.`);
      },
      async score(completions, context): Promise<DetailedScore[]> {
        if (baseline && !context.rollout)
          return completions.map(() =>
            missing("a baseline needs the reference model's completions, which only training has"),
          );
        const models = await modelsFor(context);
        const { scorer } = models[0]!;
        const tokenizer = await samplingTokenizer(context);
        const critiques = { count: settings.critiques ?? 1, seed };
        const cutting = { critiques, per: settings.per ?? 'reply', splitter, task: context.task, tokenizer, head };
        const others = baseline ? await referenceCompletions(completions, baseline, seed, context) : [];
        const readings = await readAll(models, [...completions, ...others], cutting, context.signal);
        const finals = readings.flatMap((reading) => (reading ? [reading.scores.at(-1)!] : []));
        if (standardize !== 'none' && finals.length > 0) this.state ??= scalesOf(finals, settings);
        const details = readings.map((reading) => reading && detail(reading, scorer, this.state as MemberScale[]));

        const own = details.slice(0, completions.length);
        const average = (of: (one: ReturnType<typeof detail>) => number): number =>
          mean(own.flatMap((one) => (one ? of(one) : [])));
        if (finals[0] && finals[0].length > 1)
          context.log?.(
            `${name}/variance`,
            average(({ variance }) => variance),
          );
        if (baseline)
          context.log?.(
            `${name}/raw`,
            average(({ score }) => score.value),
          );
        const references = groupBy(range(others.length), (at) => others[at]!.group);
        return own.map((one, index) => {
          if (!one) return missing("the prompt and the completion do not fit the scorer's context");
          if (!baseline) return one.score;
          const places = references.get(completions[index]!.group)!;
          const scores = places.flatMap((at) => details[completions.length + at]?.score.value ?? []);
          if (scores.length === 0) return missing("no reference completion fits the scorer's context");
          return { ...one.score, value: againstBaseline(one.score.value, scores, baseline) };
        });
      },
      async learn(lesson, context) {
        if (!update) return;
        const metrics = await trainOnRollouts(
          await scorerNamed(learner, context),
          lesson,
          { ...update, head, seed },
          context,
        );
        for (const [key, value] of Object.entries(metrics)) context.log(`${name}/${key}`, value);
      },
    };
  },
});

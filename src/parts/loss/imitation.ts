import type { Static } from '@sinclair/typebox';
import type { Problem } from '../../data/types.js';
import { completionIds } from '../../model/conversation.js';
import { UserError } from '../../util/errors.js';
import { spacedItems } from '../../util/lazy-list.js';
import { clamp, sum } from '../../util/numbers.js';
import { Random } from '../../util/random.js';
import { Choice, Count, definePart, NonNegative, Options, Share, Type } from '../define.js';
import type { Example, Loss, LossContext, Setting, Summand } from '../seams.js';
import { alignment, inaccuracy, scaled } from '../shared/losses/meta-gradient.js';
import { weightedLikelihood } from '../shared/losses/objectives.js';
import { aggregateOption, tokenWeights } from '../shared/losses/tokens.js';
import type { Aggregate } from '../shared/losses/tokens.js';
import { requireReferences, requireRollouts } from '../shared/preflight.js';

const PART = 'the loss "imitation"';
const SURVEYED_PROBLEMS = 1000;
/** Under a schedule, the part is made and checked anew at every step. */
const surveyedSettings = new WeakSet<Setting>();

const adaptOption = Options(
  {
    entropy_rate: NonNegative(5e-4, 'Its rise for each nat below the target.'),
    target_entropy: Type.Optional(
      Type.Number({ minimum: 0, description: "By default, that of the first step's rollouts." }),
    ),
    meta_rate: NonNegative(1e-4, 'Multiplies g. 0 does not measure it.'),
    every: Count(20, 'Steps between measurements of g, which is 0 otherwise.'),
    utility: Choice(['accuracy', 'likelihood'], {
      default: 'accuracy',
      description:
        "U, on rollout.prompts training problems that are not the step's own: by the task's checker, or of their reference solutions.",
    }),
    cosine: Type.Boolean({
      default: false,
      description: 'Takes g as a cosine, free of the learning rate. Use it with a meta_rate near 0.01.',
    }),
    min: Share(0.05, 'The lowest weight.'),
    max: Share(0.95, 'The highest weight.'),
  },
  {
    description:
      'After each step, adds entropy_rate * (target - entropy) + meta_rate * g to the weight, where ' +
      'g = -lr * grad U . (grad of this loss - grad of the others).',
  },
);

type Adapt = Static<typeof adaptOption>;

/** Undefined where a problem has no reference solution, or a longer one than a rollout may be. */
function referenceOf(problem: Problem, { tokenizer, contextLength, rollout }: Setting): Example | undefined {
  if (problem.completion === undefined) return undefined;
  const context = tokenizer.encodePrompt(problem.prompt);
  const tokens = completionIds(tokenizer, problem.prompt, problem.completionMessages ?? problem.completion);
  const fits = tokens.length <= Math.min(rollout!.max_tokens, contextLength - context.length);
  return fits ? { context, tokens, group: 0 } : undefined;
}

function imitating(problems: readonly Problem[], setting: Setting, aggregate: Aggregate, weight = 1): Summand {
  const examples = problems.flatMap((problem) => referenceOf(problem, setting) ?? []);
  const objective = weightedLikelihood(tokenWeights(examples, aggregate, weight, setting.rollout!.max_tokens));
  return { examples, term: { touches: () => weight > 0, objective }, factor: 1 };
}

/** Returns a warning if only some problems have a reference solution that fits. */
function surveyReferences(setting: Setting): string | undefined {
  requireReferences(setting, PART);
  const { problems, rollout } = setting;
  const surveyed = spacedItems(problems, SURVEYED_PROBLEMS);
  const count = surveyed.length;
  const lacking = surveyed.filter((problem) => !referenceOf(problem, setting)).length;
  const limit = `a reference solution within rollout.max_tokens (${rollout!.max_tokens})`;
  if (lacking === count) throw new UserError(`${PART} needs ${limit}, and none of ${count} problems has one.`);
  return lacking > 0 ? `${lacking} of ${count} problems lack ${limit}, and are not imitated.` : undefined;
}

function checkAdapt({ min, max, meta_rate: rate, utility }: Adapt, setting: Setting, name: string): void {
  if (min > max) throw new UserError(`adapt.min is ${min}, which is above adapt.max.`);
  if (rate === 0) return;
  const { task } = setting;
  const without = `or do without the meta-gradient: --set losses.${name}.adapt.meta_rate=0`;
  if (setting.problems.length <= setting.rollout!.prompts)
    throw new UserError(`${PART} needs more problems than one step takes. Lower rollout.prompts, ${without}`);
  if (utility === 'likelihood') return;
  requireRollouts(setting, PART, 2);
  if (!task.check) throw new UserError(`${PART} needs a checker. Set adapt.utility to likelihood, ${without}`);
}

export default definePart({
  seam: 'loss',
  type: 'imitation',
  summary:
    "Cross-entropy on the reference solutions of a step's problems, at the rollouts' temperature, beside RL. A solution " +
    'longer than rollout.max_tokens is left out. Logs `<name>/weight`.',
  formula: 'weight * -log p(reference solution)',
  source: 'For adapt, AMFT (He et al. 2025)',
  options: Options({
    weight: NonNegative(1, 'Its coefficient, or under `adapt` the first.'),
    complement: Type.Boolean({ default: false, description: 'Multiplies every other loss by 1 - weight.' }),
    adapt: Type.Optional(adaptOption),
    aggregate: aggregateOption,
  }),
  create({ weight: first, complement, adapt, aggregate }, partContext) {
    const { name, seed } = partContext;
    if (complement && first > 1) throw new UserError('with complement, weight must be at most 1.');
    let setting: Setting;
    // Measured before a step's first update, and spent in its `learn`.
    let measured: { step: number; value: number } | undefined;

    async function metaGradient({ utility, cosine }: Adapt, problems: Problem[], context: LossContext) {
      // Not the validation problems, which the run is judged on.
      const own = new Set(problems.map(({ id }) => id));
      const order = new Random(seed, 'held out', context.step).permutation(setting.problems.length);
      const { prompts } = setting.rollout!;
      const heldOut = Array.from(order.subarray(0, prompts + own.size), (index) => setting.problems.at(index)!)
        .filter(({ id }) => !own.has(id))
        .slice(0, prompts);
      // Minus U, which gives g its sign.
      const cost =
        utility === 'accuracy'
          ? await inaccuracy(heldOut, setting.rollout!, seed, context)
          : imitating(heldOut, setting, aggregate);
      const others = complement ? scaled(await context.update!.others(), -1) : [];
      const shift = [imitating(problems, setting, aggregate), ...others];
      const found = await alignment(await context.model('policy'), [cost], shift, context.temperature);
      return cosine ? found.cosine : context.update!.lr * found.dot;
    }

    const limited = (weight: number): number => (adapt ? clamp(weight, adapt.min, adapt.max) : weight);
    const weightNow = (): number => (loss.state.shift === 0 ? first : limited(first + loss.state.shift));
    const loss: Loss & { state: { shift: number; target: number | null } } = {
      scope: 'token',
      singleTurn: true,
      // What adapting has added to the recipe's weight, which a controller may move too.
      state: { shift: 0, target: null },
      preflight(given) {
        requireRollouts((setting = given), PART);
        const warning = surveyedSettings.has(setting) ? undefined : surveyReferences(setting);
        surveyedSettings.add(setting);
        if (warning) partContext.warn(warning);
        if (adapt) checkAdapt(adapt, setting, name);
      },

      async prepare(examples, context) {
        const { step } = context;
        const problems = [...new Map(examples.map(({ group, rollout }) => [group, rollout!.problem])).values()];
        if (adapt && adapt.meta_rate > 0 && step % adapt.every === 0 && measured?.step !== step) {
          measured = { step, value: await metaGradient(adapt, problems, context) };
          context.log(`${name}/meta_gradient`, measured.value);
        }
        const weight = weightNow();
        const { term, examples: references } = imitating(problems, setting, aggregate, weight);
        return {
          ...term,
          examples: references,
          othersFactor: complement ? 1 - weight : 1,
          metrics: () => ({ [`${name}/weight`]: weight }),
        };
      },

      learn({ minibatches }, { step }) {
        const rollouts = [...new Set(minibatches.flat().map(({ rollout }) => rollout!))];
        if (!adapt || rollouts.length === 0) return;
        const written = rollouts.flatMap(({ entropies, written }) => entropies.filter((_, at) => written?.[at] !== 0));
        const entropy = sum(written) / written.length;
        const target = adapt.target_entropy ?? loss.state.target ?? entropy;
        const meta = measured?.step === step ? adapt.meta_rate * measured.value : 0;
        const moved = weightNow() + adapt.entropy_rate * (target - entropy) + meta;
        loss.state = { shift: limited(moved) - first, target };
      },
    };
    return loss;
  },
});

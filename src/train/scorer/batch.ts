// From a step's problems to the examples that a scorer trains on: sampled, labelled and paired as the stage says.
import type { Problem } from '../../data/types.js';
import type { StepContext } from '../../parts/seams.js';
import { PLAIN_SAMPLING, sampleRollouts } from '../../parts/shared/generation/sample.js';
import { byGroup, slotsOf } from '../../parts/shared/generation/slots.js';
import { withCritiques } from '../../parts/shared/scorer/critique.js';
import { lengthOf } from '../../parts/shared/scorer/encode.js';
import type { ScorerExample } from '../../parts/shared/scorer/example.js';
import { scorerNamed } from '../../parts/shared/scorer/read.js';
import { monteCarloValues } from '../../parts/shared/steps/continuations.js';
import type { PrmStage, RewardModelStage, ScorerStage } from '../../recipe/schema.js';
import { range } from '../../util/collections.js';
import { greatest } from '../../util/numbers.js';
import { deriveSeed, Random, uniformAt } from '../../util/random.js';
import { compares, cutIntoSteps, encodeFor, repliesInData, verdictOn } from './replies.js';
import type { Reply } from './replies.js';
import { variantsOf } from './variants.js';

async function sampledReplies(stage: ScorerStage, problems: readonly Problem[], context: StepContext) {
  const model = await context.model('reference');
  const slots = problems.flatMap((problem, group) => {
    const ids = model.tokenizer.encodePrompt(problem.prompt);
    const count = ids.length < model.contextLength ? stage.replies.samples : 0;
    return slotsOf({ problem, context: ids, group }, count, stage.seed, 'replies', context.step, group);
  });
  const rollouts = await sampleRollouts(model, slots, { ...stage.replies, ...PLAIN_SAMPLING }, context);
  return byGroup(rollouts).flatMap((group): Reply[][] => {
    if (stage.type === 'prm')
      return [group.flatMap(({ problem, text }) => cutIntoSteps(stage, problem, text, context.task))];
    const rated = group.map(({ problem, text }) => ({
      problem,
      text,
      labels: [verdictOn(text, problem, context.task)!],
    }));
    if (rated[0]!.labels[0] === undefined) return [];
    if (stage.replies.form === 'rated') return [rated];
    const labelled = (label: number): Reply[] => rated.filter(({ labels }) => labels[0] === label);
    const [right, wrong] = [labelled(1), labelled(0)];
    return right
      .slice(0, wrong.length)
      .map((chosen, at) => [chosen, wrong[at]!].map(({ problem, text }) => ({ problem, text })));
  });
}

/** Math-Shepherd's labels. The last step has nothing left to roll out, so it gets the completion's own verdict. */
async function labelByRollouts(stage: PrmStage, replies: readonly Reply[], { task, ...context }: StepContext) {
  const model = await context.model('reference');
  const cuts = replies.flatMap(({ problem, steps }) =>
    range(steps!.length - 1).map((at) => {
      const tokens = model.tokenizer.encodeFollowing(steps!.slice(0, at + 1).join(''));
      const reply = {
        problem,
        context: model.tokenizer.encodePrompt(problem.prompt),
        tokens,
        finish: 'length' as const,
      };
      return { reply, kept: tokens.length };
    }),
  );
  const { rollouts: count, soft } = stage.labels;
  const seed = deriveSeed(stage.seed, 'labels', context.step);
  // A continuation that had no room to finish would count against its step.
  const kept = greatest([0, ...cuts.map((cut) => cut.kept)]);
  const settings = { ...stage.replies, ...PLAIN_SAMPLING, max_tokens: kept + stage.replies.max_tokens };
  const shares = await monteCarloValues(model, cuts, { task, count, seed, settings, signal: context.signal });
  for (const reply of replies) {
    const own = shares
      .splice(0, reply.steps!.length - 1)
      .map((share) => (soft || share === null ? share : Number(share > 0)));
    reply.labels = [...own, verdictOn(reply.text, reply.problem, task) ?? null];
  }
}

/** Each text's own ending, then those of the texts after it in the batch. */
function withOtherEndings(texts: readonly Reply[], { replies: { negatives } }: RewardModelStage): Reply[][] {
  return texts.map((own, at) => {
    const others = [...texts.slice(at + 1), ...texts.slice(0, at)].filter(({ text }) => text !== own.text);
    return [own, ...others.slice(0, negatives).map(({ text }) => ({ problem: own.problem, text }))];
  });
}

/** For training, the starting model samples them. For held-out completions the scorer writes its own, as it will in use. */
async function critiques(
  stage: ScorerStage,
  replies: readonly Reply[],
  limit: number,
  context: StepContext,
  heldOut: boolean,
) {
  const model = await scorerNamed('policy', context);
  const seeded = replies.map((reply, at) => ({ ...reply, seed: deriveSeed(stage.seed, 'critique', context.step, at) }));
  const [writer, temperature] = heldOut ? [model, 0] : [await context.model('reference'), stage.replies.temperature];
  return withCritiques(model, writer, seeded, { temperature, limit, signal: context.signal });
}

/** `heldOut` problems are neither flipped nor varied. */
export async function scorerExamples(
  stage: ScorerStage,
  problems: readonly Problem[],
  context: StepContext,
  heldOut = false,
): Promise<ScorerExample[]> {
  const model = await scorerNamed('policy', context);
  let groups =
    stage.replies.samples > 0
      ? await sampledReplies(stage, problems, context)
      : problems.map((problem) => repliesInData(stage, problem, context.task, model.tokenizer));
  if (stage.type === 'prm') {
    if (stage.labels.from === 'rollouts') await labelByRollouts(stage, groups.flat(), context);
    const random = new Random(stage.seed, 'variants', context.step);
    const count = heldOut ? 0 : stage.labels.variants;
    groups = groups.map((own) => own.flatMap((reply) => [reply, ...variantsOf(reply, count, context.task, random)]));
  } else if (stage.replies.form === 'continuations') {
    groups = withOtherEndings(groups.flat(), stage);
  } else if (stage.replies.form === 'pairs' && !heldOut) {
    const isSwapped = ({ dataset = '', id }: Problem) => uniformAt('swapped', dataset, id) < stage.replies.flip;
    groups = groups.map((pair) => (pair[0] && isSwapped(pair[0].problem) ? pair.toReversed() : pair));
  }

  const limit = Math.min(stage.train.max_tokens, model.contextLength);
  const critiqued = model.scorer.critique && (await critiques(stage, groups.flat(), limit, context, heldOut)).values();
  return groups.flatMap((replies, group) => {
    const all = replies.map((reply): ScorerExample => {
      const encoded = critiqued?.next().value ?? encodeFor(model, reply);
      return { ...reply, ...encoded, group, mask: new Uint8Array(encoded.tokens.length).fill(1, 0, -1) };
    });
    const fitting = all.filter((example) => lengthOf(example) <= limit);
    return compares(stage) && (fitting.length < 2 || fitting[0] !== all[0]) ? [] : fitting;
  });
}

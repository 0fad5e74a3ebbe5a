import { taskOf } from '../../data/mix.js';
import type { Task } from '../../data/types.js';
import { spokenTokens } from '../../model/completion-text.js';
import { tokensWithin } from '../../model/token-text.js';
import type { Continuation, Tokenizer } from '../../model/types.js';
import { groupBy, range } from '../../util/collections.js';
import { clusterLabels } from '../../util/hdbscan.js';
import { mean } from '../../util/numbers.js';
import { cosine, unitVector } from '../../util/vectors.js';
import { Choice, Count, definePart, NonNegative, Options } from '../define.js';
import type { BatchContext, Group, ScoredRollout, Shaper } from '../seams.js';
import { answerKeyOf, requireAnswers } from '../shared/batch/answer-key.js';
import { onLastTokens } from '../shared/batch/last-token.js';
import { highest } from '../shared/batch/select.js';
import { succeeds, successOption } from '../shared/batch/success.js';
import { recall, remember } from '../shared/history.js';
import type { History } from '../shared/history.js';
import { noProblemReturns, unlessTrial } from '../shared/idle.js';
import { findCue } from '../shared/rewards/forced-answer.js';

const PART = 'the shaper "repeated-errors"';
const NEIGHBOURS = 3;

/** A unit vector of the later layers' logits, or a text that must match exactly. */
type Fingerprint = number[] | string;

/** The first token of the final answer, after all that led to it. */
function answerTokenOf(rollout: ScoredRollout, task: Task, tokenizer: Tokenizer): Continuation | undefined {
  const spoken = spokenTokens(tokenizer, rollout);
  const text = tokenizer.decode(spoken);
  const { answerCue, check } = taskOf(task, rollout.problem);
  const answer = check?.(rollout.text, rollout.problem, 'strict').extracted;
  if (!answer) return undefined;
  const cue = findCue(text, answerCue);
  const start = cue ? text.length - text.slice(cue.end).trimStart().length : text.lastIndexOf(answer);
  const kept = start < 0 ? spoken.length : tokensWithin(tokenizer, spoken, start);
  if (kept >= spoken.length) return undefined;
  return { context: [...rollout.context, ...spoken.slice(0, kept)], tokens: [spoken[kept]!] };
}

/** The size of the cluster that most of its nearest neighbours are in. The unclustered count as one. */
function clusterSizes(vectors: readonly number[][], past: readonly number[][]): number[] {
  const labels = clusterLabels(past);
  return vectors.map((vector) => {
    const likeness = past.map((other) => cosine(vector, other));
    const nearest = highest(range(past.length), (at) => likeness[at]!, NEIGHBOURS);
    const votes = [...groupBy(nearest, (at) => labels[at]!)].sort((a, b) => b[1].length - a[1].length || a[0] - b[0]);
    return labels.filter((label) => label === votes[0]?.[0]).length;
  });
}

export default definePart({
  seam: 'shaper',
  type: 'repeated-errors',
  summary:
    'Charges a wrong rollout for how often its problem has gone wrong in that way on earlier visits. One with no ' +
    'answer is not charged. Logs `<name>/repeats`, the mean n.',
  formula: '-weight * min(ln(n + 1), cap), where n is the number of earlier errors of its kind',
  source: 'MEDS: Memory-Enhanced Dynamic Reward Shaping (2026)',
  options: Options({
    kinds: Choice(['layers', 'answers', 'one'], {
      default: 'layers',
      description:
        "HDBSCAN's clusters of the logits that the later half of the layers give the answer's first token; equal " +
        'answers, which costs no pass of the model; or all errors as one kind, which is a control.',
    }),
    weight: NonNegative(0.1, "The penalty's."),
    cap: NonNegative(2, 'The largest penalty, before its weight.'),
    memory: Count(256, 'The latest errors that a problem keeps.', 2048),
    success_threshold: successOption,
  }),
  create({ kinds, weight, cap, memory, success_threshold: threshold }, made) {
    async function fingerprintsOf(wrong: Group, context: BatchContext): Promise<Map<ScoredRollout, Fingerprint>> {
      if (kinds !== 'layers') {
        const keys = wrong.map((rollout) => [rollout, answerKeyOf(rollout, context.task)] as const);
        return new Map(keys.flatMap(([rollout, key]) => (key === null ? [] : [[rollout, kinds === 'one' ? '' : key]])));
      }
      const policy = await context.model('policy');
      const answered = wrong.flatMap((rollout) => {
        const token = answerTokenOf(rollout, context.task, policy.tokenizer);
        return token ? { rollout, token } : [];
      });
      const logits = await policy.layerLogits!(
        answered.map(({ token }) => token),
        context.signal,
      );
      // One logit alone would have no direction.
      const later = (own: Float32Array): Float32Array => own.slice(-Math.max(2, Math.ceil(own.length / 2)));
      return new Map(answered.map(({ rollout }, at) => [rollout, unitVector(later(logits[at]!))]));
    }

    const shaper: Shaper & { state: History<Fingerprint[]> } = {
      state: {},
      idle: (setting) => unlessTrial(noProblemReturns(setting), setting, made, PART),
      preflight(setting) {
        requireAnswers(setting, PART);
      },
      async shape(groups, context) {
        const wrong = groups.flat().filter((rollout) => rollout.outcome !== null && !succeeds(rollout, threshold));
        const repeats = new Map<ScoredRollout, number>();
        for (const [id, errors] of groupBy(await fingerprintsOf(wrong, context), ([{ problem }]) => problem.id)) {
          const [fresh, past] = [errors.map(([, fingerprint]) => fingerprint), recall(shaper.state, id) ?? []];
          const counts =
            kinds === 'layers'
              ? clusterSizes(fresh as number[][], past as number[][])
              : fresh.map((own) => past.filter((other) => other === own).length);
          errors.forEach(([rollout], at) => repeats.set(rollout, counts[at]!));
          remember(shaper.state, id, [...past, ...fresh].slice(-memory));
        }
        context.log(`${made.name}/repeats`, mean([...repeats.values()]));
        const penalty = (count: number): number => 0 - weight * Math.min(Math.log1p(count), cap);
        return onLastTokens(groups, new Map([...repeats].map(([rollout, count]) => [rollout, penalty(count)])));
      },
    };
    return shaper;
  },
});

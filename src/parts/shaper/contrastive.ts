import { breathe } from '../../util/breathe.js';
import { range } from '../../util/collections.js';
import { UserError } from '../../util/errors.js';
import { mean } from '../../util/numbers.js';
import { Random } from '../../util/random.js';
import { Choice, Count, definePart, NonNegative, Options, Positive, Whole } from '../define.js';
import type { Shaper } from '../seams.js';
import { meanHidden } from '../shared/batch/response-mask.js';
import { succeeds, successOption } from '../shared/batch/success.js';
import { allWarmUp, unlessTrial } from '../shared/idle.js';
import { infoNce } from '../shared/learners/info-nce.js';
import { LinearHead } from '../shared/learners/linear-head.js';
import type { SavedHead } from '../shared/learners/linear-head.js';
import { requireRollouts } from '../shared/preflight.js';

export default definePart({
  seam: 'shaper',
  type: 'contrastive',
  summary:
    "Charges a right rollout for being unlike its group's other right ones, as seen by a linear head on its mean hidden " +
    'state. The head learns from the same loss. A group needs two right rollouts and a wrong one. Logs `<name>/loss` ' +
    'and `<name>/anchors`, the number of rollouts that have one.',
  formula:
    'max(-cap, -weight * L), where L = log sum over the others of exp(s) - s(positive), s = cosine / temperature',
  source: 'CLIPO: Contrastive Learning in Policy Optimization Generalizes RLVR',
  options: Options({
    weight: NonNegative(0.2, 'Multiplies the loss.'),
    cap: NonNegative(0.5, 'The largest charge.'),
    temperature: Positive(0.05, 'Divides the cosines.'),
    positive: Choice(['one', 'mean', 'log-sum-exp'], {
      default: 'one',
      description: 'One other right rollout at random (InfoNCE), or all of them (SupCon; soft nearest neighbour).',
    }),
    size: Count(512, "The head's outputs.", 4096),
    lr: NonNegative(1e-3, "The head's, for one step of AdamW on each batch."),
    weight_decay: NonNegative(0.01, "The head's."),
    warmup: Whole(14, 'Steps in which the head learns and charges nothing.'),
    success_threshold: successOption,
  }),
  create(options, made) {
    const { name, seed } = made;
    const { weight, cap, temperature, positive, size, warmup } = options;
    const shaper: Shaper & { state: { head: SavedHead | null; size: number } } = {
      state: { head: null, size },
      idle: (setting) =>
        unlessTrial(allWarmUp(setting, warmup, `shapers.${name}.warmup`), setting, made, `the shaper "${name}"`),
      preflight: (setting) => void requireRollouts(setting, `the shaper "${name}"`, 3),

      async shape(groups, context) {
        const { step, signal } = context;
        if (size !== shaper.state.size) throw new UserError(`shapers.${name}.size cannot change during a run.`);
        const policy = await context.model('policy');
        const charges = groups.map((group) => group.map(({ tokens }) => new Float64Array(tokens.length)));
        const allLosses: number[] = [];
        let head: LinearHead | undefined;
        for (const [place, group] of groups.entries()) {
          const right = range(group.length).filter((index) => succeeds(group[index]!, options.success_threshold));
          if (right.length < 2 || right.length === group.length) continue;
          const random = new Random(seed, name, step, group[0]!.group);
          const anchors = right.map((index) => {
            const others = right.filter((other) => other !== index);
            return { index, positives: positive === 'one' ? [random.pick(others)] : others };
          });
          const outputs = await policy.score(group, { temperature: 1, hidden: true, signal });
          const states = outputs.map((own, index) => meanHidden(own, group[index]));
          head ??= new LinearHead(states[0]!.length, size, shaper.state.head, [seed, name]);
          const embeddings = states.map(head.apply.bind(head));
          const { losses, gradients } = infoNce(
            embeddings,
            anchors,
            temperature,
            positive === 'one' ? 'mean' : positive,
          );
          for (const [index, state] of states.entries()) head.accumulate(state, gradients[index]!);
          if (step > warmup)
            right.forEach((index, at) => charges[place]![index]!.fill(Math.max(-cap, -weight * losses[at]!), -1));
          allLosses.push(...losses);
          await breathe(signal);
        }
        if (head) shaper.state = { head: head.step(allLosses.length, options.lr, options.weight_decay), size };
        context.log(`${name}/loss`, mean(allLosses));
        context.log(`${name}/anchors`, allLosses.length);
        return charges.flat();
      },
    };
    return shaper;
  },
});

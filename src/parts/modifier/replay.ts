import { mean } from '../../util/numbers.js';
import { Options, Share, Type } from '../../util/schema.js';
import { seal } from '../../util/sealed.js';
import { definePart } from '../define.js';
import type { AdvantageModifier } from '../seams.js';
import { buffered, isReplayed, meanAdvantage, replayed } from '../shared/batch/buffer.js';
import type { Buffered } from '../shared/batch/buffer.js';

export default definePart({
  seam: 'modifier',
  type: 'replay',
  summary:
    "Keeps each step's best rollouts, and trains on each once more in a later step, highest advantage first. It has " +
    'the advantage that it had, and its ratio is to the policy that sampled it. Logs `<name>/rollouts` and `<name>/age`.',
  source: "MobileRL's positive replay (Xu et al. 2025)",
  options: Options({
    admit: Share(0.25, "The share of a step's rollouts that may enter, if their advantages are positive."),
    share: Share(0.25, "The most that a step replays, as a share of its own rollouts' number."),
    size: Type.Integer({ minimum: 1, default: 256, description: 'The most that wait. The oldest leave first.' }),
  }),
  create({ admit, share: most, size }, { name }) {
    const modifier: AdvantageModifier & { state: { buffer: Buffered[] } } = {
      state: { buffer: [] },
      reads: ['advantages'],
      recompose(examples, context) {
        const { buffer } = modifier.state;
        const fresh = examples.filter((example) => !isReplayed(example));
        const taken = new Set(
          buffer.toSorted((a, b) => b.advantage - a.advantage).slice(0, Math.floor(most * fresh.length)),
        );
        const best = fresh
          .map((example) => ({ example, advantage: meanAdvantage(example) }))
          .filter(({ advantage }) => advantage > 0)
          .sort((a, b) => b.advantage - a.advantage)
          .slice(0, Math.ceil(admit * fresh.length));
        // Where the buffer cannot hold them all, the best stay.
        const admitted = best.reverse().map(({ example }) => buffered(example));
        modifier.state.buffer = seal([...buffer.filter((item) => !taken.has(item)), ...admitted].slice(-size));
        context.log(`${name}/rollouts`, taken.size);
        context.log(`${name}/age`, mean([...taken].map(({ rollout }) => context.step - rollout.sampledAt)));
        return { examples: [...examples, ...replayed([...taken], examples)] };
      },
    };
    return modifier;
  },
});

import { groupBy } from '../../util/collections.js';
import { uniformAt } from '../../util/random.js';
import { Options, Share } from '../../util/schema.js';
import { seal } from '../../util/sealed.js';
import { definePart } from '../define.js';
import type { AdvantageModifier } from '../seams.js';
import { buffered, isReplayed, replayed } from '../shared/batch/buffer.js';
import type { Buffered } from '../shared/batch/buffer.js';

export default definePart({
  seam: 'modifier',
  type: 'rehearse',
  summary:
    "Mixes some of the earlier rounds' groups into each round, with the rewards that they had. Logs `<name>/groups`, " +
    'the number that a step takes up again. Without `updates.round`, each step is a round.',
  source: 'Direct Nash Optimization (Rosset et al. 2024)',
  options: Options({
    share: Share(0.3, 'The chance that a group comes back in the next round.'),
    decay: Share(0.5, 'The chance that a group which came back does so again.'),
  }),
  create({ share, decay }, { name, seed }) {
    const modifier: AdvantageModifier & { state: { waiting: { due: number; group: Buffered[] }[] } } = {
      state: { waiting: [] },
      recompose(examples, context) {
        const { step, round } = context;
        const { waiting } = modifier.state;
        const back = waiting.filter(({ due }) => due <= step).map(({ group }) => group);
        const own = examples.filter((example) => !isReplayed(example));
        const fresh = [...groupBy(own, ({ group }) => group)].filter(([at]) => uniformAt(seed, name, step, at) < share);
        const later = [
          ...back.filter((_, at) => uniformAt(seed, name, 'again', step, at) < decay),
          ...fresh.map(([, group]) => group.map(buffered)),
        ];
        modifier.state.waiting = seal([
          ...waiting.filter(({ due }) => due > step),
          ...later.map((group) => ({ due: step + (round?.steps ?? 1), group })),
        ]);
        context.log(`${name}/groups`, back.length);
        return { examples: [...examples, ...replayed(back.flat(), examples)] };
      },
    };
    return modifier;
  },
});

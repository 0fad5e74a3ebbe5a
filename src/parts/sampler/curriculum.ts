import { range } from '../../util/collections.js';
import { mean } from '../../util/numbers.js';
import { deriveSeed } from '../../util/random.js';
import { Count, definePart, Options, Share, Type } from '../define.js';
import type { Sampler } from '../seams.js';
import { passRateOf, successOption } from '../shared/batch/success.js';
import { Deck } from '../shared/picking/deck.js';
import type { DeckState } from '../shared/picking/deck.js';
import { levelOptions, levelsOf } from '../shared/picking/levels.js';
import { subsetOf } from '../shared/picking/subset.js';
import { requireRollouts } from '../shared/preflight.js';

const PART = 'the sampler "curriculum"';

interface State {
  /** From 0. */
  level: number;
  /** The steps before this level's first. */
  began: number;
  deck: DeckState;
  /** Of its latest groups. */
  passRates: number[];
}

const starting = (level: number, began: number): State => ({ level, began, deck: { drawn: 0 }, passRates: [] });

export default definePart({
  seam: 'sampler',
  type: 'curriculum',
  summary:
    'Goes from easy problems to hard ones by a column, and gives each level an equal share of the steps that are ' +
    'left. Logs `sampler/level`, from 1.',
  source: 'h1 (Motwani et al. 2025)',
  options: Options({
    ...levelOptions,
    cumulative: Type.Boolean({ default: false, description: 'Goes on asking the earlier levels too.' }),
    advance: Type.Optional(
      Options(
        {
          accuracy: Share(0.7, 'The pass rate to exceed.'),
          groups: Count(32, 'The latest groups that it is taken over.'),
        },
        { description: 'Leaves a level early, once it is learned.' },
      ),
    ),
    success_threshold: successOption,
  }),
  blind: true,
  create({ cumulative, advance, success_threshold: threshold, ...ordering }, { seed }) {
    let levels: number[][] = [];
    let dealing: { level: number; deal: (cursor: DeckState) => number } | undefined;

    function isOver({ level, began, passRates }: State, step: number, totalSteps: number): boolean {
      if (level >= levels.length - 1 || step - 1 === began) return false;
      const learned = advance && passRates.length >= advance.groups && mean(passRates) > advance.accuracy;
      return learned || step - 1 - began >= Math.round((totalSteps - began) / (levels.length - level));
    }

    const sampler: Sampler & { state: State } = {
      state: starting(0, 0),
      preflight(setting) {
        if (advance) requireRollouts(setting, `${PART} with sampler.advance`);
        levels = levelsOf(setting, ordering, PART);
      },
      pick(count, problems, context) {
        const { step, totalSteps } = context;
        if (isOver(sampler.state, step, totalSteps)) sampler.state = starting(sampler.state.level + 1, step - 1);
        const level = Math.min(sampler.state.level, levels.length - 1);
        if (dealing?.level !== level) {
          const asked = levels.slice(cumulative ? 0 : level, level + 1).flat();
          asked.sort((a, b) => a - b);
          const [deck, subset] = [new Deck(deriveSeed(seed, level)), subsetOf(problems, asked)];
          dealing = { level, deal: (cursor) => asked[deck.deal(cursor, subset)]! };
        }
        context.log('sampler/level', level + 1);
        return range(count).map(() => dealing!.deal(sampler.state.deck));
      },
      observe(_prompts, groups) {
        if (!advance) return;
        const rates = groups.flatMap((group) => passRateOf(group, threshold) ?? []);
        sampler.state.passRates = [...sampler.state.passRates, ...rates].slice(-advance.groups);
      },
    };
    return sampler;
  },
});

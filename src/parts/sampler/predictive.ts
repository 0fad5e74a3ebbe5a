import { range } from '../../util/collections.js';
import { mean, sum } from '../../util/numbers.js';
import { uniformAt } from '../../util/random.js';
import { Count, definePart, NonNegative, Options } from '../define.js';
import type { Sampler } from '../seams.js';
import { passRateOf, successOption } from '../shared/batch/success.js';
import { recall, remember } from '../shared/history.js';
import type { History } from '../shared/history.js';
import { noProblemReturns, unlessTrial } from '../shared/idle.js';
import { Deck } from '../shared/picking/deck.js';
import type { DeckState } from '../shared/picking/deck.js';
import { afterSeeing, afterWaiting, MIXED, predicted, stateOf, UNSEEN } from '../shared/picking/transitions.js';
import type { Belief } from '../shared/picking/transitions.js';
import { requireRollouts } from '../shared/preflight.js';

const PART = 'the sampler "predictive"';

interface State extends DeckState {
  history: History<Belief & { step: number }>;
}

const entropyOf = (chances: number[]): number => -sum(chances.map((chance) => chance * Math.log(chance)));

export default definePart({
  seam: 'sampler',
  type: 'predictive',
  summary:
    'Asks the candidates that are likeliest to get both right and wrong rollouts, going by a hidden Markov model of ' +
    "each one's past visits. It samples nothing to find out. Logs `sampler/mixed`, the share of groups that did, and " +
    '`sampler/predicted`, the share whose state (none, some or all right) was foreseen.',
  source: 'Dynamics-Predictive Sampling (2026)',
  options: Options({
    candidates: Count(32, 'Problems that are dealt for each one that is asked.', 4096),
    decay: NonNegative(
      0.5,
      'The share of what it has learned of a problem that each step keeps. The rest gets it asked again.',
      0.999,
    ),
    exploration: NonNegative(0, "Adds this much of the prediction's entropy."),
    success_threshold: successOption,
  }),
  blind: true,
  create({ candidates, decay, exploration, success_threshold: threshold }, own) {
    const { seed } = own;
    const deck = new Deck(seed);

    function beliefIn(index: number, step: number): Belief {
      const last = recall(sampler.state.history, index);
      return last ? afterWaiting(last, Math.max(0, step - 1 - last.step), decay) : UNSEEN;
    }

    const sampler: Sampler & { state: State } = {
      state: { drawn: 0, history: {} },
      idle: (setting) => unlessTrial(noProblemReturns(setting, candidates), setting, own, PART),
      preflight(setting) {
        requireRollouts(setting, PART, 2);
      },
      pick(count, problems, { step }) {
        const dealt = range(Math.min(count * candidates, problems.length)).map(() =>
          deck.deal(sampler.state, problems),
        );
        const ranked = [...new Set(dealt)].map((index) => {
          const chances = predicted(beliefIn(index, step));
          // Rounded, so that a problem that is all but forgotten ties with the unseen ones.
          const promise = Math.round(1e9 * (chances[MIXED]! + exploration * entropyOf(chances)));
          return { index, promise, lot: uniformAt(seed, 'predictive', sampler.state.drawn, index) };
        });
        ranked.sort((a, b) => b.promise - a.promise || a.lot - b.lot);
        return range(count).map((at) => ranked[at % ranked.length]!.index);
      },
      observe(prompts, groups, context) {
        const { step } = context;
        const visits = prompts.flatMap(({ index }, at) => {
          const rate = passRateOf(groups[at]!, threshold);
          if (rate === undefined) return [];
          const [belief, state] = [beliefIn(index, step), stateOf(rate)];
          remember(sampler.state.history, index, { ...afterSeeing(belief, state, decay), step });
          const chances = predicted(belief);
          return { state, foreseen: chances.every((chance, other) => other === state || chance < chances[state]!) };
        });
        context.log('sampler/mixed', mean(visits.map(({ state }) => Number(state === MIXED))));
        context.log('sampler/predicted', mean(visits.map(({ foreseen }) => Number(foreseen))));
      },
    };
    return sampler;
  },
});

import { range } from '../../util/collections.js';
import { definePart, Options } from '../define.js';
import type { Sampler } from '../seams.js';
import { Deck } from '../shared/picking/deck.js';
import type { DeckState } from '../shared/picking/deck.js';

export default definePart({
  seam: 'sampler',
  type: 'shuffle',
  summary:
    'Goes through every problem once before any repeats, in a new random order each epoch. In a mix, each part has ' +
    'its own epochs.',
  options: Options({}),
  blind: true,
  create(_options, { seed }) {
    const deck = new Deck(seed);
    const sampler: Sampler & { state: DeckState } = {
      state: { drawn: 0 },
      traits: ['deals-epochs'],
      pick: (count, problems) => range(count).map(() => deck.deal(sampler.state, problems)),
    };
    return sampler;
  },
});

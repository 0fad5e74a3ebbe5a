// Simulated experiments with a known true difference, for the tests and for bench/statistics.js.
import { pairedDifference } from '../../dist/eval/statistics.js';
import { frozen } from '../support/frozen.js';

/** Mulberry32: a simulation draws some hundred million numbers, so it needs a cheap generator. */
function generator(seed) {
  const state = Int32Array.of(seed);
  return () => {
    state[0] += 0x6d2b79f5;
    let word = Math.imul(state[0] ^ (state[0] >>> 15), state[0] | 1);
    word ^= word + Math.imul(word ^ (word >>> 7), word | 61);
    return ((word ^ (word >>> 14)) >>> 0) / 2 ** 32;
  };
}

/** A problem's chance of being solved, from a uniform number. */
export const DIFFICULTIES = frozen({
  constant: () => 0.46,
  uniform: (u) => u,
  'u-shaped': (u) => Math.sin((Math.PI * u) / 2) ** 2,
});

/** Each moves a problem's chance so that accuracy moves by about `shift`. `slope` is the mean of p(1 - p). */
export const EFFECTS = frozen({
  additive: (chance, shift) => chance + shift,
  logit(chance, shift, slope) {
    const odds = (chance / (1 - chance)) * Math.exp(shift / slope);
    return 1 - 1 / (1 + odds);
  },
});

/**
 * The share of experiments in which b is called different from a, or better than a if there is a `gap`. `spread` is
 * the standard deviation of accuracy between seeds, for both sides or for each. With several `comparisons`, that many
 * sides meet one baseline, and any alarm counts.
 */
export function alarmRate(cell) {
  const { seeds, spread, gap = 0, samples = 1, comparisons = 1, problems = 500, simulations = 2000 } = cell;
  const [difficulty, effect] = [DIFFICULTIES[cell.difficulty ?? 'uniform'], EFFECTS[cell.effect ?? 'additive']];
  const uniform = generator(cell.seed ?? 1);
  const normal = () => Math.sqrt(-2 * Math.log(1 - uniform())) * Math.cos(2 * Math.PI * uniform());
  let alarms = 0;
  for (let simulation = 0; simulation < simulations; simulation++) {
    const chances = Array.from({ length: problems }, () => difficulty(uniform()));
    const slope = chances.reduce((total, chance) => total + chance * (1 - chance), 0) / problems;
    const side = (index, offset) =>
      Array.from({ length: seeds[index] }, () => {
        const shift = offset + (spread[index] ?? spread) * normal();
        const scores = chances.slice();
        for (let problem = 0; problem < problems; problem++) {
          const chance = effect(chances[problem], shift, slope);
          let right = 0;
          for (let sample = 0; sample < samples; sample++) right += +(uniform() < chance);
          scores[problem] = right / samples;
        }
        return scores;
      });
    const baseline = side(0, -gap / 2);
    const verdicts = Array.from(
      { length: comparisons },
      () => pairedDifference(baseline, side(1, gap / 2), { samples, comparisons }).verdict,
    );
    if (verdicts.some((verdict) => (gap > 0 ? verdict === 'better' : verdict !== 'inconclusive'))) alarms++;
  }
  return alarms / simulations;
}

// Runs a recipe's own parts on plain numbers, with no model.
import { loadRecipe } from '../../../dist/index.js';
import { combine } from '../../../dist/parts/shared/losses/combine.js';
import { roleOf } from '../../../dist/parts/shared/generation/slots.js';
import { createPart } from '../../../dist/parts/registry.js';
import { exampleOf } from '../../../dist/train/rl/learn.js';
import { groupBy, range } from '../../../dist/util/collections.js';
import { sum } from '../../../dist/util/numbers.js';

const partContext = { seed: 1, warn() {} };

export async function partsOf(set, methods = []) {
  const { recipe } = await loadRecipe({ recipe: 'lab', set, with: methods });
  const all = (seam, specs) => Promise.all(specs.map((spec) => createPart(seam, spec, partContext)));
  return {
    updates: recipe.updates,
    mixer: await createPart('mixer', recipe.mixer, partContext),
    shapers: await all('shaper', recipe.shapers),
    estimator: await createPart('advantage', recipe.advantage, partContext),
    modifiers: await all('modifier', recipe.modifiers),
    losses: await all('loss', recipe.losses),
  };
}

/** Each token's id is its rollout's index, by which a stand-in model finds what to answer. */
export function rolloutsOf(sampled, group, more = () => ({})) {
  return sampled.map((logProbs, index) => ({
    context: [0],
    tokens: logProbs.map(() => index),
    logProbs,
    group: Math.floor(index / group),
    sample: index % group,
    correct: null,
    ...more(index),
  }));
}

/** A model that answers `key` with `rows[index]` for rollout `index`. */
export const standIn = (key, rows) => ({
  score: async (sequences) => sequences.map(({ tokens }) => ({ [key]: Float32Array.from(rows[tokens[0]]) })),
});

export function contextOf(models = {}, more = {}) {
  const logged = {};
  const log = (name, value) => (logged[name] = value);
  return { step: 1, temperature: 1, model: async (name) => models[name], logged, log, ...more };
}

export const withAdvantages = (rollouts, advantages) =>
  rollouts.map((rollout, index) => exampleOf({ ...rollout, advantages: Float32Array.from(advantages[index]) }));

/** One for each group, with these rewards. */
export const probesOf = (rewards) => rewards.map((reward, group) => ({ ...roleOf('probe'), group, reward }));

/** Runs an objective as a model would, `size` tokens at a time. `outputs` and `gradients` hold [rollout][token]. */
export function runObjective(sequences, objective, outputs, size = Infinity) {
  const columns = (make) => Object.fromEntries(Object.entries(outputs).map(([key, rows]) => [key, make(rows)]));
  const gradients = columns((rows) => rows.map((row) => row.map(() => 0)));
  const places = sequences.flatMap(({ tokens }, sequence) => tokens.map((row, token) => ({ sequence, row, token })));
  let value = 0;
  for (const piece of groupBy(range(places.length), (at) => Math.floor(at / size)).values()) {
    const own = piece.map((at) => places[at]);
    const [sequence, token] = ['sequence', 'token'].map((key) => Int32Array.from(own, (place) => place[key]));
    const slopes = columns(() => new Float32Array(own.length));
    const given = columns((rows) => Float32Array.from(own, (place) => rows[place.row][place.token]));
    value += objective({ sequence, token }, given, slopes);
    for (const key of Object.keys(outputs))
      own.forEach((place, at) => (gradients[key][place.row][place.token] = slopes[key][at]));
  }
  return { value, gradients };
}

export async function lossOf(losses, examples, outputs, context, size) {
  const current = outputs.logProbs.map((row) => ({ logProbs: Float32Array.from(row) }));
  const terms = await Promise.all(losses.map((loss) => loss.prepare(examples, { ...context, current })));
  const { sequences, objective } = combine(terms.map((term) => ({ term, examples, factor: 1 })));
  const { value, gradients } = runObjective(sequences, objective, outputs, size);
  const metrics = Object.assign({}, ...terms.map((term) => term.metrics?.()));
  return { value: value + sum(terms.map(({ offset = 0 }) => offset)), gradients, metrics };
}

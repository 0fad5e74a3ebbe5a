// Parts on made-up rollouts, with no model behind them.
import { byteTokenizer } from '../../dist/model/byte-tokenizer.js';
import { createPart } from '../../dist/parts/registry.js';
import { roleOf } from '../../dist/parts/shared/generation/slots.js';
import { resolvePart } from '../../dist/recipe/resolve-part.js';
import { exampleOf as loopExampleOf } from '../../dist/train/rl/learn.js';
import { assertClose } from '../support/numbers.js';

/** With its defaults filled in. */
export async function partOf(seam, spec) {
  await resolvePart(seam, spec, spec.type, undefined);
  return createPart(seam, spec, { seed: 1, warn() {} });
}

export function rolloutOf(outcome, length, rest = {}) {
  const tokens = Array(length).fill(65);
  const problem = { prompt: 'Q?', completion: 'yes' };
  const sampled = { logProbs: tokens.map(() => -1), entropies: tokens.map(() => 1) };
  return {
    outcome,
    reward: outcome,
    group: 0,
    context: [1],
    tokens,
    text: '',
    problem,
    scores: {},
    weight: 1,
    ...roleOf(rest.origin ?? 'try'),
    ...sampled,
    ...rest,
  };
}

/** `rest` may hold its `advantages` and `weight`. */
export const exampleOf = (rollout, rest = {}) => ({ ...loopExampleOf(rollout), ...rest });

/** `models` are stand-ins by name. What the part logs goes to `logged`. */
export function contextOf({ models = {}, ...rest } = {}) {
  const logged = {};
  const model = async (name) => ({ tokenizer: byteTokenizer, contextLength: 256, ...models[name] });
  const log = (name, value) => (logged[name] = value);
  return { step: 1, totalSteps: 100, temperature: 1, task: {}, model, log, logged, ...rest };
}

/** `outputs` holds each example's. Every example is a slice of its own, as if a micro-batch held only that. */
export function evaluate(term, outputs) {
  let value = term.offset ?? 0;
  const gradients = outputs.map((own, index) => {
    const zeros = Object.fromEntries(Object.entries(own).map(([key, { length }]) => [key, new Float64Array(length)]));
    const { length } = own.logProbs;
    const slice = { sequence: new Int32Array(length).fill(index), token: Int32Array.from({ length }, (_, at) => at) };
    if (term.touches(index)) value += term.objective(slice, own, zeros);
    return zeros;
  });
  return { value, gradients };
}

/** Compares the gradient in each output named `key` with central differences. `termAt` is called at every point. */
export async function assertDifferentiates(termAt, outputs, key, step = 1e-5) {
  const valueAt = async () => evaluate(await termAt(outputs), outputs);
  const { gradients } = await valueAt();
  let largest = 0;
  for (const [index, own] of outputs.entries()) {
    for (const [at, centre] of [...own[key]].entries()) {
      own[key][at] = centre + step;
      const above = (await valueAt()).value;
      own[key][at] = centre - step;
      const below = (await valueAt()).value;
      own[key][at] = centre;
      assertClose(gradients[index][key][at], (above - below) / (2 * step), 1e-7, `${key} of ${index}, ${at}`);
      largest = Math.max(largest, Math.abs(gradients[index][key][at]));
    }
  }
  if (largest < 1e-3) throw new Error('the gradient is too small for this check to fail');
}

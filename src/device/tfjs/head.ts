// From rows of logits to log-probabilities, entropies and samples. Call these within a scope. Each reads back once,
// and only a few numbers a row; ids travel as floats, which are exact up to 2^24.
import { range } from '../../util/collections.js';
import type { Draw, HeadValues, Softmax, Targets } from '../types.js';
import type { Handle } from './binding.js';
import type { Ops } from './ops.js';

// A running sum in float32 over a whole vocabulary would lose its rare ids, so a draw picks a block of ids first.
const BLOCK = 256;

/** Without the ids that are padding. */
const usable = (ops: Ops, logits: Handle, { vocabulary }: Softmax): Handle =>
  logits.shape[1] === vocabulary ? logits : ops.columns(logits, 0, vocabulary);

export const logSoftmax = (ops: Ops, logits: Handle, softmax: Softmax): Handle =>
  ops.tidy(() => ops.run('LogSoftmax', [ops.scaled(usable(ops, logits, softmax), 1 / softmax.temperature)]));

const negativeEntropies = (ops: Ops, logProbs: Handle, probabilities: Handle): Handle =>
  ops.tidy(() => ops.reduce('Sum', ops.mul(probabilities, logProbs)));

function flatIndices({ offsets, ids }: Targets, vocabulary: number): Int32Array {
  let row = 0;
  return ids.map((id, at) => {
    while (at >= offsets[row + 1]!) row++;
    return row * vocabulary + id;
  });
}

export function readTargets(ops: Ops, logProbs: Handle, targets: Targets): HeadValues {
  const count = targets.ids.length;
  const places = ops.indices([count], flatIndices(targets, logProbs.shape[1]!));
  const chosen = ops.gather(ops.reshape(logProbs, [-1, 1]), places);
  const values = ops.download(ops.concat([chosen, negativeEntropies(ops, logProbs, ops.run('Exp', [logProbs]))], 0));
  return { logProbs: values.slice(0, count), entropies: values.subarray(count).map((value) => 0 - value) };
}

/** d log p(t) / d z(j) = [j = t] - p(j), and d entropy / d z(j) = -p(j) (log p(j) + entropy), for z = logit / T. */
export function targetsBackward(
  ops: Ops,
  logProbs: Handle,
  { temperature }: Softmax,
  targets: Targets,
  entropies: Float32Array,
  gradients: HeadValues,
): Handle {
  const [rows, vocabulary] = logProbs.shape as [number, number];
  const slopes = gradients.entropies.map((gradient) => -gradient / temperature);
  const offsets = slopes.map((slope, row) => {
    const own = gradients.logProbs.subarray(targets.offsets[row], targets.offsets[row + 1]);
    return slope * entropies[row]! - own.reduce((a, b) => a + b, 0) / temperature;
  });
  const dense = ops.tidy(() => {
    let factor = ops.floats([rows, 1], offsets);
    if (slopes.some((slope) => slope !== 0)) factor = ops.add(ops.mul(logProbs, ops.floats([rows, 1], slopes)), factor);
    return ops.reshape(ops.mul(ops.run('Exp', [logProbs]), factor), [-1]);
  });
  const sparse = gradients.logProbs.map((gradient) => gradient / temperature);
  const sum = ops.scatterAdd(dense, flatIndices(targets, vocabulary), ops.floats([sparse.length], sparse));
  return ops.reshape(sum, logProbs.shape);
}

export function topIds(ops: Ops, logits: Handle, softmax: Softmax, count: number): Int32Array {
  return Int32Array.from(ops.download(ops.cast(ops.topColumns(usable(ops, logits, softmax), count), 'float32')));
}

/** In each row, the last column that has weight and begins at or before `target`; and how far into it that lies. */
function locate(ops: Ops, weights: Handle, target: Handle): { column: Handle; remainder: () => Handle } {
  const width = weights.shape[1]!;
  const columns = ops.constant(`columns ${width}`, () => ops.floats([width], Float32Array.from(range(width))));
  const before = ops.sumsBefore(weights);
  const eligible = ops.mul(ops.compare('LessEqual', before, target), ops.compare('Less', 0, weights));
  const column = ops.reduce('Max', ops.mul(eligible, columns));
  return { column, remainder: () => ops.sub(target, ops.pick(before, ops.cast(column, 'int64'))) };
}

/** Inverts each row's cumulative distribution. The weights need not sum to 1. */
function drawColumns(ops: Ops, weights: Handle, uniforms: Handle): Handle {
  const [rows, width] = weights.shape as [number, number];
  if (width <= BLOCK) return locate(ops, weights, ops.mul(uniforms, ops.reduce('Sum', weights))).column;
  const count = Math.ceil(width / BLOCK);
  const blocks = ops.reshape(ops.padColumns(weights, 0, count * BLOCK - width), [rows, count, BLOCK]);
  const masses = ops.reshape(ops.reduce('Sum', blocks), [rows, count]);
  const block = locate(ops, masses, ops.mul(uniforms, ops.reduce('Sum', masses)));
  const within = ops.reshape(ops.pick(blocks, ops.cast(block.column, 'int64')), [rows, BLOCK]);
  return ops.add(ops.mul(block.column, BLOCK), locate(ops, within, block.remainder()).column);
}

/** Walks the ids in the order of the native kernel, so that the same uniforms give the same ids. */
function drawIds(ops: Ops, logits: Handle, probabilities: Handle, softmax: Softmax, draw: Draw): Handle {
  const { topK, topP, minP = 0 } = draw;
  const ranked = (count: number): Handle => ops.topColumns(usable(ops, logits, softmax), count);
  if (topK === 1) return ops.cast(ranked(1), 'float32');
  const uniforms = ops.floats([draw.uniforms.length, 1], Float32Array.from(draw.uniforms));
  if (topK === 0 && topP >= 1 && minP === 0) return drawColumns(ops, probabilities, uniforms);

  const order = ranked(Math.min(topK || Infinity, softmax.vocabulary));
  let weights = ops.pick(probabilities, order);
  if (topP < 1) {
    const wanted = ops.mul(ops.reduce('Sum', weights), topP);
    weights = ops.mul(weights, ops.compare('Less', ops.sumsBefore(weights), wanted));
  }
  if (minP > 0)
    weights = ops.mul(weights, ops.compare('LessEqual', ops.mul(ops.reduce('Max', weights), minP), weights));
  return ops.pick(ops.cast(order, 'float32'), ops.cast(drawColumns(ops, weights, uniforms), 'int64'));
}

export function sample(ops: Ops, logits: Handle, softmax: Softmax, draw: Draw): HeadValues & { ids: Int32Array } {
  const rows = logits.shape[0]!;
  const logProbs = logSoftmax(ops, logits, softmax);
  const probabilities = ops.run('Exp', [logProbs]);
  const ids = ops.tidy(() => drawIds(ops, logits, probabilities, softmax, draw));
  const chosen = ops.pick(logProbs, ops.cast(ids, 'int64'));
  const values = ops.download(ops.concat([ids, chosen, negativeEntropies(ops, logProbs, probabilities)], 0));
  return {
    ids: Int32Array.from(values.subarray(0, rows)),
    logProbs: values.slice(rows, 2 * rows),
    entropies: values.subarray(2 * rows).map((value) => 0 - value),
  };
}

// A plain twin of each kernel, in float64. Backward kernels are compared with finite differences of these.
import { range } from '../../dist/util/collections.js';
import { Random } from '../../dist/util/random.js';

export function dot(a, b) {
  let total = 0;
  for (let at = 0; at < a.length; at++) total += a[at] * b[at];
  return total;
}

export const length = (values) => Math.sqrt(dot(values, values));
export const rowsOf = (values, width) =>
  range(values.length / width).map((row) => [...values.slice(row * width, (row + 1) * width)]);
export const transpose = (rows) => rows[0].map((_, column) => rows.map((row) => row[column]));

export function randomFloats(count, seed, scale = 1) {
  const random = new Random(seed);
  return new Float32Array(count).map(() => scale * random.normal());
}

/** d <weights, f(x)> / d x[at], by central differences. */
export function slopeAt(f, x, at, weights) {
  const nudged = (change) => Float64Array.from(x, (value, index) => (index === at ? value + change : value));
  return (dot(weights, f(nudged(1e-5))) - dot(weights, f(nudged(-1e-5)))) / 2e-5;
}

export function norm(x, gain, epsilon, centred = false, offset = 0) {
  return rowsOf(x, gain.length).flatMap((raw) => {
    const mean = centred ? raw.reduce((a, b) => a + b) / raw.length : 0;
    const row = raw.map((value) => value - mean);
    const rms = Math.sqrt(dot(row, row) / row.length + epsilon);
    return row.map((value, at) => ((offset + gain[at]) * value) / rms);
  });
}

export function normHeads(x, gain, { heads, kvHeads, querySize, keySize, epsilon, offset = 0 }) {
  const [queries, keys, gains] = [heads * querySize, kvHeads * keySize, [...gain].map((value) => value + offset)];
  return rowsOf(x, queries + 2 * keys).flatMap((row) => [
    ...norm(row.slice(0, queries), gains.slice(0, querySize), epsilon),
    ...norm(row.slice(queries, -keys), gains.slice(querySize), epsilon),
    ...row.slice(-keys),
  ]);
}

export const gelu = (x) =>
  [...x].map((value) => (value / 2) * (1 + Math.tanh(Math.sqrt(2 / Math.PI) * (value + 0.044715 * value ** 3))));

export function gate(x, width, activation) {
  const activate = (value) => (activation === 'gelu' ? gelu([value])[0] : value / (1 + Math.exp(-value)));
  return rowsOf(x, 2 * width).flatMap((row) => range(width).map((at) => activate(row[at]) * row[width + at]));
}

export function logSoftmax(values) {
  const peak = Math.max(...values);
  const logSum = Math.log(values.reduce((total, value) => total + Math.exp(value - peak), 0));
  return values.map((value) => value - peak - logSum);
}

/** `parents[token]` is the token before it on its path, or -1. */
export function attention(qkv, parents, shape) {
  const { heads, kvHeads, headSize, rotarySize, rotary, window = Infinity, scale = headSize ** -0.5 } = shape;
  const { rate = 0, interval = 1 } = shape.queryGrowth ?? {};
  const tokens = rowsOf(qkv, (heads + 2 * kvHeads) * headSize).map((row) => rowsOf(row, headSize));
  const paths = [];
  const pathTo = (token) => (token < 0 ? [] : (paths[token] ??= [...pathTo(parents[token]), token]));
  const half = rotarySize / 2;
  const rotate = (vector, position) =>
    vector.map((value, at) => {
      if (at >= rotarySize) return value;
      const cos = rotary[position * rotarySize + (at % half)];
      const sin = rotary[position * rotarySize + half + (at % half)];
      return value * cos + (at < half ? -vector[at + half] : vector[at - half]) * sin;
    });
  const keys = tokens.map((row, token) =>
    range(kvHeads).map((head) => rotate(row[heads + head], pathTo(token).length - 1)),
  );
  return tokens.flatMap((row, token) => {
    const path = pathTo(token).slice(-window);
    return range(heads).flatMap((head) => {
      const kvHead = Math.floor(head / (heads / kvHeads));
      const query = rotate(row[head], pathTo(token).length - 1);
      const growth = 1 + rate * Math.log(1 + Math.floor((pathTo(token).length - 1) / interval));
      const weights = logSoftmax(path.map((key) => dot(query, keys[key][kvHead]) * scale * growth)).map(Math.exp);
      const mixed = Array(headSize).fill(0);
      path.forEach((key, position) =>
        tokens[key][heads + kvHeads + kvHead].forEach((value, at) => (mixed[at] += weights[position] * value)),
      );
      return mixed;
    });
  });
}

/** The targets' log-probabilities, then the rows' entropies. */
export function head(logits, width, vocabulary, temperature, targetsByRow) {
  const rows = rowsOf(logits, width).map((row) =>
    logSoftmax(row.slice(0, vocabulary).map((logit) => logit / temperature)),
  );
  return [
    ...rows.flatMap((row, index) => targetsByRow[index].map((id) => row[id])),
    ...rows.map((row) => -dot(row.map(Math.exp), row)),
  ];
}

/** Each id's chance of being drawn. */
export function truncated(logits, temperature, topK, topP, minP = 0) {
  const probabilities = logSoftmax([...logits].map((logit) => logit / temperature)).map(Math.exp);
  const mass = (ids) => ids.reduce((total, id) => total + probabilities[id], 0);
  const top = range(logits.length)
    .sort((a, b) => logits[b] - logits[a])
    .slice(0, topK || undefined);
  const nucleus = topP === 1 ? top : top.filter((_, rank) => mass(top.slice(0, rank)) < topP * mass(top));
  const kept = nucleus.filter((id) => probabilities[id] >= minP * probabilities[top[0]]);
  return probabilities.map((probability, id) => (kept.includes(id) ? probability / mass(kept) : 0));
}

export function adamw({ value, first, second }, gradient, { lr, beta1, beta2, epsilon, weightDecay, step }) {
  const next = { first: beta1 * first + (1 - beta1) * gradient, second: beta2 * second + (1 - beta2) * gradient ** 2 };
  const direction = next.first / (1 - beta1 ** step) / (Math.sqrt(next.second / (1 - beta2 ** step)) + epsilon);
  return { ...next, value: value * (1 - lr * weightDecay) - lr * direction };
}

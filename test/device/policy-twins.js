// Plain float64 formulas for the kernels of native/policy.h.
export const clamp = (x, least, most) => Math.min(most, Math.max(least, x));
const total = (values) => values.reduce((a, b) => a + b, 0);

/** By the definition: a discounted sum of one-step errors, over the tokens that count. */
export function discounted(rewards, values, mask, gamma, lambda) {
  const counted = [...rewards.keys()].filter((at) => mask?.[at] !== 0);
  const errors = counted.map(
    (at, place) => rewards[at] + gamma * (values?.[counted[place + 1]] ?? 0) - (values?.[at] ?? 0),
  );
  const from = (place) => total(errors.slice(place).map((error, ahead) => error * (gamma * lambda) ** ahead));
  return [...rewards.keys()].map((at) => (counted.includes(at) ? from(counted.indexOf(at)) : 0));
}

export function whiten(values, mask, correction, epsilon, floor) {
  const counted = values.filter((_, at) => mask?.[at] !== 0);
  const mean = total(counted) / counted.length;
  const variance = total(counted.map((value) => (value - mean) ** 2)) / (counted.length - correction);
  return values.map((value, at) => (mask?.[at] === 0 ? 0 : (value - mean) / (Math.sqrt(variance + epsilon) + floor)));
}

export function clipped(logRatio, advantage, { low, high, dual, logLimit = 20 }) {
  const ratio = Math.exp(clamp(logRatio, -logLimit, logLimit));
  const loss = Math.max(-advantage * ratio, -advantage * clamp(ratio, 1 - low, 1 + high));
  return dual && advantage < 0 ? Math.min(loss, -advantage * dual) : loss;
}

export function softClipped(logRatio, advantage, positive, negative) {
  const tau = advantage > 0 ? positive : negative;
  return (-advantage * (4 / tau)) / (1 + Math.exp(-tau * (Math.exp(logRatio) - 1)));
}

export const valueLoss = (value, anchor, target, clip) =>
  Math.max((value - target) ** 2, (clamp(value, anchor - clip, anchor + clip) - target) ** 2) / 2;

export const klEstimators = [(x) => x, (x) => (x * x) / 2, (x) => Math.min(10, Math.expm1(-x) + x)];

// The contrastive loss of one group's embeddings, and its gradient.
import { logSumExp, softmax } from '../../../util/softmax.js';
import { addScaled, dot } from '../../../util/vectors.js';

export interface Anchor {
  index: number;
  positives: readonly number[];
}

/**
 * Each anchor's loss, and the gradient of their sum in each embedding. Similarity is the cosine over `temperature`.
 * `pool` joins an anchor's similarities to its positives.
 */
export function infoNce(
  embeddings: readonly Float64Array[],
  anchors: readonly Anchor[],
  temperature: number,
  pool: 'mean' | 'log-sum-exp',
): { losses: number[]; gradients: Float64Array[] } {
  const norms = embeddings.map((own) => Math.max(1e-12, Math.sqrt(dot(own, own))));
  const units = embeddings.map((own, index) => own.map((value) => value / norms[index]!));
  const gradients = embeddings.map(({ length }) => new Float64Array(length));
  const losses = anchors.map(({ index, positives }) => {
    const similarities = units.map((unit, other) =>
      other === index ? -Infinity : dot(units[index]!, unit) / temperature,
    );
    const near = positives.map((other) => similarities[other]!);
    const shares = pool === 'mean' ? near.map(() => 1 / near.length) : softmax(near);
    const slopes = softmax(similarities);
    positives.forEach((other, at) => (slopes[other]! -= shares[at]!));
    slopes.forEach((slope, other) => {
      addScaled(gradients[index]!, units[other]!, slope / temperature);
      addScaled(gradients[other]!, units[index]!, slope / temperature);
    });
    return logSumExp(similarities) - (pool === 'mean' ? dot(shares, near) : logSumExp(near));
  });
  // Back through the normalisation.
  gradients.forEach((gradient, index) => {
    addScaled(gradient, units[index]!, -dot(gradient, units[index]!));
    gradient.forEach((value, at) => (gradient[at] = value / norms[index]!));
  });
  return { losses, gradients };
}

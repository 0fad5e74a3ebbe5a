// Divergences between two distributions that are known only on some ids. The rest of each is one more outcome.

// Float32 log-probabilities cannot resolve a smaller remainder.
const LEAST_REMAINDER = 1e-7;
// Keeps the logarithms finite where a probability underflows.
const LEAST_LOG_PROB = -600;

/** One outcome's share of the divergence, and that share's derivative in p. */
function shareOf(logP: number, logQ: number, mix: number): { value: number; slope: number } {
  const [p, q] = [Math.exp(logP), Math.exp(logQ)];
  if (mix === 1) return { value: p * (logP - logQ), slope: logP - logQ + 1 };
  if (mix === 0) return { value: q * (logQ - logP), slope: -q / p };
  const logMixture = Math.log((1 - mix) * p + mix * q);
  const slope = (1 - mix) * (logP - logMixture);
  return { value: p * slope + mix * q * (logQ - logMixture), slope };
}

const remainderOf = (logProbs: Float32Array): number => logProbs.reduce((rest, logProb) => rest - Math.exp(logProb), 1);

/**
 * With p the student and q the teacher: KL(q || p) at mix 0, KL(p || q) at 1, and between them
 * (1 - mix) KL(p || m) + mix KL(q || m), where m = (1 - mix) p + mix q.
 * Returns it times `weight`, and adds that product's derivative in the student's log-probabilities to `gradients`.
 */
export function divergence(
  student: Float32Array,
  teacher: Float32Array,
  mix: number,
  weight: number,
  gradients: Float32Array,
): number {
  const [ownRest, otherRest] = [remainderOf(student), remainderOf(teacher)];
  const logOf = (rest: number): number => Math.log(Math.max(rest, LEAST_REMAINDER));
  const rest = shareOf(logOf(ownRest), logOf(otherRest), mix);
  const restSlope = ownRest > LEAST_REMAINDER ? rest.slope : 0;
  let total = rest.value;
  for (let at = 0; at < student.length; at++) {
    const logP = Math.max(student[at]!, LEAST_LOG_PROB);
    const { value, slope } = shareOf(logP, Math.max(teacher[at]!, LEAST_LOG_PROB), mix);
    total += value;
    gradients[at]! += weight * Math.exp(logP) * (slope - restSlope);
  }
  return weight * total;
}

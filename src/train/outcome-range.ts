// Holds the main reward to what the stage's `needs` take for granted.
import { outcomeOrder } from '../parts/mixture/formulas.js';
import { scoresRow } from '../parts/mixture/shape.js';
import type { Part } from '../parts/part.js';
import type { PartSpec } from '../parts/registry.js';
import type { ScoredRollout } from '../parts/seams.js';
import { originOf } from '../recipe/origins.js';
import type { RlStage } from '../recipe/schema.js';
import { UserError } from '../util/errors.js';

const RANGES = {
  binary_outcome: { words: 'is 0 or 1', holds: (value: number) => value === 0 || value === 1 },
  unit_outcome: { words: 'is from 0 to 1', holds: (value: number) => value >= 0 && value <= 1 },
};
type Need = keyof typeof RANGES;

function refuse({ needs }: RlStage, need: Need, reward: string, evidence: string): never {
  const origin = originOf(needs!, need);
  const subject = origin?.method ? `the method "${origin.method}"` : 'this stage';
  throw new UserError(
    `${subject} needs a main reward that ${RANGES[need].words}, but "${reward}" ${evidence}. Mark one that is with ` +
      `\`outcome: true\`, or train on this one as it is: --set needs.${need}=false`,
    origin,
  );
}

/** Before training, by what a main reward says of itself. */
export function checkDeclaredRange(stage: RlStage, { name }: PartSpec, { graded }: Part): void {
  if (graded && stage.needs?.binary_outcome) refuse(stage, 'binary_outcome', name!, 'gives partial credit');
}

/** At each step, by the scores that it gave. Noise is the recipe's own choice, so they are taken before it. */
export function checkOutcomes(stage: RlStage, rollouts: readonly ScoredRollout[], step: number): void {
  const order = outcomeOrder(stage.rewards);
  for (const need of (Object.keys(RANGES) as Need[]).filter((one) => stage.needs?.[one])) {
    for (const rollout of rollouts) {
      const name = order.find((spec) => scoresRow(spec, rollout))?.name;
      const value = name === undefined ? null : rollout.scores[name]!.value;
      if (value !== null && !RANGES[need].holds(value)) refuse(stage, need, name!, `gave ${value} at step ${step}`);
    }
  }
}

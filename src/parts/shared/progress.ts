/** 0 at a stage's first step and outside training, and 1 at its last. */
export const progressOf = (step: number, totalSteps = 1): number =>
  totalSteps > 1 ? Math.min(1, Math.max(0, step - 1) / (totalSteps - 1)) : 0;

import { warmupSteps } from '../recipe/schema.js';
import type { TrainSettings } from '../recipe/schema.js';

/** `step` counts from 1. The rate is never 0: the last step stops just short of `min_lr`. */
export function learningRate(train: TrainSettings, step: number): number {
  const { lr, schedule, steps, min_lr: floor } = train;
  const warmup = warmupSteps(train);
  if (step <= warmup) return (lr * step) / warmup;
  if (schedule === 'constant') return lr;
  const progress = (step - warmup - 1) / (steps - warmup);
  return floor + (lr - floor) * (schedule === 'linear' ? 1 - progress : (1 + Math.cos(Math.PI * progress)) / 2);
}

import { greatest, mean, sum } from '../../util/numbers.js';
import { Count, definePart, Options, Positive, Type } from '../define.js';
import type { Component, Mixer } from '../seams.js';
import { allWarmUp, unlessTrial } from '../shared/idle.js';
import { missingOption, weightedSum } from './sum.js';

const EPSILON = 1e-8;
const FASTEST_CONVERGENCE = 10;

interface State {
  /** By reward: its shortfall in each of the latest steps that had it, oldest first. */
  histories: Record<string, number[]>;
  /** The step under way, whose rollouts may come in several calls, and by reward their total and count. */
  step: number;
  tallies: Record<string, [number, number]>;
  /** Of the rewards that have paid more than `best`: the most. */
  highest?: Record<string, number>;
}

/** Convergence plus instability, of two windows of a loss. */
function urgencyOf(history: readonly number[], window: number): number {
  const [older, recent] = [mean(history.slice(0, window)), mean(history.slice(window))];
  const spread = Math.sqrt(sum(history.map((loss) => (loss - recent) ** 2)) / (2 * window - 1));
  return Math.min(FASTEST_CONVERGENCE, (older + EPSILON) / (recent + EPSILON)) + spread / (recent + older + EPSILON);
}

/** They average 1. An objective without two whole windows yet gets 1. */
export function factorsOf(histories: readonly (readonly number[])[], window: number, temperature: number): number[] {
  const urgencies = histories.map((history) => (history.length < 2 * window ? undefined : urgencyOf(history, window)));
  const ready = urgencies.filter((urgency) => urgency !== undefined);
  const raised = (urgency: number): number => Math.exp((urgency - Math.max(...ready)) / temperature);
  return urgencies.map((urgency) => (urgency === undefined ? 1 : raised(urgency) / mean(ready.map(raised))));
}

export default definePart({
  seam: 'mixer',
  type: 'convergence',
  summary:
    'As `sum`, but shifts weight towards the rewards that are still improving or are unsteady, and away from those ' +
    'that have settled. `weight/<name>` records the result.',
  formula:
    'weight * K * softmax((o / m + s / (m + o)) / temperature) over the K rewards, where L = best - mean score, m and o ' +
    'are the means of L over the latest window and the one before, and s is its deviation from m over both',
  source: 'RECAP: Beyond Reasoning Gains (2025)',
  options: Options({
    window: Count(10, 'Steps in each of the two windows.'),
    temperature: Positive(5, 'Higher keeps the weights more even.'),
    best: Type.Number({
      default: 1,
      description:
        'The most that a reward can pay, before its weight. For one that pays more, the most that it has paid.',
    }),
    missing: missingOption,
  }),
  create({ window, temperature, best }, made) {
    function record(objectives: readonly Component[], step: number): void {
      const { state } = mixer;
      const bestOf = (name: string): number => Math.max(best, state.highest?.[name] ?? best);
      if (state.step !== step) {
        for (const [name, [total, count]] of Object.entries(state.tallies))
          state.histories[name] = [...(state.histories[name] ?? []), Math.max(0, bestOf(name) - total / count)];
        Object.assign(state, { step, tallies: {} });
      }
      for (const { name, scores, open } of objectives) {
        state.histories[name] = (state.histories[name] ?? []).slice(-2 * window);
        const paid = scores.flatMap(({ value, skipped }, at) =>
          skipped || value === null || open[at] === null ? [] : open[at] ? value : 0,
        );
        if (paid.some((value) => value > bestOf(name))) state.highest = { ...state.highest, [name]: greatest(paid) };
        const [total, count] = state.tallies[name] ?? [0, 0];
        if (paid.length > 0) state.tallies[name] = [total + sum(paid), count + paid.length];
      }
    }

    const mixer: Mixer & { state: State } = {
      state: { histories: {}, step: 0, tallies: {} },
      idle: (setting) =>
        setting.paid.length > 1
          ? unlessTrial(
              allWarmUp(setting, 2 * window, 'mixer.window', 'twice '),
              setting,
              made,
              'the mixer "convergence"',
            )
          : { why: 'it shifts weight between rewards, and only one has any', remedy: 'add another to rewards.' },
      mix(components, completions, context) {
        const objectives = components.filter(({ weight }) => weight !== 0);
        record(objectives, context.step);
        const histories = objectives.map(({ name }) => mixer.state.histories[name]!);
        const factors = factorsOf(histories, window, temperature);
        const weighted = components.map((component) => {
          const weight = component.weight * (factors[objectives.indexOf(component)] ?? 1);
          context.log?.(`weight/${component.name}`, weight);
          return { ...component, weight };
        });
        return weightedSum(weighted, completions);
      },
    };
    return mixer;
  },
});

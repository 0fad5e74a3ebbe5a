// What a long history and a full buffer cost each step, in CPU time on one thread.
import { recall, remember } from '../dist/parts/shared/history.js';
import { afterSeeing, UNSEEN } from '../dist/parts/shared/picking/transitions.js';
import { range } from '../dist/util/collections.js';
import { uniformAt } from '../dist/util/random.js';
import { copyUnsealed, seal } from '../dist/util/sealed.js';
import { show } from './support.js';

const PROBLEMS = 100_000;

function milliseconds(turns, work) {
  const before = process.cpuUsage();
  range(turns).forEach(work);
  const { user, system } = process.cpuUsage(before);
  return `${((user + system) / 1000 / turns).toFixed(1)} ms`;
}

export function history() {
  const values = () => range(1024).map((token) => -uniformAt(token));
  const rollouts = range(256).map(() => ({ tokens: range(1024), logProbs: values(), entropies: values() }));
  const state = { history: {}, buffer: seal(rollouts) };
  const belief = { ...afterSeeing(UNSEEN, 1, 0.5), step: 1 };
  for (const index of range(PROBLEMS)) remember(state.history, index, belief);
  const step = (turn) => {
    const indices = range(32 * 64).map((at) => Math.floor(uniformAt(turn, at) * PROBLEMS));
    for (const index of indices) recall(state.history, index);
    for (const index of indices.slice(0, 64)) remember(state.history, index, belief);
    copyUnsealed(state);
  };
  show(
    '100,000 problems and 256 rollouts of 1,024 tokens: a step that reads 2,048 and writes 64',
    milliseconds(100, step),
  );
  show(
    'copying that state through JSON',
    milliseconds(3, () => JSON.parse(JSON.stringify(state))),
  );
  show('in a checkpoint', `${(JSON.stringify(state).length / 1e6).toFixed(0)} MB`);
}

// The methods that choose, budget and replay, at work on their demos.
import { mean, standardDeviation } from '../../../dist/util/numbers.js';
import { demoOf, trainSmall } from '../../methods/demo.js';

// So few problems that each step meets them all again. The demos differ from the lab only in their data's size.
export const FEW = ['dataset.limit=4'];
export const run = (method, { set = [], steps = 2, data = FEW } = {}) =>
  trainSmall(demoOf(method), { with: [method], steps, set: [...data, ...set] });
export const plain = () => trainSmall('lab', { steps: 2, set: FEW });
export const rightIn = (group) => group.filter(({ correct }) => correct).length;
export const idOf = ([{ problem }]) => problem.id;
export const isReplay = ({ origin }) => origin === 'replay';
export const withoutReplays = (rollouts) => rollouts.filter((rollout) => !isReplay(rollout));
export const textsOf = (rollouts) => rollouts.map(({ text }) => text);
export const zScores = (rewards) =>
  rewards.map((reward) => (reward - mean(rewards)) / (standardDeviation(rewards) + 1e-6));

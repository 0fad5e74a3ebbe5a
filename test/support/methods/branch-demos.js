// The methods that branch off a rollout, at work on their demos.
import { demoOf, trainSmall } from '../../methods/demo.js';

export const FEW = 'dataset.limit=64';
export const stepOf = async (method, ...set) =>
  (await trainSmall(demoOf(method), { with: [method], steps: 1, set: [FEW, ...set] })).steps[0];
export const scored = ({ steps }) => steps.filter(({ value }) => value !== null);

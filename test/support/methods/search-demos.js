// The methods of search agents, at work on their demos.
import { demo } from '../../methods/demo.js';
import { frozen } from '../frozen.js';

export const ONE_STEP = frozen({ steps: 1, set: ['rollout.prompts=8'] });
export const callsOf = ({ turns }) => turns.flatMap(({ calls }) => calls);
export const firstSteps = async (method) => Object.values(await demo(method, ONE_STEP)).map(({ steps }) => steps[0]);

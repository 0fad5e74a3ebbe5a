// The methods of reward models, on their demos.
import assert from 'node:assert/strict';
import { labTask } from '../../../dist/lab/chains/task.js';
import { loadRecipe } from '../../../dist/index.js';
import { byteTokenizer } from '../../../dist/model/byte-tokenizer.js';
import { scorerExamples } from '../../../dist/train/scorer/batch.js';
import { demo, trainSmall } from '../../methods/demo.js';
import { frozen } from '../frozen.js';

export const BRIEF = frozen([
  'dataset.limit=16',
  'stages.rm.train={steps: 4, batch: 4, lr: 1.0e-3}',
  'stages.rm.dataset.limit=16',
  'stages.rm.eval.limit=2',
]);
export const briefly = (method) => demo(method, { steps: 1, set: BRIEF });
export const alone = (method, steps, ...set) =>
  trainSmall('lab-rm', { with: [method], steps, set: [...BRIEF, ...set] });
export const scoresOf = ({ steps }, name = 'quality', step = 0) =>
  steps[step].rollouts.map(({ scores }) => scores[name].value);
export const lab = frozen(labTask());

export async function assertRetrains(method) {
  const { plain, changed } = await briefly(method);
  assert.deepEqual(...[plain, changed].map(({ steps }) => steps[0].rollouts.map(({ text }) => text)));
  assert.ok(scoresOf(changed).every((score, at) => Number.isFinite(score) && score !== scoresOf(plain)[at]));
}

/** What the last earlier stage of a recipe trains on. `reference` stands in for the model that samples. */
export async function examplesOf(request, problems, reference) {
  const stage = (await loadRecipe(request)).recipe.stages.at(-1);
  const policy = { tokenizer: byteTokenizer, contextLength: 512, scorer: { ...stage.scorer, kind: stage.type } };
  const model = async (name) => (name === 'policy' ? policy : { ...policy, ...reference });
  return scorerExamples(stage, problems, { step: 1, task: lab, model });
}

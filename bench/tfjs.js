// The TensorFlow device on the real binding, held to the processor, beside TRL in the same arithmetic.
import { environmentFor, findInstallation } from '../dist/device/tfjs/installation.js';
import { inPython, show, showAtLeast, Skipped } from './support.js';
import { MODEL, REFERENCE, writePrompts } from './workloads.js';

export async function tfjsSection({ timeStep, describeStep }) {
  const installation = findInstallation();
  if (!installation) throw new Skipped('build the binding with: rlr link-tensorflow <folder>');
  const env = { ...environmentFor(installation), CUDA_VISIBLE_DEVICES: '-1' };
  const step = await timeStep(REFERENCE, 2, { device: 'tfjs', precision: 'float32', env });
  show('rlr, --device tfjs on the processor', describeStep(step));

  const request = { model: MODEL, data: await writePrompts(REFERENCE), ...REFERENCE, steps: 2 };
  const { trials, versions } = inPython('trl_peer.py', { ...request, precisions: ['float32'] });
  show(`${versions}, float32`, `${trials[0].seconds.toFixed(1)} s`);
  showAtLeast('speed against TRL', trials[0].seconds / step.seconds, 1, 'x', 1);
}

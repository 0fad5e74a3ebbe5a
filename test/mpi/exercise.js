// Does to a model with a scalar head all that changes weights or moments, alone or on the ranks that it was started on,
// and prints the weights' hash after each. Its argument is the device.
import { openDevice } from '../../dist/device/open.js';
import { launchedRanks } from '../../dist/mpi/launch.js';
import { joinRanks } from '../../dist/mpi/ranks.js';
import { ADAMW, quiet, SMALL, smallModel } from '../support/models.js';

const options = { ...quiet, device: process.argv[2], threads: 1, signal: new AbortController().signal, command: '' };
// One sequence goes to one rank, so the gradient's sum is exact.
const batch = [{ context: [5, 6], tokens: [7, 200, 9] }];
const objective = (_slice, _outputs, { logProbs, values }) => (logProbs.fill(-1), values.fill(0.5), 0);

async function exercise({ share } = {}) {
  const device = await openDevice({ ...options, share }, 'mixed');
  const load = () => smallModel({ device, shape: { ...SMALL, layers: 1 }, options: { values: 1, momentBits: 8 } });
  const [model, average] = [await load(), await load()];
  const found = {};
  // Scores come from what each rank computes with, and the hash from the float32 weights.
  const note = async (name, one = model) => {
    const scores = await one.score([...batch, { context: [9], tokens: [8, 3, 2, 1] }], { temperature: 1 });
    found[name] = [await one.weightsSha256(), ...scores.flatMap(({ logProbs }) => [...logProbs])];
  };
  const update = () => model.update(batch, objective, { temperature: 1, optimizer: { ...ADAMW, lr: 0.01 } });
  await update();
  await note('update');
  await average.blend(model, 0.25);
  await note('blend', average);
  await model.afterStep(batch, objective, { temperature: 1, lr: 0.1 }, () => note('afterStep'));
  await note('undone');
  model.resetOptimizer();
  await update();
  await note('resetOptimizer');
  console.log(JSON.stringify(found));
}

await (launchedRanks() > 1 ? joinRanks(options, exercise) : exercise());

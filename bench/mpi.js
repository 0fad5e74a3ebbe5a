// The sections on several ranks. Their figures are in docs/performance.md.
import { availableCores } from '../dist/device/cpu/machine.js';
import { hasMpi, MPI_NEEDS, mpirun } from '../test/support/mpi.js';
import { inNode, median, pacedRun, scratch, show, showAtLeast, Skipped } from './support.js';
import { openModel, REFERENCE, writeRecipe } from './workloads.js';

const ROUNDS = 3;
const RANK_COUNTS = [1, 2, 4, 8, 16, 32];
const GIGABITS = [1, 10, 100];
const megabytes = (bytes) => `${(bytes / 1e6).toPrecision(3)} MB`;

function pacedRanks(ranks, recipe) {
  const launcher = ranks > 1 ? mpirun(ranks, ['--bind-to', 'core']) : [];
  // The ranks have no network, so the model has been fetched.
  return pacedRun({ recipe, threads: 1, device: 'cpu', folder: scratch }, launcher, { HF_HUB_OFFLINE: '1' });
}

const describe = ({ seconds, generate, update }) =>
  `${seconds.toFixed(1)} s (generate ${generate.toFixed(1)}, update ${update.toFixed(1)})`;

/** Two separate runs side by side share only the machine, so they show the most that two ranks could gain on it. */
export async function twoRanks() {
  if (!hasMpi() || availableCores() < 2) throw new Skipped(`this needs two cores, ${MPI_NEEDS}`);
  const recipe = await writeRecipe(REFERENCE, { steps: 100 });
  await (await openModel()).openWeights();
  const runs = [1, 1, 2].map((ranks) => pacedRanks(ranks, recipe));
  await Promise.all(runs.map(({ warm }) => warm));
  const [single, twin, pair] = runs;
  const speedUps = [];
  for (let round = 1; round <= ROUNDS; round++) {
    show(`round ${round}`, '');
    const one = await single.step();
    show('  one rank', describe(one));
    const two = await pair.step();
    speedUps.push(one.seconds / two.seconds);
    show('  two ranks', `${describe(two)}, ${speedUps.at(-1).toFixed(2)}x`);
    show('    summed over the ranks', `${megabytes(two.summedBytes)} in ${two.summing.toFixed(2)} s`);
    show('    messages to and from rank 0', megabytes(two.messageBytes));
    const beside = (await Promise.all([single.step(), twin.step()])).map(({ seconds }) => seconds);
    const ceiling = (2 * one.seconds) / Math.max(...beside);
    show('  two runs side by side', `${beside.map((own) => own.toFixed(1)).join(' and ')} s, ${ceiling.toFixed(2)}x`);
  }
  for (const run of runs) run.end();
  showAtLeast('two one-thread ranks against one, the median', median(speedUps), 1.7, 'x');
}

/** A ring all-reduce has each rank send, and receive, 2 (n - 1) / n of the gradient. Latency is left out. */
export function estimateScaling() {
  const row = (label, values, digits) => show(label, values.map((value) => value.toFixed(digits).padStart(7)).join(''));
  for (const [name, lora] of [['full fine-tuning'], ['LoRA', {}]]) {
    const { seconds, gradientBytes } = inNode('time-shares.js', { workload: REFERENCE, rankCounts: RANK_COUNTS, lora });
    row(`${name}, ${megabytes(gradientBytes)} of gradient; ranks`, RANK_COUNTS, 0);
    row("  measured CPU seconds of one rank's share", seconds, 2);
    for (const gigabits of GIGABITS) {
      const sending = (ranks) => ((2 * (ranks - 1)) / ranks) * ((8 * gradientBytes) / (gigabits * 1e9));
      const speedUps = RANK_COUNTS.map((ranks, at) => seconds[0] / (seconds[at] + sending(ranks)));
      row(`  estimated speed-up at ${gigabits} Gbit/s`, speedUps, 1);
    }
  }
}

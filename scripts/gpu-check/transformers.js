// Log-probabilities and every gradient at Qwen2.5-0.5B's shape, against transformers in float32.
import { execFile } from 'node:child_process';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { qwenTensors } from '../../bench/large-model.js';
import { requirePython, root, scratch } from '../../bench/support.js';
import { openModel } from '../../bench/workloads.js';
import { openSafetensors } from '../../dist/checkpoint/safetensors.js';
import { openDevice } from '../../dist/device/open.js';
import { LocalModel } from '../../dist/policy/local-model.js';
import { range } from '../../dist/util/collections.js';
import { Random } from '../../dist/util/random.js';
import { ADAMW, coefficients, gradientsOf, LIMITS } from '../../test/support/models.js';
import { relativeError } from '../../test/support/numbers.js';
import { atMost, attempt, report, requireCuda, section } from './report.js';
import { modelOf } from './speed.js';

const TEMPERATURE = 0.8;
/** At this depth and width, `cpu` is off by about 5e-6. */
const FLOAT32_LIMIT = 1e-4;
/** Times the error that transformers has under bfloat16 autocast. */
const MIXED_LIMIT = 3;

/** Two groups behind one system prompt, with a completion that branches off another. No length fills a tile. */
function forest(vocabulary) {
  const random = new Random('gpu-check');
  const ids = (count) =>
    range(Math.ceil(count / (section.rehearse ? 4 : 1))).map(() => random.integer(0, vocabulary - 1));
  const system = ids(70);
  return [187, 261].flatMap((size) => {
    const [context, long] = [[...system, ...ids(size)], ids(150)];
    return [long, [...long.slice(0, 21), ...ids(45)], ids(83), ids(1)].map((tokens) => ({ context, tokens }));
  });
}

async function askTransformers(python, model, batch) {
  const sequences = batch.map((sequence, index) => ({
    ...sequence,
    coefficients: sequence.tokens.map((_, token) => coefficients(index, token)),
  }));
  const unused = { adapter: null, saveAs: null, texts: [], chats: [], optimizer: ADAMW, steps: 0 };
  const device = section.rehearse ? 'cpu' : 'cuda';
  const request = { model, sequences, temperature: TEMPERATURE, device, autocast: true, ...unused };
  writeFileSync(join(scratch, 'request.json'), JSON.stringify(request));
  await promisify(execFile)(python, [join(root, 'test/peers/transformers_peer.py'), scratch]);
  const result = JSON.parse(readFileSync(join(scratch, 'result.json'), 'utf8'));
  return { ...result, read: openSafetensors([join(scratch, 'gradients.safetensors')]) };
}

async function compute(folder, batch, precision) {
  const device = await openDevice({ device: 'cuda' }, precision);
  requireCuda(device.description);
  const model = await LocalModel.load(await openModel(folder), device, LIMITS);
  const logProbs = (await model.score(batch, { temperature: TEMPERATURE })).map((outputs) => [...outputs.logProbs]);
  const gradients = await gradientsOf(model, batch, TEMPERATURE);
  model.dispose();
  return { logProbs, gradients };
}

function largestGap(logProbs, expected) {
  const found = logProbs.flat();
  return Math.max(...expected.flat().map((wanted, at) => Math.abs(found[at] - wanted)));
}

/** Each relative to the gradient's length, by the tensor's name. */
function gradientErrors(gradients, shape, read) {
  return qwenTensors(shape).map((tensor) => {
    const wanted = new Float32Array(tensor.shape.reduce((a, b) => a * b));
    read(tensor, wanted);
    return [tensor.name, relativeError(gradients.get(tensor.name), wanted)];
  });
}

/** An error that is NaN is the worst. */
const worstOf = (errors) => errors.reduce((a, b) => (Number.isNaN(a[1]) || a[1] >= b[1] ? a : b));

function judge(precision, gap, errors, { logProbs, autocast }) {
  const details = { errors: Object.fromEntries(errors) };
  if (precision === 'float32') {
    const [worst, error] = worstOf(errors);
    console.log(`The worst gradient in float32 is that of ${worst}.`);
    atMost('float32 log-probabilities', gap, FLOAT32_LIMIT);
    return atMost(`float32, worst of ${errors.length} gradients`, error, FLOAT32_LIMIT, { worst, ...details });
  }
  const against = (check, own, peer, more) =>
    report(check, `${own.toPrecision(3)}, ${(own / peer).toFixed(2)}x autocast's`, {
      limit: `at most ${MIXED_LIMIT}x`,
      met: own <= MIXED_LIMIT * peer,
      details: { value: own, autocast: peer, ...more },
    });
  const peers = autocast.gradientErrors;
  const [worst] = worstOf(errors.map(([name, error]) => [name, error / peers[name]]));
  console.log(`The worst gradient in mixed precision is that of ${worst}.`);
  against('mixed log-probabilities', gap, largestGap(autocast.logProbs, logProbs));
  against(`mixed, worst of ${errors.length} gradients`, details.errors[worst], peers[worst], {
    worst,
    ...details,
    peers,
  });
}

export default {
  async transformers() {
    const python = requirePython('torch', 'transformers');
    const { shape, folder } = modelOf('0.5b');
    const batch = forest(shape.vocabulary);
    const asked = askTransformers(python, folder, batch);
    // It works meanwhile, and its failure is told where it is awaited.
    asked.catch(() => {});
    for (const precision of ['float32', 'mixed']) {
      await attempt(precision, async () => {
        const [own, peer] = [await compute(folder, batch, precision), await asked];
        judge(
          precision,
          largestGap(own.logProbs, peer.logProbs),
          gradientErrors(own.gradients, shape, peer.read),
          peer,
        );
      });
    }
  },
};

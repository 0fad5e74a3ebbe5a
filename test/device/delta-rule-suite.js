// The gated delta rule on a device, beside a float64 twin that keeps every token's state.
import assert from 'node:assert/strict';
import { DELTA_STATE } from '../../dist/device/delta-rule.js';
import { range } from '../../dist/util/collections.js';
import { relativeError } from '../support/numbers.js';
import { dot, randomFloats } from './twins.js';

const sigmoid = (x) => 1 / (1 + Math.exp(-x));
const unit = (x, scale = 1) => {
  const factor = scale / Math.sqrt(dot(x, x) + 1e-6);
  return x.map((value) => value * factor);
};

/** `branches` are [parent, tokens, from, to], depth first. */
export function layoutOf(branches) {
  const [spans, positions, parents] = [[], [], []];
  for (const [parent, count, from = -1, to = -1] of branches) {
    const last = parent < 0 ? -1 : spans[parent][0] + spans[parent][1] - 1;
    const position = (positions[last] ?? -1) + 1;
    spans.push([positions.length, count, position, parent, from, to]);
    for (const at of range(count)) {
      parents.push(at ? positions.length - 1 : last);
      positions.push(position + at);
    }
  }
  return { spans: Int32Array.from(spans.flat()), positions: Int32Array.from(positions), parents };
}

/** Its values are exact in bfloat16. Unless their decay is `given`, its heads forget at rates from slow to fast. */
export function deltaCase(shape, branches, given) {
  const layout = layoutOf(branches);
  const { keyHeads, valueHeads: heads, keySize, valueSize } = shape;
  const exact = (width, seed) =>
    randomFloats(layout.positions.length * width, seed).map((value) => Math.round(value * 32) / 32);
  const decay = Float64Array.from(
    given ?? [...range(heads).map((head) => head / 4), ...range(heads).map((head) => [-6, -2, 1][head % 3])],
  );
  const qkv = exact(2 * keyHeads * keySize + heads * valueSize, 1);
  return { shape, layout, decay, qkv, gates: exact(2 * heads, 2), dy: exact(heads * valueSize, 3) };
}

function twin({ shape: { keyHeads, valueHeads: heads, keySize, valueSize }, layout, qkv, gates, decay }) {
  const output = [];
  // [token][head][column][row]
  const states = [];
  layout.parents.forEach((parent, token) => {
    const start = token * (2 * keyHeads * keySize + heads * valueSize);
    const part = (first, count) => Array.from(qkv.subarray(start + first, start + first + count));
    states[token] = range(heads).map((head) => {
      const keyHead = Math.floor(head / (heads / keyHeads));
      const [q, k] = [
        unit(part(keyHead * keySize, keySize), keySize ** -0.5),
        unit(part((keyHeads + keyHead) * keySize, keySize)),
      ];
      const [b, a] = [gates[2 * token * heads + head], gates[(2 * token + 1) * heads + head]];
      const alpha = Math.exp(-Math.exp(decay[heads + head]) * Math.log1p(Math.exp(a + decay[head])));
      return part(2 * keyHeads * keySize + head * valueSize, valueSize).map((value, column) => {
        const decayed = k.map((_, row) => (parent < 0 ? 0 : alpha * states[parent][head][column][row]));
        const update = sigmoid(b) * (value - dot(decayed, k));
        const state = decayed.map((held, row) => held + k[row] * update);
        output.push(dot(state, q));
        return state;
      });
    });
  });
  return output;
}

async function withInputs(device, { shape, layout, qkv, gates, decay }, use) {
  await device.prepare?.([], ['deltaRule']);
  const upload = (values) => device.upload(layout.positions.length, values.length / layout.positions.length, values);
  const inputs = {
    shape,
    layout,
    qkv: upload(qkv),
    gates: upload(gates),
    decay: device.createParameter(1, decay.length, 'plain'),
  };
  device.write(inputs.decay, 'value', (values) => values.set(decay));
  const made = use(inputs, upload);
  const results = {};
  for (const [name, tensor] of Object.entries(made)) results[name] = await device.download(tensor);
  device.release(inputs.qkv, inputs.gates, inputs.decay, ...Object.values(made));
  return results;
}

export const runDelta = (device, given) =>
  withInputs(device, given, (inputs, upload) => {
    const [dy, forward] = [upload(given.dy), device.deltaRule.forward(inputs)];
    return { dy, ...forward, ...device.deltaRule.backward(inputs, forward.errors, dy) };
  });

/** Each gradient is compared with a finite difference, along itself and along a random direction. */
export async function assertAsTwin(device, given, tolerance) {
  const { output, dQkv, dGates, dDecay } = await runDelta(device, given);
  const error = relativeError(output, twin(given));
  assert.ok(error < tolerance, `the output is off by ${error}`);
  const { length } = given.decay;
  const summed = given.decay.map((_, at) =>
    dDecay.reduce((total, x, index) => total + (index % length === at ? x : 0), 0),
  );
  for (const [name, gradient] of Object.entries({ qkv: dQkv, gates: dGates, decay: summed })) {
    const size = Math.sqrt(dot(gradient, gradient));
    for (const direction of [gradient.map((value) => value / size), randomFloats(gradient.length, 4)]) {
      const lossAt = (step) =>
        dot(given.dy, twin({ ...given, [name]: Float64Array.from(given[name], (x, at) => x + step * direction[at]) }));
      const [found, wanted] = [dot(gradient, direction), (lossAt(1e-6) - lossAt(-1e-6)) / 2e-6];
      assert.ok(
        Math.abs(found - wanted) < 4 * tolerance * size,
        `the gradient of ${name} gives ${found}, not ${wanted}`,
      );
    }
  }
}

/** A prompt of 13 tokens with completions of 10 and 3, cut into three steps that fork, copy and overwrite states. */
export async function assertStepsAsWhole(device, shape) {
  // prettier-ignore
  const [whole, steps] = [deltaCase(shape, [[-1, 13], [0, 10], [0, 3]]), [
    { rows: range(4), branches: [[-1, 4, -1, 2]] },
    { rows: [...range(10).map((at) => 4 + at), 23], branches: [[-1, 9, 2, 0], [0, 1, 0, 1], [0, 1, 0, 3]] },
    { rows: [...range(9).map((at) => 14 + at), 24, 25], branches: [[-1, 9, 1, 1], [-1, 2, 3, 2]] },
  ]];
  const { output } = await runDelta(device, whole);
  const states = device.recurrent.createStates(4, shape.valueHeads * DELTA_STATE);
  for (const { rows, branches } of steps) {
    const pick = (x) =>
      Float32Array.from(rows.flatMap((row) => [...x.subarray((row * x.length) / 26, ((row + 1) * x.length) / 26)]));
    const step = { ...whole, layout: layoutOf(branches), qkv: pick(whole.qkv), gates: pick(whole.gates) };
    const found = await withInputs(device, step, (inputs) => ({
      output: device.deltaRule.forward(inputs, states).output,
    }));
    assert.deepEqual(found.output, pick(output));
  }
  device.release(states);
}

// prettier-ignore
export const DELTA_CASES = {
  'odd heads on a deep forest, a head at a time': [
    { keyHeads: 2, valueHeads: 6, keySize: 5, valueSize: 7 },
    [[-1, 5], [0, 3], [1, 1], [1, 9], [0, 2], [4, 4], [5, 1], [0, 11], [-1, 1], [8, 2]],
  ],
  'branches that pass checkpoints': [{ keyHeads: 1, valueHeads: 3, keySize: 6, valueSize: 3 }, [[-1, 129], [0, 260], [0, 128]]],
  'heads that forget almost at once': [{ keyHeads: 1, valueHeads: 1, keySize: 6, valueSize: 3 }, [[-1, 120]], [4, 0.5]],
  'more rows than columns': [{ keyHeads: 1, valueHeads: 1, keySize: 70, valueSize: 9 }, [[-1, 3], [0, 2], [0, 1]]],
  'heads of the real size': [{ keyHeads: 1, valueHeads: 2, keySize: 128, valueSize: 128 }, [[-1, 2], [0, 2], [0, 1]]],
};

// A device's convolutions and gates against float64 twins, and their gradients against finite differences of those.
import assert from 'node:assert/strict';
import { columnsOf, GATINGS } from '../../dist/device/recurrent.js';
import { TokenForest } from '../../dist/inference/forest.js';
import { range } from '../../dist/util/collections.js';
import { Random } from '../../dist/util/random.js';
import { relativeError } from '../support/numbers.js';
import { slopeAt } from './twins.js';

const sigmoid = (x) => 1 / (1 + Math.exp(-x));
const GATED = { identity: (x) => x, silu: (x) => x * sigmoid(x), sigmoid };

/** Exact in bfloat16. */
const valuesOf = (count, random) => Float32Array.from(range(count), () => random.integer(-128, 128) / 64);

/** Each branch's parent and length. Several in a row are shorter than any filter. */
// prettier-ignore
const BRANCHES = [[-1, 70], [0, 1], [1, 1], [2, 1], [3, 9], [2, 2], [1, 5], [0, 3], [-1, 1], [8, 1], [8, 6]];

function shortBranches() {
  const [forest, branches, parents] = [new TokenForest(), [], []];
  for (const [parent, length] of BRANCHES) branches.push(forest.fork(branches[parent], range(length)));
  const { layout } = forest.takeBatch();
  for (const { firstRow, length, parent } of branches) {
    for (const at of range(length)) parents[firstRow + at] = firstRow + at - 1;
    parents[firstRow] = parent ? parent.firstRow + parent.length - 1 : -1;
  }
  return { layout, parents, branches };
}

function convolution(parents, x, weight, bias, { channels, taps, silu }) {
  return parents.flatMap((_, row) =>
    range(channels).map((channel) => {
      let total = bias?.[channel] ?? 0;
      for (let tap = taps - 1, at = row; tap >= 0 && at >= 0; tap--, at = parents[at])
        total += weight[tap * channels + channel] * x[at * channels + channel];
      return silu ? GATED.silu(total) : total;
    }),
  );
}

/** Lays matrices of `width` columns into wider ones, between margins of NaN, and releases all that it made. */
function bench(device, width, margin) {
  const held = [];
  const hold = (item) => held[held.push(item) - 1];
  const stride = width + 2 * margin;
  const inside = (at) => at % stride >= margin && at % stride < margin + width;
  return {
    hold,
    whole: (values) => hold(device.upload(values.length / width, width, values)),
    place(values) {
      const [rows, rest] = [values.length / width, values.values()];
      const wide = Float32Array.from(range(rows * stride), (at) => (inside(at) ? rest.next().value : NaN));
      return columnsOf(hold(device.upload(rows, stride, wide)), margin, width);
    },
    async read({ of }) {
      const wide = await device.download(of);
      assert.ok(
        wide.every((value, at) => inside(at) !== Number.isNaN(value)),
        'just its columns were written',
      );
      return wide.filter((_, at) => inside(at));
    },
    parameter(values) {
      const parameter = hold(device.createParameter(values.length / width, width, 'plain'));
      device.write(parameter, 'value', (into) => into.set(values));
      device.makeTrainable(parameter);
      return parameter;
    },
    done: () => device.release(...held),
  };
}

function assertNear(device, found, wanted, label) {
  const error = relativeError(found, wanted);
  assert.ok(error <= (device.format === 'float32' ? 2e-6 : 6e-3), `${label} is off by ${error}`);
}

function assertSlopes(device, found, f, x, dy, places, label) {
  const wanted = places.map((at) => slopeAt(f, x, at, dy));
  assertNear(
    device,
    places.map((at) => found[at]),
    wanted,
    label,
  );
}

async function checkConvolution(device, spec) {
  const { channels, taps, biased, margin, silu } = spec;
  const [random, own, { layout, parents }] = [new Random(taps), bench(device, channels, margin), shortBranches()];
  const [x, dy, weight, bias] = [parents.length, parents.length, taps, 1].map((rows) =>
    valuesOf(rows * channels, random),
  );
  const filter = { weight: own.parameter(weight), bias: biased ? own.parameter(bias) : undefined, silu };
  const twin = (changes) => {
    const all = { x, weight, bias: biased ? bias : undefined, ...changes };
    return convolution(parents, all.x, all.weight, all.bias, spec);
  };
  const y = await device.download(own.hold(device.recurrent.convolve(own.place(x), filter, layout)));
  assertNear(device, y, twin(), 'the result');

  const dx = own.place(x.map(() => NaN));
  device.recurrent.convolveBackward(own.place(x), filter, layout, own.whole(dy), dx);
  const nearForks = range(parents.length)
    .slice(64)
    .map((row) => row * channels + (row % channels));
  assertSlopes(device, await own.read(dx), (x) => twin({ x }), x, dy, nearForks, 'dx');
  for (const [name, values] of Object.entries(biased ? { weight, bias } : { weight })) {
    const [found, places] = [
      await device.read(filter[name], 'gradient'),
      range(values.length).filter((at) => at % 7 === 0),
    ];
    assertSlopes(device, found, (changed) => twin({ [name]: changed }), values, dy, places, name);
  }
  own.done();
}

/** The forest grows in pieces, so that spans go on from their own states, from their parents' rows and from parent spans. */
async function checkStates(device, { channels, taps, margin, silu }) {
  const [random, own, whole] = [new Random(taps), bench(device, channels, margin), shortBranches()];
  const x = valuesOf(whole.parents.length * channels, random);
  const filter = { weight: own.parameter(valuesOf(taps * channels, random)), silu };
  const wanted = await device.download(own.hold(device.recurrent.convolve(own.place(x), filter, whole.layout)));

  const [forest, branches, found] = [new TokenForest(), [], new Float32Array(x.length)];
  let states;
  const run = async () => {
    states = device.recurrent.createStates(branches.length, (taps - 1) * channels, states);
    const { ids, layout } = forest.takeBatch();
    const rows = Float32Array.from([...ids].flatMap((row) => [...x.subarray(row * channels, (row + 1) * channels)]));
    const y = await device.download(own.hold(device.recurrent.convolve(own.place(rows), filter, layout, states)));
    ids.forEach((row, at) => found.set(y.subarray(at * channels, (at + 1) * channels), row * channels));
  };
  // A token's id is its row in the whole forest.
  for (const [index, [parent, length]] of BRANCHES.entries()) {
    const first = whole.branches[index].firstRow;
    branches.push(Object.assign(forest.fork(branches[parent], [first]), { state: index }));
    for (const at of range(length).slice(1)) {
      if ([1, 2, 4].includes(at)) await run();
      forest.append(branches[index], first + at);
    }
    if (length > 1) await run();
  }
  assert.deepEqual(found, wanted);
  device.release(states);
  own.done();
}

async function checkGates(device, { channels, margin }) {
  const [random, own] = [new Random(channels), bench(device, channels, margin)];
  const [value, gate, dy] = range(3).map(() => valuesOf(3 * channels, random));
  for (const gating of GATINGS) {
    const twin = (values, gates) => Array.from(values, (one, at) => one * GATED[gating](gates[at]));
    const operands = [own.place(value), columnsOf(own.whole(gate)), gating];
    assertNear(
      device,
      await device.download(own.hold(device.recurrent.multiply(...operands))),
      twin(value, gate),
      gating,
    );
    const [dValue, dGate] = range(2).map(() => own.place(dy.map(() => NaN)));
    device.recurrent.multiplyBackward(...operands, own.whole(dy), dValue, dGate);
    const places = range(dy.length);
    assertSlopes(
      device,
      await own.read(dValue),
      (values) => twin(values, gate),
      value,
      dy,
      places,
      `${gating}'s value`,
    );
    assertSlopes(device, await own.read(dGate), (gates) => twin(value, gates), gate, dy, places, `${gating}'s gate`);
  }
  own.done();
}

export async function checkRecurrent(device) {
  for (const spec of [
    { channels: 8, margin: 8, taps: 4, silu: true, biased: true },
    { channels: 19, margin: 0, taps: 3, silu: false, biased: false },
    { channels: 8, margin: 3, taps: 2, silu: false, biased: true },
  ]) {
    for (const check of [checkConvolution, checkStates, checkGates]) await check(device, spec);
  }
}

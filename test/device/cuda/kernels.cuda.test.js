// Every kernel against its float64 twin, and every backward kernel against finite differences of that twin, on sizes
// that fill no tile. Inputs are exact in bfloat16.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { paddedHead } from '../../../dist/device/cuda/attention.js';
import { TokenForest } from '../../../dist/inference/forest.js';
import { range } from '../../../dist/util/collections.js';
import { Random } from '../../../dist/util/random.js';
import { sampleForest } from '../kernel-runs.js';
import * as twin from '../twins.js';
import { assertClose, relativeError } from '../../support/numbers.js';
import { assertRounded, needsCuda, onCuda, PRECISIONS, withLibrary } from './support.js';

const exact = (count, seed, scale = 1) => {
  const values = twin.randomFloats(count, seed, scale);
  new Uint32Array(values.buffer).forEach((bits, at, words) => (words[at] = bits & 0xffff0000));
  return values;
};

/** Puts arrays on the device, and releases all that it was given. */
function bench(device) {
  const held = [];
  const hold = (item) => held[held.push(item) - 1];
  return {
    hold,
    tensor: (values, columns) => hold(device.upload(values.length / columns, columns, values)),
    parameter(values, columns, storage = 'projection') {
      const parameter = hold(device.createParameter(values.length / columns, columns, storage));
      device.write(parameter, 'value', (into) => into.set(values));
      if (storage !== 'frozen') device.makeTrainable(parameter);
      return parameter;
    },
    fetch: (tensor) => device.download(hold(tensor)),
    done: () => device.release(...held),
  };
}

function check(name, exercise, precisions = PRECISIONS) {
  for (const precision of precisions) {
    test(`${precision}: ${name}`, needsCuda, () =>
      onCuda(
        precision,
        async (device) => {
          const own = bench(device);
          await exercise(device, own);
          own.done();
        },
        1e6,
      ),
    );
  }
}

/** `found` is the gradient of <weights, f(x)>. It is compared at some places, spread over all of x. */
function assertSlopes(device, found, f, x, weights, roundings, label, count = 24) {
  const random = new Random(label);
  const places = range(count).map((at) => Math.floor(((at + random.uniform()) * x.length) / count));
  const wanted = places.map((at) => twin.slopeAt(f, x, at, weights));
  assert.ok(found.every(Number.isFinite), `${label} was not all written`);
  assertRounded(
    device,
    places.map((at) => found[at]),
    wanted,
    roundings,
    label,
  );
}

const product = (left, right) => left.flatMap((row) => right.map((other) => twin.dot(row, other)));
const plus = (a, b) => Array.from(a, (value, at) => value + b[at % b.length]);

for (const [rows, inputs, outputs] of [
  [1, 8, 1],
  [67, 200, 136],
  [5, 37, 71],
  [130, 3, 24],
]) {
  check(
    `a projection of ${rows} by ${inputs} to ${outputs}, and its gradients`,
    async (device, { tensor, parameter, fetch }) => {
      const [x, w, b, r, dy] = [rows * inputs, outputs * inputs, outputs, rows * outputs, rows * outputs].map(
        (count, seed) => exact(count, seed),
      );
      const [input, weight, bias] = [tensor(x, inputs), parameter(w, inputs), parameter(b, outputs, 'plain')];
      const [residual, incoming] = [tensor(r, outputs), tensor(dy, outputs)];
      const [xs, ws, dys] = [twin.rowsOf(x, inputs), twin.rowsOf(w, inputs), twin.rowsOf(dy, outputs)];
      const y = product(xs, ws);
      assertRounded(device, await fetch(device.linear(input, parameter(w, inputs, 'frozen'))), y, 1);
      assertRounded(device, await fetch(device.linear(input, weight, { bias })), plus(y, b), 1);
      assertRounded(device, await fetch(device.linear(input, weight, { bias, residual })), plus(plus(y, r), b), 2);
      assert.ok(
        relativeError(await fetch(device.linear(input, weight, { bias, format: 'float32' })), plus(y, b)) < 1e-6,
      );

      for (const pass of [1, 2]) {
        assertRounded(
          device,
          await fetch(device.linearBackward(input, weight, incoming)),
          product(dys, twin.transpose(ws)),
          1,
        );
        device.biasBackward(bias, incoming);
        const sums = [
          product(twin.transpose(dys), twin.transpose(xs)),
          product(twin.transpose(dys), [Array(rows).fill(1)]),
        ];
        for (const [at, trained] of [weight, bias].entries())
          assert.ok(
            relativeError(
              await device.read(trained, 'gradient'),
              sums[at].map((value) => pass * value),
            ) < 1e-6,
          );
      }
    },
  );
}

check(
  "a projection gives a row the same bits in any batch, by the library's algorithms",
  async (device, { tensor, parameter, fetch }) => {
    const [inputs, outputs] = [512, 72];
    const [x, weight] = [exact(300 * inputs, 1), parameter(exact(outputs * inputs, 2), inputs)];
    // In float32, where any other order of summation shows.
    const run = (first, rows) =>
      fetch(
        device.linear(tensor(x.subarray(first * inputs, (first + rows) * inputs), inputs), weight, {
          format: 'float32',
        }),
      );
    const whole = await run(0, 300);
    for (const [first, rows] of [
      [299, 1],
      [3, 17],
      [100, 131],
    ])
      assert.deepEqual(await run(first, rows), whole.slice(first * outputs, (first + rows) * outputs));
    assert.deepEqual([...device.products.forwardAlgorithms.values()].map(Boolean), Array(4).fill(withLibrary));
  },
  ['mixed'],
);

for (const [rows, width, centred] of [
  [37, 264, false],
  [3, 45, true],
  [70, 16, true],
]) {
  check(
    `a${centred ? ' centred' : 'n RMS'} norm of ${rows} by ${width}`,
    async (device, { tensor, parameter, fetch }) => {
      const [x, g, dy, carried] = [rows * width, width, rows * width, rows * width].map((count, seed) =>
        exact(count, seed),
      );
      const [input, gain, kind] = [
        tensor(x, width),
        parameter(g, width, 'plain'),
        { epsilon: 0.01, centred, offset: rows % 2 },
      ];
      const f = (values, gains = g) => twin.norm(values, gains, 0.01, centred, kind.offset);
      assertRounded(device, await fetch(device.norm(input, gain, kind)), f(x), 1);
      const dx = await fetch(device.normBackward(input, gain, kind, tensor(dy, width), tensor(carried, width)));
      assertSlopes(device, dx, (values) => [...f(values), ...values], x, [...dy, ...carried], 1, 'dx');
      assertSlopes(device, await device.read(gain, 'gradient'), (gains) => f(x, gains), g, dy, 1, 'dGain');
    },
  );
}

for (const [heads, kvHeads, querySize, keySize, offset] of [
  [6, 2, 20, 20, 0],
  [6, 2, 64, 64, 1],
  [1, 1, 96, 32, 0],
  [1, 1, 24, 12, 1],
]) {
  check(
    `a norm of each query of ${querySize} and each key of ${keySize}`,
    async (device, { tensor, parameter, fetch }) => {
      const kind = { heads, kvHeads, querySize, keySize, epsilon: 0.01, offset };
      const width = heads * querySize + 2 * kvHeads * keySize;
      const [x, g, dy] = [35 * width, querySize + keySize, 35 * width].map((count, seed) => exact(count, seed));
      const [input, gain] = [tensor(x, width), parameter(g, g.length, 'plain')];
      const f = (values, gains = g) => twin.normHeads(values, gains, kind);
      assertRounded(device, await fetch(device.normHeads(input, gain, kind)), f(x), 1);
      assertSlopes(
        device,
        await fetch(device.normHeadsBackward(input, gain, kind, tensor(dy, width))),
        f,
        x,
        dy,
        1,
        'dx',
      );
      assertSlopes(device, await device.read(gain, 'gradient'), (gains) => f(x, gains), g, dy, 1, 'dGain');
    },
  );
}

for (const width of [37, 520]) {
  check(`activations, rows and columns of width ${width}`, async (device, { tensor, parameter, fetch }) => {
    const [x, dy, dHalf] = [exact(10 * width, 1, 3), exact(10 * width, 2), exact(5 * width, 3)];
    const [input, half] = [tensor(x, 2 * width), tensor(dHalf, width)];
    for (const activation of ['silu', 'gelu']) {
      const gate = (values) => twin.gate(values, width, activation);
      assertRounded(device, await fetch(device.gate(input, activation)), gate(x), 1);
      assertSlopes(device, await fetch(device.gateBackward(input, half, activation)), gate, x, dHalf, 1, activation);
    }
    assertRounded(device, await fetch(device.gelu(input)), twin.gelu(x), 1);
    assertSlopes(device, await fetch(device.geluBackward(input, tensor(dy, 2 * width))), twin.gelu, x, dy, 1, 'GELU');

    const [rows, halves, ids] = [twin.rowsOf(x, 2 * width), twin.rowsOf(dHalf, width), Int32Array.of(3, 0, 3, 4, 3)];
    const sliced = rows.flatMap((row) => row.slice(width).map((value) => value / 2));
    assert.deepEqual([...(await fetch(device.sliceColumns(input, width, width, 0.5)))], sliced);
    const added = rows.flatMap((row, at) => [
      ...row.slice(0, width),
      ...plus(
        row.slice(width),
        halves[at].map((value) => 3 * value),
      ),
    ]);
    assertRounded(device, await device.download(device.addColumns(input, width, half, 3)), added, 1);

    const table = parameter(dHalf, width, 'plain');
    assert.deepEqual(
      [...(await fetch(device.embed(table, ids)))],
      [...ids].flatMap((id) => halves[id]),
    );
    const scattered = range(5).flatMap((id) =>
      halves.filter((_, row) => ids[row] === id).reduce(plus, Array(width).fill(0)),
    );
    device.embedBackward(table, ids, half);
    assertClose(await device.read(table, 'gradient'), scattered, 1e-6);
    assertRounded(device, await fetch(device.addRows(device.zeros(5, width), ids, half)), scattered, 1);
  });
}

/** Paths that cross several blocks of keys, forked in the middle of one. */
function longForest() {
  const forest = new TokenForest();
  const prompt = forest.fork(undefined, range(83));
  const branches = [
    prompt,
    ...[70, 1, 29].map((size) => forest.fork(prompt, range(size))),
    forest.fork(undefined, range(7)),
  ];
  const { layout } = forest.takeBatch();
  const parents = branches.flatMap(({ firstRow, length, parent }) =>
    range(length).map((at) => (at > 0 ? firstRow + at - 1 : parent ? parent.length - 1 : -1)),
  );
  return { layout, parents };
}

const ATTENTION = [
  [sampleForest, PRECISIONS, { heads: 6, kvHeads: 2, headSize: 20, rotarySize: 20 }],
  [longForest, PRECISIONS, { heads: 7, kvHeads: 1, headSize: 32, rotarySize: 16, window: 40 }],
  [longForest, ['mixed'], { heads: 2, kvHeads: 2, headSize: 64, rotarySize: 64 }],
  [sampleForest, ['mixed'], { heads: 3, kvHeads: 1, headSize: 128, rotarySize: 0, window: 3 }],
  [
    sampleForest,
    ['mixed'],
    { heads: 2, kvHeads: 1, headSize: 96, rotarySize: 72, scale: 0.06, queryGrowth: { rate: 0.4, interval: 9 } },
  ],
  [sampleForest, PRECISIONS, { heads: 2, kvHeads: 1, headSize: 256, rotarySize: 64 }],
];
for (const [makeForest, precisions, sizes] of ATTENTION) {
  const exercise = async (device, { tensor, fetch, hold }) => {
    const { heads, kvHeads, headSize, rotarySize } = sizes;
    const [shape, { layout, parents }] = [{ ...sizes, rotary: exact(160 * rotarySize, 6, 0.7) }, makeForest()];
    const [tokens, width] = [parents.length, (heads + 2 * kvHeads) * headSize];
    const [qkv, dy] = [exact(tokens * width, 7), exact(tokens * heads * headSize, 8)];
    await device.prepare([shape]);
    const attend = (cache) => hold(device.attention(device.upload(tokens, width, qkv), shape, layout, cache));
    const [attended, f] = [attend(), (values) => twin.attention(values, parents, shape)];
    const y = await device.download(attended.output);
    // Queries, keys, probabilities and the result are each rounded.
    assertRounded(device, y, f(qkv), 4);
    assert.deepEqual(await device.download(attend(hold(device.createCache(shape, layout.pageCount))).output), y);

    // Along a random direction in each of the queries, the keys and the values, which covers every element.
    const dQkv = await fetch(device.attentionBackward(attended, tensor(dy, heads * headSize)));
    for (const [first, end] of [
      [0, heads],
      [heads, heads + kvHeads],
      [heads + kvHeads, heads + 2 * kvHeads],
    ]) {
      const inPart = (at) => at % width >= first * headSize && at % width < end * headSize;
      const direction = exact(qkv.length, first).map((value, at) => (inPart(at) ? value : 0));
      const moved = ([step]) => f(Float64Array.from(qkv, (value, at) => value + step * direction[at]));
      const [wanted, size] = [twin.slopeAt(moved, [0], 0, dy), twin.length(dQkv.filter((_, at) => inPart(at)))];
      // An error of relative length e moves the slope by about e times the gradient's length. This allows three times that.
      assertRounded(device, [size + twin.dot(dQkv, direction) - wanted], [size], 9 * 8, `heads ${first} to ${end}`);
    }
  };
  check(`attention of ${JSON.stringify(sizes)}, padded to ${paddedHead(sizes.headSize)}`, exercise, precisions);
}

/** A head whose logits are just these: the input is the identity. */
function headOn(device, { tensor, parameter, hold }, logits, width, softmax) {
  const rows = logits.length / width;
  const identity = Float32Array.from(range(rows * rows), (at) => Number(at % (rows + 1) === 0));
  const weight = parameter(Float32Array.from(twin.transpose(twin.rowsOf(logits, width)).flat()), rows);
  return { head: hold(device.head(tensor(identity, rows), weight, softmax)), weight };
}

for (const [width, vocabulary] of [
  [5, 5],
  [2101, 2090],
]) {
  check(`a head over ${vocabulary} ids of ${width}`, async (device, own) => {
    const [logits, softmax] = [exact(4 * width, 1, 3), { temperature: 0.7, vocabulary }];
    const asked = [[0, 4, 4], [], [vocabulary - 1], [2]];
    const { head, weight } = headOn(device, own, logits, width, softmax);
    const { logProbs, entropies } = await head.logProbs({
      offsets: Int32Array.of(0, 3, 3, 4, 5),
      ids: Int32Array.from(asked.flat()),
    });
    const f = (values) => twin.head(values, width, vocabulary, 0.7, asked);
    assertClose([...logProbs, ...entropies], f(logits), 1e-5);

    const slopes = exact(9, 2);
    own.hold(head.backward({ logProbs: slopes.slice(0, 5), entropies: slopes.slice(5) }));
    const found = twin.transpose(twin.rowsOf(await device.read(weight, 'gradient'), 4));
    const peaks = twin.rowsOf(logits, width).map((row) => row.indexOf(Math.max(...row.slice(0, vocabulary))));
    const places = asked.flatMap((ids, row) => [...ids, peaks[row], 1, width - 1].map((id) => row * width + id));
    assertRounded(
      device,
      places.map((at) => found.flat()[at]),
      places.map((at) => twin.slopeAt(f, logits, at, slopes)),
      4,
    );
  });
}

check(
  'a draw inverts the distribution that top-k and top-p leave, and the most probable ids come in order',
  async (device, own) => {
    const [rows, width, vocabulary] = [8, 1100, 1093];
    // Padding would win if it counted, the first and last ids have no weight at all, and many logits are equal.
    const logits = exact(rows * width, 1, 2).map((value, at) =>
      at % width >= vocabulary ? 64 : [0, vocabulary - 1].includes(at % width) ? -8192 : value,
    );
    const { head } = headOn(device, own, logits, width, { temperature: 0.7, vocabulary });
    const lines = twin.rowsOf(logits, width).map((row) => row.slice(0, vocabulary));
    const ranked = lines.map((row) => range(vocabulary).sort((a, b) => row[b] - row[a]));
    for (const count of [1, 70, vocabulary])
      assert.deepEqual(
        [...(await head.topIds(count))],
        ranked.flatMap((ids) => ids.slice(0, count)),
      );

    const random = new Random('draws');
    for (const [topK, topP, minP] of [
      [0, 1],
      [1, 1],
      [0, 1, 0.02],
      [0, 1, 1],
      [0, 0.9, 0.3],
      [300, 0.95, 0.1],
      [3, 1, 1e-7],
      [40, 1],
      [0, 0.9],
      [300, 0.5],
      [5000, 1e-9],
    ]) {
      const uniforms = Float64Array.from(range(rows), (row) => [0, 1 - 2 ** -53][row] ?? random.uniform());
      const { ids, logProbs } = await head.sample({ topK, topP, minP, uniforms });
      lines.forEach((line, row) => {
        const chances = twin.truncated(line, 0.7, topK, topP, minP);
        const order = topK === 0 && topP === 1 && !minP ? range(vocabulary) : ranked[row];
        const before = order.slice(0, order.indexOf(ids[row])).reduce((total, id) => total + chances[id], 0);
        const within = uniforms[row] > before - 1e-6 && uniforms[row] < before + chances[ids[row]] + 1e-6;
        assert.ok(chances[ids[row]] > 0 && within, `top-k ${topK}, top-p ${topP}, min-p ${minP}, row ${row}`);
        assertClose(logProbs[row], twin.logSoftmax(line.map((logit) => logit / 0.7))[ids[row]], 1e-5);
      });
    }
  },
  ['mixed'],
);

check('AdamW over several tensors, their norm, and a blend', async (device, { parameter, fetch }) => {
  const sizes = [1, 16384, 40_001, 24];
  const parameters = sizes.map((size) => parameter(exact(size, size), size));
  let states = sizes.map((size) => Array.from(exact(size, size), (value) => ({ value, first: 0, second: 0 })));
  for (const step of [1, 2]) {
    const gradients = sizes.map((size) => exact(size, size + step));
    parameters.forEach((one, at) => device.write(one, 'gradient', (values) => values.set(gradients[at])));
    assertClose((await device.gradientNorm(parameters)) / Math.hypot(...gradients.map(twin.length)), 1, 1e-6);
    const settings = { lr: 0.1, beta1: 0.9, beta2: 0.99, epsilon: 0.01, weightDecay: 0.2, step };
    device.adamw(parameters, { ...settings, gradientScale: 0.5 });
    states = states.map((own, at) => own.map((state, index) => twin.adamw(state, gradients[at][index] / 2, settings)));
  }
  assert.equal(await device.gradientNorm(parameters), 0);
  for (const [at, one] of parameters.entries()) {
    const wanted = states[at].map(({ value }) => value);
    assertClose(await device.read(one, 'value'), wanted, 2e-6);
    assertRounded(device, await fetch(device.embed(one, Int32Array.of(0))), wanted, 3, 'the working copy');
  }
  device.blend(parameters[2], parameter(new Float32Array(sizes[2]).fill(4), sizes[2]), 0.25);
  const blended = states[2].map(({ value }) => 0.75 * value + 1);
  assertClose(await device.read(parameters[2], 'value'), blended, 2e-6);
  assertRounded(device, await fetch(device.embed(parameters[2], Int32Array.of(0))), blended, 1);
});

// Routing and the experts' products on a device, beside a float64 twin.
import assert from 'node:assert/strict';
import { range } from '../../dist/util/collections.js';
import { relativeError } from '../support/numbers.js';
import { stackOn } from './nf4-twin.js';
import { dot, logSoftmax, randomFloats, rowsOf, slopeAt, transpose } from './twins.js';

export const EXPERT_CASES = {
  'experts with several tiles of rows and of columns': { tokens: 90, experts: 2, chosen: 2, inputs: 136, outputs: 144 },
  'odd widths, and weights that sum to 1': {
    tokens: 9,
    experts: 5,
    chosen: 3,
    inputs: 37,
    outputs: 11,
    normalised: true,
  },
  'more experts than pairs, and some routes given': {
    tokens: 6,
    experts: 70,
    chosen: 4,
    inputs: 8,
    outputs: 8,
    given: true,
  },
};

/** Exact in bfloat16, and with many ties. */
const exact = (count, seed) => randomFloats(count, seed).map((value) => Math.round(value * 8) / 8);

function parameterOn(device, rows, columns, values) {
  const parameter = device.createParameter(rows, columns, 'projection');
  device.write(parameter, 'value', (into) => into.set(values));
  return parameter;
}

/** `use` gets the routing, and a function that holds things until it ends. */
async function routed(device, router, logits, given, use) {
  await device.prepare?.([], ['experts']);
  const [held, { experts }] = [[], router];
  const hold = (item) => (held.push(item), item);
  const identity = range(experts ** 2).map((at) => Number(at % (experts + 1) === 0));
  const input = hold(device.upload(logits.length / experts, experts, logits));
  const wide = device.linear(input, hold(parameterOn(device, experts, experts, identity)), { format: 'float32' });
  const routing = device.experts.route(wide, router, given);
  const result = await use(routing, hold);
  routing.release();
  device.release(...held);
  return result;
}

/** [token][chosen], through a cache that grows and whose slots are in another order. */
async function choicesOf(device, router, routing, tokens) {
  const [cache, slots] = [device.experts.createCache(router), Int32Array.from(range(tokens), (at) => 95 - at)];
  cache.reserve(6);
  cache.write(routing, { slots });
  cache.reserve(7);
  const choices = await cache.readChoices(slots);
  cache.release();
  return rowsOf(choices, router.chosen);
}

export async function assertAsTwin(device, settings, tolerance) {
  const { tokens, experts, chosen, inputs, outputs, normalised = false } = settings;
  const router = { experts, chosen, normalised };
  const [logits, x, dy] = [experts, inputs, outputs].map((width, seed) => exact(tokens * width, seed));
  const weights = range(experts).map((expert) => exact(outputs * inputs, `expert ${expert}`));
  const given =
    settings.given && Int32Array.from(range(tokens * chosen), (at) => ((at / chosen) & 1 ? (at * 17) % experts : -1));

  const choices = rowsOf(logits, experts).map((row, token) =>
    given?.[token * chosen] >= 0
      ? [...given.subarray(token * chosen, (token + 1) * chosen)]
      : range(experts)
          .sort((a, b) => row[b] - row[a])
          .slice(0, chosen),
  );
  const sharesOf = (row, own) => {
    const logs = normalised ? logSoftmax(own.map((expert) => row[expert])) : own.map((at) => logSoftmax([...row])[at]);
    return logs.map(Math.exp);
  };
  const shares = rowsOf(logits, experts).map((row, token) => sharesOf(row, choices[token]));
  const [xs, dys, matrices] = [rowsOf(x, inputs), rowsOf(dy, outputs), weights.map((one) => rowsOf(one, inputs))];
  const through = (by, rows) => choices.map((own, at) => own.map((one) => by[one].map((row) => dot(row, rows[at]))));
  const mixed = (parts, by) => transpose(parts).map((column) => dot(column, by));
  const results = through(matrices, xs);
  const wanted = {
    y: results.flatMap((parts, token) => mixed(parts, shares[token]).map((value, at) => value + dys[token][at])),
    dx: through(matrices.map(transpose), dys).flatMap((parts, token) => mixed(parts, shares[token])),
    dLogits: rowsOf(logits, experts).flatMap((row, token) => {
      const output = (nudged) => mixed(results[token], sharesOf(nudged, choices[token]));
      return range(experts).map((expert) => slopeAt(output, row, expert, dys[token]));
    }),
    dWeights: range(experts).flatMap((expert) => {
      const scaled = dys.map((row, at) => row.map((value) => value * (shares[at][choices[at].indexOf(expert)] ?? 0)));
      const columns = transpose(xs);
      return transpose(scaled).flatMap((row) => columns.map((column) => dot(row, column)));
    }),
  };

  await routed(device, router, logits, given, async (routing, hold) => {
    assert.deepEqual(await choicesOf(device, router, routing, tokens), choices);
    const parameters = weights.map((values) => hold(parameterOn(device, outputs, inputs, values)));
    for (const parameter of parameters) device.makeTrainable(parameter);
    const [input, incoming] = [hold(device.upload(tokens, inputs, x)), hold(device.upload(tokens, outputs, dy))];
    const [pairs, dPairs] = [input, incoming].map((rows) => hold(routing.spread(rows)));
    const weighed = hold(routing.weigh(hold(routing.linear(pairs, parameters))));
    const tensors = {
      y: routing.collect(weighed, incoming),
      dx: routing.collect(hold(routing.linearBackward(pairs, parameters, hold(routing.weigh(dPairs))))),
      dLogits: routing.backward(weighed, dPairs),
    };
    const gradients = await Promise.all(parameters.map((parameter) => device.read(parameter, 'gradient')));
    const found = { dWeights: gradients.flatMap((values) => [...values]) };
    for (const [name, tensor] of Object.entries(tensors)) found[name] = await device.download(hold(tensor));
    for (const [name, values] of Object.entries(wanted)) {
      const error = relativeError(found[name], values);
      assert.ok(error <= tolerance, `${name} is off by ${error}`);
    }
    assert.throws(() => routing.linear(input, parameters), /do not fit/);
    assert.throws(() => routing.linear(pairs, parameters.slice(1)), /do not fit/);
    assert.throws(() => routing.collect(input));
  });
}

const ROUTER = { experts: 2, chosen: 1, normalised: false };

export async function assertNf4AsItsValues(device) {
  for (const [inputs, outputs] of [
    [192, 133],
    [13, 15],
  ]) {
    await routed(device, ROUTER, exact(10, 0), undefined, async (routing, hold) => {
      const stacks = [[outputs], [1, outputs - 1]].map((counts) => stackOn(device, inputs, counts));
      const [held, plain] = ['held', 'plain'].map((form) => stacks.map((stack) => hold(stack[form])));
      const [x, dy] = [inputs, outputs].map((width) => hold(device.upload(5, width, exact(5 * width, width))));
      for (const product of [(own) => routing.linear(x, own), (own) => routing.linearBackward(x, own, dy)]) {
        const [found, wanted] = await Promise.all([held, plain].map((own) => device.download(hold(product(own)))));
        assert.ok(found.every(Number.isFinite) && found.some(Boolean));
        assert.deepEqual(found, wanted);
      }
    });
  }
}

/** Damaged weights must end in a refused update, and not in a read outside the experts. */
export function assertNanIsRouted(device) {
  const router = { experts: 3, chosen: 2, normalised: true };
  return routed(device, router, new Float32Array(3).fill(NaN), undefined, async (routing, hold) => {
    assert.deepEqual(await choicesOf(device, router, routing, 1), [[0, 1]]);
    const weighed = routing.weigh(hold(device.upload(2, 1, Float32Array.of(1, 1))));
    assert.deepEqual([...(await device.download(hold(weighed)))], [NaN, NaN]);
  });
}

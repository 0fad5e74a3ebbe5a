// The cpu device with what only a GPU has: a decoder, passes, and memory that runs out.
import assert from 'node:assert/strict';
import { CpuDevice } from '../../dist/device/cpu/cpu-device.js';
import { OutOfMemory } from '../../dist/device/out-of-memory.js';
import { PassQueue } from '../../dist/device/pass.js';
import { SPAN, SPAN_FIELDS } from '../../dist/device/recurrent.js';
import { PAGE_TOKENS, SEGMENT_FIELDS } from '../../dist/device/types.js';
import { range } from '../../dist/util/collections.js';

/** Counts the tokens that are run through a model. */
export class CountingDevice extends CpuDevice {
  tokens = 0;

  constructor() {
    super('float32');
  }

  embed(table, ids) {
    this.tokens += ids.length;
    return super.embed(table, ids);
  }
}

/** The layout `step` steps into a burst, of the rows that are still `active`. */
function layoutAfter({ positions, segments, spans, pageTable, pageCount }, active, step) {
  const layout = { positions: [], slots: [], segments: [], spans: [] };
  const before = (row) => active.filter((other) => other < row).length;
  for (let at = 0; at < segments.length; at += SEGMENT_FIELDS) {
    const [start, length, position, row, end] = segments.subarray(at);
    if (before(row) === before(end)) continue;
    const isLeaf = position + length - 1 === positions[row];
    layout.segments.push(start, length + (isLeaf ? step : 0), position, before(row), before(end));
    if (!isLeaf) continue;
    const place = start + length - 1 + step;
    const listed = Math.floor((segments[at + SEGMENT_FIELDS] ?? pageTable.length * PAGE_TOKENS) / PAGE_TOKENS);
    assert.ok(Math.floor(place / PAGE_TOKENS) < listed, 'a segment lists the pages of its whole burst');
    const [from, to] = spans.subarray(row * SPAN_FIELDS + SPAN.from);
    layout.positions.push(positions[row] + step);
    layout.slots.push(pageTable[Math.floor(place / PAGE_TOKENS)] * PAGE_TOKENS + (place % PAGE_TOKENS));
    layout.spans.push(before(row), 1, positions[row] + step, -1, step === 0 ? from : to, to);
  }
  const lists = Object.entries(layout).map(([name, list]) => [name, Int32Array.from(list)]);
  return { ...Object.fromEntries(lists), pageTable, pageCount };
}

/** Gives a device a decoder that keeps to the contract, checks its caller's side of it, and logs its use. */
export function withDecoder(device, steps) {
  device.decoders = { made: 0, held: 0, bursts: 0 };
  device.createDecoder = ({ replies, positions, topK, topP, step: run }) => {
    device.decoders.made++;
    device.decoders.held++;
    let recorded = false;
    return {
      steps,
      release: () => void device.decoders.held--,
      async run(batch, counts, uniforms) {
        const [rows, most] = [batch.ids.length, Math.max(...counts)];
        assert.ok(rows === counts.length && rows <= replies && most <= steps && Math.min(...counts) >= 1);
        assert.equal(uniforms.length, most * rows);
        // A GPU records the step with every position at its highest, which the model must accept.
        if (!recorded) {
          const { embed } = device;
          const reached = new Error();
          device.embed = () => assert.fail(reached);
          const layout = { ...batch.layout, positions: new Int32Array(rows).fill(positions - 1) };
          assert.throws(() => run({ ...batch, layout }), reached);
          [device.embed, recorded] = [embed, true];
        }
        device.decoders.bursts++;
        const all = {
          ids: new Int32Array(most * rows).fill(-1),
          logProbs: new Float32Array(most * rows).fill(NaN),
          entropies: new Float32Array(most * rows).fill(NaN),
        };
        const ids = batch.ids.slice();
        for (const step of range(most)) {
          const active = range(rows).filter((row) => step < counts[row]);
          const layout = layoutAfter(batch.layout, active, step);
          assert.ok(Math.max(...layout.positions) < positions);
          const head = run({ ids: Int32Array.from(active, (row) => ids[row]), layout });
          const own = Float64Array.from(active, (row) => uniforms[step * rows + row]);
          const sampled = await head.sample({ topK, topP, uniforms: own });
          device.release(head);
          active.forEach((row, at) => {
            for (const key of Object.keys(all)) all[key][step * rows + row] = sampled[key][at];
            ids[row] = sampled.ids[at];
          });
        }
        return all;
      },
    };
  };
  return device;
}

/** Runs out of memory at allocation number `failAt`, or above `limit` bytes. `peak` is the most that it has held. */
export class ScarceDevice extends CountingDevice {
  allocations = 0;
  failAt = Infinity;
  limit = Infinity;
  failures = 0;
  peak = 0;
  #passes = new PassQueue((data) => this.arena.giveBack(data));

  constructor({ gpu = true } = {}) {
    super();
    if (gpu) this.memory = { ...this.memory, gpu: {} };
    const { arena } = this;
    const [take, giveBack] = [arena.take.bind(arena), arena.giveBack.bind(arena)];
    let depth = 0;
    arena.take = (floats) => {
      // The arena calls itself once it has a new slab.
      if (depth > 0) return take(floats);
      if (++this.allocations === this.failAt || this.bytes + 4 * floats > this.limit) {
        this.failures++;
        throw new OutOfMemory('No memory is left.');
      }
      depth++;
      const data = take(floats);
      depth--;
      this.peak = Math.max(this.peak, this.bytes);
      return this.#passes.made(data);
    };
    arena.giveBack = (data) => (this.#passes.released(data), giveBack(data));
  }

  get bytes() {
    return 4 * this.arena.inUse;
  }

  pass(work) {
    return this.#passes.run(work);
  }
}

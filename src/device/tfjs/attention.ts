// Rotary attention over a forest, and its backward pass. Call these within a scope.
import type { AttentionPlan, PlannedBatch } from './attention-plan.js';
import type { Handle } from './binding.js';
import type { Ops } from './ops.js';
import type { Variable } from './variable.js';

/** Puts in each element's place the one that it turns with. */
const swapPairs = (ops: Ops, x: Handle, { partners }: AttentionPlan): Handle =>
  partners ? ops.run('GatherV2', [x, partners, ops.sizes(1)]) : ops.run('ReverseV2', [x, ops.sizes([1])]);

/** [token * head][headSize] */
function rotate(ops: Ops, qkv: Handle, plan: AttentionPlan): Handle {
  const { cosines, sines, shape } = plan;
  return ops.tidy(() => {
    const x = ops.reshape(qkv, cosines.shape);
    return ops.reshape(ops.add(ops.mul(x, cosines), ops.mul(swapPairs(ops, x, plan), sines)), [-1, shape.headSize]);
  });
}

const weigh = (ops: Ops, queries: Handle, keys: Handle, batch: PlannedBatch): Handle =>
  ops.tidy(() => ops.run('Softmax', [ops.add(ops.matMul(queries, keys, 'b'), batch.mask())]));

/** `cache` is [slot * (key heads, then value heads)][headSize], and gains the new tokens in place. */
export function attend(ops: Ops, qkv: Handle, plan: AttentionPlan, cache?: Variable): Handle {
  const heads = rotate(ops, qkv, plan);
  cache?.writeRows(plan.stored!.to, ops.gather(heads, plan.stored!.from));
  const read = (rows: Handle): Handle => (cache ? cache.readRows(rows) : ops.gather(heads, rows));
  const results = plan.batches.map((batch) =>
    ops.tidy(() => {
      const weights = weigh(ops, ops.gather(heads, batch.queryRows), read(batch.keyRows), batch);
      return ops.reshape(ops.matMul(weights, read(batch.valueRows)), [-1, plan.shape.headSize]);
    }),
  );
  return ops.reshape(ops.gather(ops.concat(results, 0), plan.resultRows), [qkv.shape[0]!, -1]);
}

/** One batch's share of the gradient of `heads`. The scores are computed again, since keeping them costs too much. */
function batchBackward(ops: Ops, heads: Handle, batch: PlannedBatch, dOutput: Handle): Handle {
  const { queryRows, keyRows, valueRows, backward } = batch;
  const [queries, keys] = [ops.gather(heads, queryRows), ops.gather(heads, keyRows)];
  const dResults = ops.mul(ops.gather(dOutput, backward!.outputRows), backward!.weights);
  const weights = weigh(ops, queries, keys, batch);
  const dScores = ops.tidy(() => {
    const dWeights = ops.matMul(dResults, ops.gather(heads, valueRows), 'b');
    const expected = ops.tidy(() => ops.reduce('Sum', ops.mul(dWeights, weights)));
    return ops.mul(ops.sub(dWeights, expected), weights);
  });
  const shares = [ops.matMul(dScores, keys), ops.matMul(dScores, queries, 'a'), ops.matMul(weights, dResults, 'a')];
  return ops.sumInto(ops.concat(shares, 2), backward!.inputRows, heads.shape[0]!);
}

export function attendBackward(ops: Ops, qkv: Handle, plan: AttentionPlan, dy: Handle): Handle {
  const heads = rotate(ops, qkv, plan);
  const dOutput = ops.reshape(dy, [-1, plan.shape.headSize]);
  let total: Handle | undefined;
  try {
    for (const batch of plan.batches) {
      const before = total;
      total = ops.scope(() => {
        const share = batchBackward(ops, heads, batch, dOutput);
        return ops.keep(before ? ops.add(before, share) : share);
      });
      ops.free(before);
    }
    const dHeads = ops.reshape(total!, plan.cosines.shape);
    return ops.reshape(
      ops.add(ops.mul(dHeads, plan.cosines), swapPairs(ops, ops.mul(dHeads, plan.sines), plan)),
      qkv.shape,
    );
  } finally {
    ops.free(total);
  }
}

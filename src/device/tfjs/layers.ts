// Norms and activations, with their backward passes. Call these within a scope.
import type { GateActivation, HeadNorm, Norm } from '../types.js';
import type { Handle } from './binding.js';
import type { Ops } from './ops.js';

interface NormGradients {
  dx: Handle;
  dGain: () => Handle;
}

const centre = (ops: Ops, x: Handle): Handle => ops.sub(x, ops.reduce('Mean', x));

function standardise(ops: Ops, x: Handle, { epsilon, centred }: Norm): { unit: Handle; scale: Handle } {
  const input = centred ? centre(ops, x) : x;
  const scale = ops.run('Rsqrt', [ops.add(ops.reduce('Mean', ops.run('Square', [input])), epsilon)]);
  return { unit: ops.mul(input, scale), scale };
}

const withOffset = (ops: Ops, gain: Handle, { offset }: Norm): Handle => (offset ? ops.add(gain, offset) : gain);

/** Over the last axis. */
export const norm = (ops: Ops, x: Handle, gain: Handle, kind: Norm): Handle =>
  ops.mul(standardise(ops, x, kind).unit, withOffset(ops, gain, kind));

export function normBackward(ops: Ops, x: Handle, gain: Handle, kind: Norm, dy: Handle): NormGradients {
  const { unit, scale } = standardise(ops, x, kind);
  const dUnit = ops.mul(dy, withOffset(ops, gain, kind));
  const along = ops.mul(unit, ops.reduce('Mean', ops.mul(dUnit, unit)));
  const leadingAxes = x.shape.slice(1).map((_, axis) => axis);
  return {
    dx: ops.mul(ops.sub(kind.centred ? centre(ops, dUnit) : dUnit, along), scale),
    dGain: () => ops.reduce('Sum', ops.mul(dy, unit), leadingAxes),
  };
}

/** Queries, keys and values, each [token][head][size]. */
function splitHeads(ops: Ops, qkv: Handle, { heads, kvHeads, querySize, keySize }: HeadNorm): Handle[] {
  const parts = ops.split(qkv, [heads * querySize, kvHeads * keySize, kvHeads * keySize]);
  return parts.map((part, at) => ops.reshape(part, [qkv.shape[0]!, -1, at === 0 ? querySize : keySize]));
}

function joinRows(ops: Ops, parts: Handle[], rows: number): Handle {
  const flat = parts.map((part) => ops.reshape(part, [rows, -1]));
  return ops.concat(flat, 1);
}

export function normHeads(ops: Ops, qkv: Handle, gains: Handle, kind: HeadNorm): Handle {
  const parts = splitHeads(ops, qkv, kind);
  const normed = ops
    .split(gains, [kind.querySize, kind.keySize])
    .map((gain, at) => norm(ops, parts[at]!, gain, { ...kind, centred: false }));
  return joinRows(ops, [...normed, parts[2]!], qkv.shape[0]!);
}

export function normHeadsBackward(ops: Ops, qkv: Handle, gains: Handle, kind: HeadNorm, dy: Handle): NormGradients {
  const [parts, dParts] = [splitHeads(ops, qkv, kind), splitHeads(ops, dy, kind)];
  const normed = ops
    .split(gains, [kind.querySize, kind.keySize])
    .map((gain, at) => normBackward(ops, parts[at]!, gain, { ...kind, centred: false }, dParts[at]!));
  return {
    dx: joinRows(ops, [...normed.map(({ dx }) => dx), dParts[2]!], qkv.shape[0]!),
    dGain: () =>
      joinRows(
        ops,
        normed.map(({ dGain }) => dGain()),
        1,
      ),
  };
}

// The tanh approximation of GELU is x sigmoid(LINEAR x + CUBIC x^3).
const LINEAR = Math.sqrt(8 / Math.PI);
const CUBIC = 0.044715 * LINEAR;

const geluShare = (ops: Ops, x: Handle, squared: Handle): Handle =>
  ops.tidy(() => ops.run('Sigmoid', [ops.mul(x, ops.add(ops.mul(squared, CUBIC), LINEAR))]));

export const gelu = (ops: Ops, x: Handle): Handle => ops.mul(x, geluShare(ops, x, ops.run('Square', [x])));

export function geluBackward(ops: Ops, x: Handle, dy: Handle): Handle {
  const squared = ops.run('Square', [x]);
  const share = geluShare(ops, x, squared);
  const slope = ops.tidy(() =>
    ops.run('SigmoidGrad', [share, ops.mul(x, ops.add(ops.mul(squared, 3 * CUBIC), LINEAR))]),
  );
  return ops.mul(dy, ops.add(share, slope));
}

const halves = (ops: Ops, x: Handle) => ops.split(x, [x.shape[1]! / 2, x.shape[1]! / 2]);

export function gate(ops: Ops, x: Handle, activation?: GateActivation): Handle {
  const [gates, values] = halves(ops, x);
  return ops.mul(activation === 'gelu' ? gelu(ops, gates) : ops.mul(gates, ops.run('Sigmoid', [gates])), values);
}

export function gateBackward(ops: Ops, x: Handle, dy: Handle, activation?: GateActivation): Handle {
  const [gates, values] = halves(ops, x);
  if (activation === 'gelu')
    return ops.concat([geluBackward(ops, gates, ops.mul(dy, values)), ops.mul(dy, gelu(ops, gates))], 1);
  const share = ops.run('Sigmoid', [gates]);
  const dGates = ops.tidy(() => ops.mul(ops.mul(dy, values), ops.add(share, ops.run('SigmoidGrad', [share, gates]))));
  return ops.concat([dGates, ops.mul(dy, ops.mul(gates, share))], 1);
}

// What a model asks of a device, beyond the operations that every device has.
import type { Device, Need } from '../device/types.js';
import { UserError } from '../util/errors.js';
import type { Blueprint } from './blueprint.js';

const needsOf = ({ blocks }: Blueprint): [Need, string][] =>
  Object.entries(Object.assign({}, ...blocks.map(({ needs }) => needs)) as object) as [Need, string][];

/** Needs no weights, so it comes before they are downloaded. */
export function requireNeeds(device: Device, blueprint: Blueprint): void {
  const lacking = needsOf(blueprint).flatMap(([need, words]) => (device[need] ? [] : words));
  if (lacking.length === 0) return;
  throw new UserError(
    `this model has ${lacking.join(' and ')}, which ${device.description} cannot run. Use --device cuda or --device cpu.`,
  );
}

/** Before a model first runs, on every MPI rank. */
export async function prepareDevice(device: Device, blueprint: Blueprint): Promise<void> {
  requireNeeds(device, blueprint);
  const needs = needsOf(blueprint).map(([need]) => need);
  await device.prepare?.(blueprint.attentionShapes(), needs);
}

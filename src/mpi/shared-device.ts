// Rank 0's device, with every change to a parameter repeated on the other ranks. So whatever loads, steps, blends or
// restores a model keeps all its copies alike, and knows nothing of them. A slot that the ranks divide is read and
// written whole here, a parameter at a time.
import { cutsOf, isMoment } from '../device/optimizer.js';
import type { Peers } from '../device/optimizer.js';
import type { Device, Parameter, Precision } from '../device/types.js';
import type { Network, SharedDevice } from '../policy/passes.js';
import type { Weights } from '../nn/weights.js';
import { range } from '../util/collections.js';
import { UserError } from '../util/errors.js';
import type { Reporter } from '../util/reporter.js';
import { bucketsOf, sumBucket } from './gradients.js';
import type { Follower, Held, ModelLayout } from './protocol.js';
import { SharedPasses } from './shared-passes.js';
import type { Team } from './team.js';

/** Copies that round differently would drift apart. */
function requireAlike(own: string, others: readonly string[]): void {
  const odd = others.findIndex((description) => description !== own);
  if (odd < 0) return;
  throw new UserError(
    `rank 0 computes on ${own}, but rank ${odd + 1} on ${others[odd]}. Give all the same --device, and set RLR_ISA to an instruction set that all have.`,
  );
}

export async function shareDevice(
  team: Team,
  device: Device,
  precision: Precision,
  peers: Peers,
  reporter: Reporter,
): Promise<SharedDevice> {
  const deviceId = team.newId();
  requireAlike(device.description, await team.askAll('openDevice', deviceId, precision, peers.ownGpus));
  const { optimizer } = device;
  if (optimizer) optimizer.peers = peers;
  const ids = new Map<object, number>();
  const trainable = new WeakSet<Parameter>();
  const idOf = (parameter: Parameter): number => ids.get(parameter)!;
  const held = (weights: Weights): Held => ({ role: weights.role, parameters: weights.all().map(idOf) });

  /** Fills the values here, and has the other ranks take them by that call. */
  const forAll =
    <Name extends keyof Follower>(
      fill: (values: Float32Array) => void,
      name: Name,
      ...args: Parameters<Follower[Name]>
    ) =>
    (values: Float32Array): void => {
      fill(values);
      team.tellAll(name, ...args);
      team.mpi.broadcast(values);
    };

  /** Each rank's part of an array for the whole parameter. */
  function divided(parameter: Parameter): { whole: Float32Array; parts: Float32Array[] } | undefined {
    const cuts = optimizer && cutsOf(parameter, team.size);
    if (!cuts) return undefined;
    const whole = new Float32Array(cuts[team.size]!);
    return { whole, parts: range(team.size).map((rank) => whole.subarray(cuts[rank], cuts[rank + 1])) };
  }

  let connected = false;
  function connect(): void {
    if (connected || !optimizer?.connect) return;
    connected = true;
    team.tellAll('connect', deviceId);
    reporter.info(optimizer.connect());
  }

  const layoutOf = ({ config, files, limits, frozenTrunk, base, adapter, valueHead }: Network): ModelLayout => {
    const { rank = 0, scale = 0, modules = [] } = adapter?.blueprint ?? {};
    return {
      ...{ device: deviceId, config, files, limits, frozenTrunk },
      base: held(base.weights),
      adapter: adapter && { ...held(adapter.weights), settings: { rank, scale, modules } },
      valueHead: valueHead && { ...held(valueHead), specs: valueHead.specs },
    };
  };

  const repeated: Partial<SharedDevice> = {
    ranks: team.size,
    own: device,
    share(local) {
      const model = team.newId();
      team.tellAll('openModel', model, layoutOf(local.network));
      return new SharedPasses(team, model, local, async () => {
        for (const bucket of bucketsOf(device, local.parameters))
          await sumBucket(team.mpi, device, bucket, () => team.tellAll('sumGradients', bucket.map(idOf)));
      });
    },
    createParameter(...shape) {
      const parameter = device.createParameter(...shape);
      ids.set(parameter, team.newId());
      team.tellAll('createParameter', idOf(parameter), deviceId, ...shape);
      return parameter;
    },
    makeTrainable(parameter, bits) {
      connect();
      if (!trainable.has(parameter)) team.tellAll('makeTrainable', idOf(parameter), bits);
      trainable.add(parameter);
      device.makeTrainable(parameter, bits);
    },
    write(parameter, slot, fill) {
      const all = isMoment(slot) && divided(parameter);
      if (!all) return device.write(parameter, slot, forAll(fill, 'write', idOf(parameter), slot));
      fill(all.whole);
      team.tellAll('writePart', idOf(parameter), slot);
      for (const rank of team.followers) team.mpi.sendValues(rank, all.parts[rank]!);
      device.write(parameter, slot, (own) => own.set(all.parts[0]!));
    },
    writeRows:
      device.writeRows &&
      ((parameter, first, count, fill) =>
        device.writeRows!(parameter, first, count, forAll(fill, 'writeRows', idOf(parameter), first, count))),
    async read(parameter, slot) {
      const own = await device.read(parameter, slot);
      if (own.length === parameter.rows * parameter.columns) return own;
      const { whole, parts } = divided(parameter)!;
      whole.set(own);
      team.tellAll('readPart', idOf(parameter), slot);
      for (const rank of team.followers) team.mpi.receiveValues(rank, parts[rank]!);
      return whole;
    },
    blend(target, source, share) {
      team.tellAll('blend', idOf(target), idOf(source), share);
      device.blend(target, source, share);
    },
    zeroGradients(parameters) {
      if (parameters.length > 0) team.tellAll('zeroGradients', parameters.map(idOf));
      device.zeroGradients(parameters);
    },
    adamw(parameters, step) {
      if (parameters.length > 0) team.tellAll('adamw', parameters.map(idOf), step);
      device.adamw(parameters, step);
    },
    release(...items) {
      for (const item of items) {
        if (ids.has(item)) team.tellAll('release', ids.get(item)!);
        ids.delete(item);
      }
      device.release(...items);
    },
  };
  return new Proxy(device as SharedDevice, {
    get(target, name: keyof SharedDevice) {
      const value: unknown = Reflect.get(name in repeated ? repeated : target, name);
      return typeof value === 'function' ? (value.bind(target) as unknown) : value;
    },
  });
}

// Any rank but 0. It holds a copy of each of rank 0's parameters, with its part of their optimizer state, and computes
// the shares that it is sent. It reads no recipe, data, model or store, so the ranks need no common file system.
import { openDevice } from '../device/open.js';
import type { DeviceOptions } from '../device/open.js';
import type { Peers } from '../device/optimizer.js';
import type { Device, Parameter } from '../device/types.js';
import { blueprintOf } from '../families/catalog.js';
import type { ParameterSpec } from '../nn/parameters.js';
import { loraBlueprintOf } from '../nn/lora.js';
import { describeShrinking } from '../inference/fitting.js';
import type { Limits } from '../inference/limits.js';
import { dropCaches } from '../inference/prefix-cache.js';
import { LocalPasses } from '../policy/passes.js';
import { tokenizerIn } from '../checkpoint/source.js';
import { prepareDevice } from '../nn/needs.js';
import { Weights } from '../nn/weights.js';
import type { Reporter } from '../util/reporter.js';
import type { Mpi } from './addon.js';
import { sumBucket } from './gradients.js';
import type { Link } from './link.js';
import type { Follower, Held, Leader, ModelLayout } from './protocol.js';

type Work = Omit<Follower, 'introduce' | 'settle' | 'leave'>;

export function followerWork(
  mpi: Mpi,
  peers: Omit<Peers, 'ownGpus'>,
  leader: () => Link<Leader>,
  options: DeviceOptions & { reporter: Reporter },
): Work {
  const devices = new Map<number, Device>();
  const parameters = new Map<number, { device: Device; parameter: Parameter }>();
  const models = new Map<number, Promise<LocalPasses>>();
  const jobs = new Map<number, AbortController>();

  const parameterOf = (id: number): Parameter => parameters.get(id)!.parameter;
  const deviceOf = (id: number): Device => parameters.get(id)!.device;
  /** For a change to a parameter: keys and values of the old weights are of no more use. */
  const changing = (id: number): Device => {
    dropCaches(deviceOf(id));
    return deviceOf(id);
  };

  async function assemble({ device: deviceId, base, adapter, valueHead, ...layout }: ModelLayout) {
    const device = devices.get(deviceId)!;
    const weightsOf = (specs: readonly ParameterSpec[], held: Held): Weights =>
      new Weights(device, specs, held.role, held.parameters.map(parameterOf));
    const blueprint = blueprintOf(layout.config);
    const lora = adapter && loraBlueprintOf(blueprint, adapter.settings);
    const network = {
      ...layout,
      base: { blueprint, weights: weightsOf(blueprint.parameters, base) },
      adapter: lora && { blueprint: lora, weights: weightsOf(lora.parameters, adapter) },
      valueHead: valueHead && weightsOf(valueHead.specs, valueHead),
      tokenizer: await tokenizerIn('the model', layout.files, false),
      onShrink: (changes: Partial<Limits>) => options.reporter.warn(describeShrinking(changes)),
    };
    await prepareDevice(device, blueprint);
    return new LocalPasses(device, network);
  }

  async function run<T>(job: number, model: number, work: (passes: LocalPasses, signal: AbortSignal) => Promise<T>) {
    const controller = new AbortController();
    jobs.set(job, controller);
    try {
      return await work(await models.get(model)!, controller.signal);
    } finally {
      jobs.delete(job);
    }
  }

  return {
    async openDevice(id, precision, ownGpus) {
      const device = await openDevice(options, precision);
      if (device.optimizer) device.optimizer.peers = { ...peers, ownGpus };
      devices.set(id, device);
      return device.description;
    },
    connect: (id) => void devices.get(id)!.optimizer!.connect!(),
    createParameter(id, deviceId, ...shape) {
      const device = devices.get(deviceId)!;
      parameters.set(id, { device, parameter: device.createParameter(...shape) });
    },
    makeTrainable: (id, bits) => changing(id).makeTrainable(parameterOf(id), bits),
    write: (id, slot) => changing(id).write(parameterOf(id), slot, (values) => mpi.broadcast(values)),
    writeRows: (id, ...rows) => changing(id).writeRows!(parameterOf(id), ...rows, (values) => mpi.broadcast(values)),
    writePart: (id, slot) => deviceOf(id).write(parameterOf(id), slot, (part) => mpi.receiveValues(0, part)),
    readPart: async (id, slot) => mpi.sendValues(0, await deviceOf(id).read(parameterOf(id), slot)),
    blend: (target, source, share) => changing(target).blend(parameterOf(target), parameterOf(source), share),
    zeroGradients: (ids) => deviceOf(ids[0]!).zeroGradients(ids.map(parameterOf)),
    adamw: (ids, step) => changing(ids[0]!).adamw(ids.map(parameterOf), step),
    release(id) {
      deviceOf(id).release(parameterOf(id));
      parameters.delete(id);
    },

    openModel: (model, layout) => void models.set(model, assemble(layout)),
    closeModel(model) {
      // Whoever used a model that failed to open has been told.
      models.get(model)!.then(
        (passes) => passes.dispose(),
        () => {},
      );
      models.delete(model);
    },
    generate: (job, model, share, { dialogue, ...sampling }) =>
      run(job, model, async (passes, signal) => {
        await passes.generate(share, {
          ...sampling,
          signal,
          dialogue: dialogue && { ...dialogue, respond: (...turn) => leader().ask(0, 'respond', job, ...turn) },
          onFinish: (generation, request) => leader().tell(0, 'finished', job, request, generation),
        });
      }),
    score: (job, model, share, readout) =>
      run(job, model, (passes, signal) => passes.score(share, { ...readout, signal })),
    layerLogits: (job, model, share) => run(job, model, (passes, signal) => passes.layerLogits(share, signal)),
    accumulate: (job, model, share, readout) =>
      run(job, model, (passes) =>
        passes.accumulate(
          share,
          async (slice, outputs, gradients) => {
            const [loss, filled] = await leader().ask(0, 'objective', job, slice, outputs, gradients);
            Object.assign(gradients, filled);
            return loss;
          },
          readout,
        ),
      ),
    sumGradients: (ids) => sumBucket(mpi, deviceOf(ids[0]!), ids.map(parameterOf)),
    cancel: (job) => jobs.get(job)?.abort(),
  };
}

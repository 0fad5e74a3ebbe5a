// Newly compiled kernels run a tiny case beside the cpu device, and are refused if they differ: a compiler, a driver or a
// GPU that rlr has not met must not train on wrong numbers.
import { range } from '../../util/collections.js';
import { Random } from '../../util/random.js';
import { CpuDevice } from '../cpu/cpu-device.js';
import { columnsOf } from '../recurrent.js';
import type { MomentBits } from '../optimizer.js';
import { NF4_BLOCK } from '../nf4.js';
import { PAGE_TOKENS } from '../types.js';
import type { AttentionShape, Device, ForestLayout, Parameter, Tensor } from '../types.js';
import { CudaUnavailable } from './libraries.js';

// Of a result's length. Each passes through at most a few roundings.
const TOLERANCE = { bfloat16: 0.015, float32: 2e-5 };

/** One device's run of a case. Its inputs are exact in bfloat16, and the same on every device. */
class Trial {
  readonly results = new Map<string, Promise<ArrayLike<number>>>();
  private readonly held: Parameters<Device['release']> = [];
  private readonly random = new Random('kernel check');

  constructor(readonly device: Device) {}

  hold<T extends Parameters<Device['release']>[0]>(item: T): T {
    this.held.push(item);
    return item;
  }

  values(count: number): Float32Array {
    return new Float32Array(count).map(() => this.random.integer(-64, 64) / 64);
  }

  tensor(rows: number, columns: number): Tensor {
    return this.hold(this.device.upload(rows, columns, this.values(rows * columns)));
  }

  parameter(rows: number, columns: number, bits?: MomentBits): Parameter {
    const parameter = this.hold(this.device.createParameter(rows, columns, 'projection'));
    this.device.write(parameter, 'value', (values) => values.set(this.values(values.length)));
    this.device.makeTrainable(parameter, bits);
    return parameter;
  }

  note(name: string, values: ArrayLike<number>): void {
    this.results.set(name, Promise.resolve(Array.from(values)));
  }

  noteTensors(tensors: Record<string, Tensor>): void {
    for (const [name, tensor] of Object.entries(tensors))
      this.results.set(name, this.device.download(this.hold(tensor)));
  }

  release(): void {
    this.device.release(...this.held);
  }
}

async function compare(device: Device, exercise: (trial: Trial) => void | Promise<void>): Promise<void> {
  const [own, cpu] = [new Trial(device), new Trial(new CpuDevice('float32'))];
  for (const trial of [own, cpu]) {
    await exercise(trial);
    trial.release();
  }
  for (const [name, result] of cpu.results) {
    const [found, wanted] = [await own.results.get(name)!, Array.from(await result)];
    const length = (values: number[]): number => Math.sqrt(values.reduce((total, value) => total + value ** 2, 0));
    const error = length(wanted.map((value, at) => found[at]! - value)) / length(wanted);
    if (error <= (name.endsWith('ids') ? 0 : TOLERANCE[device.format])) continue;
    const problem = `The kernels for ${device.description} are refused: in ${name}, they differ from the processor's by ${error.toPrecision(2)} of its length.`;
    throw new CudaUnavailable(problem, 'Name another version of NVRTC in RLR_CUDA_LIBS, or use --device cpu.');
  }
}

const [ROWS, WIDTH, VOCABULARY] = [37, 72, 1100];

async function layers(trial: Trial): Promise<void> {
  const { device } = trial;
  const [x, dy, half] = [trial.tensor(ROWS, WIDTH), trial.tensor(ROWS, WIDTH), trial.tensor(ROWS, WIDTH / 2)];
  const [weight, gain, bias] = [trial.parameter(WIDTH, WIDTH), trial.parameter(1, WIDTH), trial.parameter(1, WIDTH)];
  const [ids, norm] = [Int32Array.from(range(ROWS), (row) => row ** 2 % ROWS), { epsilon: 1e-5, centred: true }];
  trial.noteTensors({
    'an embedding': device.embed(weight, ids),
    'a projection': device.linear(x, weight, { bias, residual: dy }),
    'a float32 projection': device.linear(x, weight, { bias, format: 'float32' }),
    "a projection's gradient": device.linearBackward(x, weight, dy),
    'a norm': device.norm(x, gain, norm),
    "a norm's gradient": device.normBackward(x, gain, norm, dy, x),
    'a gate': device.gate(x),
    "a gate's gradient": device.gateBackward(x, half),
    'a GELU': device.gelu(x),
    "a GELU's gradient": device.geluBackward(x, dy),
    'a sum of rows': device.addRows(device.sliceColumns(x, 0, WIDTH, 0.5), ids, dy),
  });
  device.embedBackward(weight, ids, dy);
  device.biasBackward(bias, dy);
  // Its gradient is exact, so that both devices round it to the same codes.
  const coded = trial.parameter(ROWS, WIDTH, 8);
  for (const slot of ['gradient', 'firstMoment'] as const)
    device.write(coded, slot, (values) => values.set(trial.values(values.length)));
  const trained = [weight, gain, bias, coded];
  trial.note("the gradient's norm", [await device.gradientNorm(trained)]);
  device.adamw(trained, {
    lr: 0.5,
    beta1: 0.9,
    beta2: 0.99,
    epsilon: 1,
    weightDecay: 0.1,
    gradientScale: 0.5,
    step: 2,
  });
  device.blend(gain, bias, 0.25);
  for (const [at, parameter] of trained.entries()) {
    for (const slot of ['value', 'firstMoment', 'secondMoment'] as const)
      trial.note(`AdamW's ${slot} ${at}`, await device.read(parameter, slot));
  }
}

async function head(trial: Trial): Promise<void> {
  const { device } = trial;
  const [rows, softmax] = [5, { temperature: 0.8, vocabulary: VOCABULARY - 3 }];
  const own = trial.hold(device.head(trial.tensor(rows, WIDTH), trial.parameter(VOCABULARY, WIDTH), softmax));
  const uniforms = Float64Array.from(range(rows), (row) => (row + 0.5) / rows);
  for (const draw of [
    { topK: 0, topP: 1 },
    { topK: 1, topP: 1 },
    { topK: 20, topP: 0.9 },
  ])
    trial.note(`top-${draw.topK} ids`, (await own.sample({ ...draw, uniforms })).ids);
  trial.note('the most probable ids', await own.topIds(3));
  const targets = { offsets: Int32Array.from(range(rows + 1)), ids: Int32Array.from(range(rows), (row) => 270 * row) };
  const { logProbs, entropies } = await own.logProbs(targets);
  trial.note('log-probabilities', logProbs);
  trial.note('entropies', entropies);
  trial.noteTensors({
    "the head's gradient": own.backward({ logProbs: trial.values(rows), entropies: trial.values(rows) }),
  });
}

function quantized(trial: Trial): void {
  const { device } = trial;
  const weight = trial.hold(device.createParameter(WIDTH, 5 * NF4_BLOCK, 'nf4'));
  device.write(weight, 'value', (values) => values.set(trial.values(values.length)));
  const x = trial.tensor(ROWS, weight.columns);
  trial.noteTensors({
    'a 4-bit projection': device.linear(x, weight),
    "a 4-bit projection's gradient": device.linearBackward(x, weight, trial.tensor(ROWS, WIDTH)),
  });
}

export const checkGeneral = (device: Device): Promise<void> =>
  compare(device, (trial) =>
    layers(trial)
      .then(() => head(trial))
      .then(() => quantized(trial)),
  );

/** A prompt of 70 tokens, with completions of 9 and 5. */
export function smallForest(): ForestLayout {
  const tokens = [
    [0, 0, 70],
    [80, 70, 9],
    [96, 70, 5],
  ] as const;
  const each = (field: 0 | 1) => Int32Array.from(tokens.flatMap((run) => range(run[2]).map((at) => run[field] + at)));
  const segments = Int32Array.of(0, 70, 0, 0, 84, 80, 9, 70, 70, 79, 96, 5, 70, 79, 84);
  const spans = Int32Array.of(0, 70, 0, -1, -1, -1, 70, 9, 70, 0, -1, -1, 79, 5, 70, 0, -1, -1);
  const pageTable = Int32Array.from(range(112 / PAGE_TOKENS));
  return { slots: each(0), positions: each(1), segments, spans, pageTable, pageCount: pageTable.length };
}

export const checkAttention = (device: Device, headSize: number): Promise<void> =>
  compare(device, (trial) => {
    const [own, layout, rotarySize] = [trial.device, smallForest(), headSize / 2];
    const shape: AttentionShape = {
      heads: 2,
      kvHeads: 1,
      headSize,
      window: 75,
      rotarySize,
      rotary: trial.values(80 * rotarySize),
    };
    const tokens = layout.positions.length;
    const qkv = (): Tensor => own.upload(tokens, 4 * headSize, trial.values(tokens * 4 * headSize));
    const plain = trial.hold(own.attention(qkv(), shape, layout));
    const cached = trial.hold(
      own.attention(qkv(), shape, layout, trial.hold(own.createCache(shape, layout.pageCount))),
    );
    trial.results.set('attention', own.download(plain.output)).set('cached attention', own.download(cached.output));
    trial.noteTensors({ "attention's gradient": own.attentionBackward(plain, trial.tensor(tokens, 2 * headSize)) });
    // Releasing a parameter also drops the forest that the device last placed.
    trial.parameter(1, 1);
  });

export const checkExperts = (device: Device): Promise<void> =>
  compare(device, async (trial) => {
    const [own, router] = [trial.device, { experts: 3, chosen: 2, normalised: false }];
    const [x, weights] = [trial.tensor(ROWS, WIDTH), range(router.experts).map(() => trial.parameter(WIDTH, WIDTH))];
    // These logits are exact in float32, so both devices choose alike.
    const logits = own.linear(trial.tensor(ROWS, 8), trial.parameter(router.experts, 8), { format: 'float32' });
    const routing = own.experts!.route(logits, router);
    const [pairs, dy] = [x, trial.tensor(ROWS, WIDTH)].map((rows) => trial.hold(routing.spread(rows)));
    const results = trial.hold(routing.weigh(trial.hold(routing.linear(pairs!, weights))));
    trial.noteTensors({
      'a mixture of experts': routing.collect(results, x),
      "the experts' gradient": routing.collect(trial.hold(routing.linearBackward(pairs!, weights, dy!))),
      "a router's gradient": routing.backward(results, dy!),
    });
    routing.release();
    trial.note("an expert's gradient", await own.read(weights[1]!, 'gradient'));
  });

export const checkRecurrent = (device: Device): Promise<void> =>
  compare(device, async (trial) => {
    const [recurrent, layout] = [trial.device.recurrent!, smallForest()];
    const random = (): Tensor => trial.tensor(layout.positions.length, WIDTH);
    const [x, dy] = [columnsOf(random()), random()];
    const filter = { weight: trial.parameter(4, WIDTH), bias: trial.parameter(1, WIDTH), silu: true };
    const [dx, dValue, dGate] = [columnsOf(random()), columnsOf(random()), columnsOf(random())];
    recurrent.convolveBackward(x, filter, layout, dy, dx);
    recurrent.multiplyBackward(columnsOf(dy), x, 'sigmoid', dy, dValue, dGate);
    trial.noteTensors({
      'a convolution': recurrent.convolve(x, filter, layout),
      'a product': recurrent.multiply(x, x, 'silu'),
    });
    for (const [name, { of }] of Object.entries({ input: dx, value: dValue, gate: dGate }))
      trial.results.set(`the gradient of a recurrent block's ${name}`, trial.device.download(of));
    trial.note("a filter's gradient", await trial.device.read(filter.weight, 'gradient'));
  });

export const checkDeltaRule = (device: Device): Promise<void> =>
  compare(device, (trial) => {
    const [rule, layout] = [trial.device.deltaRule!, smallForest()];
    const shape = { keyHeads: 1, valueHeads: 2, keySize: 40, valueSize: 24 };
    const random = (columns: number): Tensor => trial.tensor(layout.positions.length, columns);
    const inputs = { shape, layout, qkv: random(2 * 40 + 2 * 24), gates: random(4), decay: trial.parameter(1, 4) };
    const { output, errors } = rule.forward(inputs);
    const { dQkv, dGates, dDecay } = rule.backward(inputs, trial.hold(errors!), random(output.columns));
    trial.noteTensors({
      'the delta rule': output,
      "the gradient of the delta rule's heads": dQkv,
      'the gradient of its gates': dGates,
      'the gradient of its decay': dDecay,
    });
  });

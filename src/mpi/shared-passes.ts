// A model's passes on rank 0, with each batch divided among all ranks.
import type { Accumulated, LocalPasses, Passes } from '../policy/passes.js';
import type * as Types from '../model/types.js';
import type { Continuation, Readout } from '../model/types.js';
import { Interrupted } from '../util/errors.js';
import { sum } from '../util/numbers.js';
import type { Callbacks } from './protocol.js';
import { divide } from './shares.js';
import type { Job, Team } from './team.js';

/** Callers pass objects that hold much else. A field that is added to the type must be added to its copy below. */
const plain = <T>(fields: T & Record<keyof T, unknown>): T => fields;

const plainSequence = ({ context, tokens, alternatives, follows }: Continuation): Continuation =>
  plain<Continuation>({ context, tokens, alternatives, follows });
const plainRequest = ({ context, maxTokens, seed, begun }: Types.GenerationRequest): Types.GenerationRequest =>
  plain<Types.GenerationRequest>({ context, maxTokens, seed, begun });
const plainReadout = ({ temperature, alternatives, hidden, valuesOnly }: Readout): Readout =>
  plain<Readout>({ temperature, alternatives, hidden, valuesOnly });

interface Share<T> {
  rank: number;
  /** The items' places in the whole batch. */
  indices: number[];
  items: T[];
}

function sharesOf<T>(items: readonly T[], division: number[][], copy: (item: T) => T): Share<T>[] {
  return division
    .map((indices, rank) => ({ rank, indices, items: indices.map((index) => copy(items[index]!)) }))
    .filter(({ indices }) => indices.length > 0);
}

export class SharedPasses implements Passes {
  constructor(
    private readonly team: Team,
    private readonly model: number,
    private readonly local: LocalPasses,
    private readonly sumGradients: () => Promise<void>,
  ) {}

  async generate(requests: readonly Types.GenerationRequest[], options: Types.GenerateOptions) {
    const { temperature, topK, topP, minP, ignoreStop, stops, inOrder, traced, dialogue, onFinish, signal } = options;
    const sampling = plain<Omit<Types.GenerateOptions, 'dialogue' | 'onTokens' | 'onFinish' | 'signal'>>({
      temperature,
      topK,
      topP,
      minP,
      inOrder,
      traced,
      ignoreStop,
      stops,
    });
    const turns =
      dialogue && plain<Omit<Types.Dialogue, 'respond'>>({ stops: dialogue.stops, turnTokens: dialogue.turnTokens });
    const division = divide(
      requests.map(({ context }) => context),
      this.team.size,
      requests.map(({ maxTokens }) => maxTokens),
    );
    const results = new Array<Types.Generation>(requests.length);
    const jobs = sharesOf(requests, division, plainRequest).map(({ rank, indices, items }): Job<unknown> => {
      const finished: Callbacks['finished'] = (request, generation) => {
        results[indices[request]!] = generation;
        onFinish?.(generation, indices[request]!);
      };
      const respond: Callbacks['respond'] = (request, turn) => dialogue!.respond(indices[request]!, turn);
      const start: Job<unknown>['start'] = (job, stop) =>
        rank > 0
          ? this.team.link.ask(rank, 'generate', job, this.model, items, { ...sampling, dialogue: turns })
          : this.local.generate(items, {
              ...sampling,
              signal: stop,
              dialogue: turns && { ...turns, respond },
              onFinish: (generation, request) => finished(request, generation),
            });
      return { rank, start, callbacks: { finished, respond } };
    });
    await this.team.together(jobs, signal);
    return results;
  }

  score(sequences: readonly Continuation[], options: Types.ScoreOptions): Promise<Types.TokenOutputs[]> {
    const readout = plainReadout(options);
    return this.readEach(sequences, options.signal, ({ rank, items }, job, signal) =>
      rank > 0
        ? this.team.link.ask(rank, 'score', job, this.model, items, readout)
        : this.local.score(items, { ...readout, signal }),
    );
  }

  layerLogits(sequences: readonly Continuation[], outer?: AbortSignal): Promise<Float32Array[]> {
    return this.readEach(sequences, outer, ({ rank, items }, job, signal) =>
      rank > 0
        ? this.team.link.ask(rank, 'layerLogits', job, this.model, items)
        : this.local.layerLogits(items, signal),
    );
  }

  async accumulate(sequences: readonly Continuation[], whole: Types.Objective, options: Readout): Promise<Accumulated> {
    const readout = plainReadout(options);
    const jobs = this.divide(sequences).map(({ rank, indices, items }): Job<Accumulated> => {
      const objective: Types.Objective = ({ sequence, token }, ...values) =>
        whole({ sequence: sequence.map((own) => indices[own]!), token }, ...values);
      const start: Job<Accumulated>['start'] = (job, signal) => {
        if (rank > 0) return this.team.link.ask(rank, 'accumulate', job, this.model, items, readout);
        const unlessFailed: Types.Objective = (...slice) => {
          if (signal.aborted) throw new Interrupted();
          return objective(...slice);
        };
        return this.local.accumulate(items, unlessFailed, readout);
      };
      return { rank, start, callbacks: { objective: (...slice) => [objective(...slice), slice[2]] } };
    });
    const shares = await this.team.together(jobs);
    await this.sumGradients();
    return { loss: sum(shares.map(({ loss }) => loss)), tokens: sum(shares.map(({ tokens }) => tokens)) };
  }

  dispose(): void {
    this.local.dispose();
    this.team.tellAll('closeModel', this.model);
  }

  private divide(sequences: readonly Continuation[]): Share<Continuation>[] {
    const paths = sequences.map(({ context, tokens }) => (tokens.length > 0 ? context.concat(tokens) : []));
    return sharesOf(sequences, divide(paths, this.team.size), plainSequence);
  }

  private async readEach<T>(
    sequences: readonly Continuation[],
    outer: AbortSignal | undefined,
    read: (share: Share<Continuation>, job: number, signal: AbortSignal) => Promise<T[]>,
  ): Promise<T[]> {
    const shares = this.divide(sequences);
    const jobs = shares.map((share): Job<T[]> => ({ rank: share.rank, start: (...job) => read(share, ...job) }));
    const results = new Array<T>(sequences.length);
    (await this.team.together(jobs, outer)).forEach((own, at) =>
      own.forEach((result, within) => (results[shares[at]!.indices[within]!] = result)),
    );
    return results;
  }
}

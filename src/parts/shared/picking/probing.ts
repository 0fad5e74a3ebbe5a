// What the samplers share that try a pool of problems first, and then ask only those that they chose from it.
import type { ProblemList } from '../../../data/types.js';
import { range } from '../../../util/collections.js';
import { deriveSeed } from '../../../util/random.js';
import { seal } from '../../../util/sealed.js';
import type { RolloutSettings } from '../../common.js';
import type { PartContext } from '../../define.js';
import { Count, Type } from '../../options.js';
import type { Part } from '../../part.js';
import type { Group, Sampler, SamplingContext } from '../../seams.js';
import { sampleRollouts } from '../generation/sample.js';
import { byGroup, slotsOf } from '../generation/slots.js';
import { requireRollouts } from '../preflight.js';
import { Deck } from './deck.js';
import type { DeckState } from './deck.js';
import { subsetOf } from './subset.js';

// Beyond the groups of any step, whose rewards' noise is keyed by their numbers.
const FIRST_GROUP = 2 ** 31;

export const probingOptions = (rounds: number) => ({
  samples: Type.Integer({
    minimum: 2,
    maximum: 4096,
    default: 32,
    description: 'Completions to each problem of the pool.',
  }),
  rounds: Count(rounds, "Equal shares of the stage's steps, each of which begins by trying a new pool."),
});

export interface Probing<Finding> {
  /** Names the sampler in messages. */
  part: string;
  samples: number;
  rounds: number;
  /** By default, as many problems as make a round's probes as many as its rollouts. */
  pool?: number;
  reads?: Part['reads'];
  /** Refuses settings under which it could choose nothing. */
  check?(settings: RolloutSettings): void;
  /** All that is kept of a problem's completions. */
  measure: (group: Group) => Finding;
  /** Positions in `findings`. */
  choose: (findings: readonly Finding[], settings: RolloutSettings) => number[];
}

interface State {
  pools: DeckState;
  /** `chosen` ascends. */
  round?: { number: number; chosen: readonly number[]; deck: DeckState };
}

export function probingSampler<Finding>(probing: Probing<Finding>, own: PartContext): Sampler {
  const { part, samples, rounds, measure, choose } = probing;
  const poolDeck = new Deck(own.seed);
  let dealing: { chosen: readonly number[]; problems: ProblemList; deck: Deck } | undefined;

  async function probe(pool: readonly number[], problems: ProblemList, context: SamplingContext): Promise<Finding[]> {
    const { rollout: settings, step } = context;
    const policy = await context.model('policy');
    // No more completions at once than a step holds.
    const atOnce = Math.max(1, Math.floor((settings.prompts * settings.group) / samples));
    const findings: Finding[] = [];
    for (let first = 0; first < pool.length; first += atOnce) {
      const slots = pool.slice(first, first + atOnce).flatMap((index) => {
        const problem = problems.at(index)!;
        const prompt = { problem, group: FIRST_GROUP + index, context: policy.tokenizer.encodePrompt(problem.prompt) };
        return slotsOf(prompt, samples, own.seed, 'pool', step, index);
      });
      const scored = await context.score(await sampleRollouts(policy, slots, settings, context));
      for (const group of byGroup(scored)) findings.push(measure(group));
    }
    return findings;
  }

  async function chooseAnew(problems: ProblemList, context: SamplingContext): Promise<number[]> {
    const { prompts, group } = context.rollout;
    const affordable = Math.ceil((context.totalSteps * prompts * group) / (rounds * samples));
    const size = Math.min(problems.length, probing.pool ?? Math.max(prompts, affordable));
    const dealt = new Set<number>();
    // A pool that runs across the end of an epoch meets some problems twice.
    for (let tries = 0; dealt.size < size && tries < 2 * size; tries++)
      dealt.add(poolDeck.deal(sampler.state.pools, problems));
    const pool = [...dealt];
    const chosen = choose(await probe(pool, problems, context), context.rollout).map((at) => pool[at]!);
    context.log('sampler/probed', pool.length);
    context.log('sampler/chosen', chosen.length);
    if (chosen.length === 0) {
      own.warn(
        `Step ${context.step}: ${part} found none of ${pool.length} problems fit to ask, and asks them all. Raise sampler.pool, or use data that the model gets right some of the time.`,
      );
    }
    return (chosen.length > 0 ? chosen : pool).sort((a, b) => a - b);
  }

  const sampler: Sampler & { state: State } = {
    state: { pools: { drawn: 0 } },
    reads: probing.reads,
    preflight(setting) {
      const settings = requireRollouts(setting, part, 2);
      probing.check?.(settings);
    },
    async pick(count, problems, context) {
      const { state } = sampler;
      const number = Math.floor(((context.step - 1) * rounds) / context.totalSteps);
      if (state.round?.number !== number)
        state.round = { number, chosen: await chooseAnew(problems, context as SamplingContext), deck: { drawn: 0 } };
      const { chosen, deck: cursor } = state.round;
      if (dealing?.chosen !== seal(chosen))
        dealing = { chosen, problems: subsetOf(problems, chosen), deck: new Deck(deriveSeed(own.seed, number)) };
      const { deck, problems: subset } = dealing;
      return range(count).map(() => chosen[deck.deal(cursor, subset)]!);
    },
  };
  return sampler;
}

import { tokensWithin } from '../../model/token-text.js';
import type { Tokenizer } from '../../model/types.js';
import { sum } from '../../util/numbers.js';
import { definePart, NonNegative, Options } from '../define.js';
import type { Rollout, Turn } from '../seams.js';
import { warnIfUniformGroupsAreDropped } from '../shared/idle.js';
import { weightedLikelihood } from '../shared/losses/objectives.js';
import { gather } from '../shared/losses/tokens.js';
import { requireEpisodes } from '../shared/preflight.js';

const PART = 'the loss "observations"';

/** The tools' results, then the environment's words. */
function piecesOf({ calls, observation, warning = false }: Turn): { text: string; warning: boolean }[] {
  const words = observation.slice(sum(calls.map(({ text }) => text.length + 1)));
  const results = calls.map((call) => ({ text: call.text, warning: call.refused ?? false }));
  return [...results, { text: words, warning }];
}

/** Where the observations lie among a rollout's tokens, without the frames or the chat template's markup around them. */
function observedSpans({ tokens, turns = [] }: Rollout, tokenizer: Tokenizer) {
  return turns.slice(0, -1).flatMap((turn, at) => {
    const given = tokens.slice(turn.end, turns[at + 1]!.start);
    const whole = tokenizer.decode(given);
    let searched = 0;
    return piecesOf(turn).flatMap(({ text, warning }) => {
      // Some templates, such as Llama 3.1's, write a result as a JSON string.
      const spellings = [text.trim(), JSON.stringify(text.trim()).slice(1, -1)];
      const spelled = spellings.find((one) => whole.includes(one, searched));
      if (!spelled) return [];
      const found = startOf(spelled, whole, searched);
      searched = found + spelled.length;
      const [start, end] = [found, searched].map((cut) => turn.end + tokensWithin(tokenizer, given, cut));
      return { start: start!, end: Math.max(end!, start! + 1), warning };
    });
  });
}

/** A short text such as "e" may also be part of the markup, so a place with no letter beside it is preferred. */
function startOf(text: string, whole: string, from: number): number {
  const first = whole.indexOf(text, from);
  for (let at = first; at >= 0; at = whole.indexOf(text, at + 1))
    if (!/[\w</]/.test(whole[at - 1] ?? '') && !/\w/.test(whole[at + text.length] ?? '')) return at;
  return first;
}

export default definePart({
  seam: 'loss',
  type: 'observations',
  summary:
    'Trains the policy to predict what tools and the environment answer, in every episode, whatever its reward. Logs ' +
    '`<name>/cross_entropy`, the loss before its weight.',
  formula:
    "weight * the mean over episodes of -(the sum of log p over the observations' tokens, warnings aside) / (their " +
    'number, warnings included)',
  source: 'ECHO: Terminal Agents Learn World Models for Free',
  options: Options({ weight: NonNegative(0.05, 'Its coefficient.') }),
  create: ({ weight }, made) => ({
    scope: 'token',
    imitates: true,
    preflight(setting) {
      requireEpisodes(setting, PART, 'tools or an environment');
      warnIfUniformGroupsAreDropped(setting, made, PART);
    },
    async prepare(examples, context) {
      const { tokenizer } = await context.model('policy');
      const shares = examples.map(({ rollout, tokens, weight: own = 1 }) => {
        const spans = observedSpans(rollout!, tokenizer);
        const share = own / examples.length / sum(spans.map(({ start, end }) => end - start));
        const perToken = new Float32Array(tokens.length);
        for (const { start, end, warning } of spans) if (!warning) perToken.fill(share, start, end);
        return perToken;
      });
      const weighted = weightedLikelihood(shares.map((own) => own.map((share) => weight * share)));
      let total = 0;
      return {
        touches: (index) => weight > 0 && shares[index]!.some((share) => share > 0),
        objective(slice, outputs, gradients) {
          total -= sum(gather(slice, shares).map((share, at) => share * outputs.logProbs[at]!));
          return weighted(slice, outputs, gradients);
        },
        metrics: () => ({ [`${made.name}/cross_entropy`]: weight > 0 ? total : NaN }),
      };
    },
  }),
});

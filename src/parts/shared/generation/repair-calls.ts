// Rewrites an episode as if each call that was put right had been right at once.
import { completionText } from '../../../model/completion-text.js';
import { tokensWithin } from '../../../model/token-text.js';
import type { Tokenizer } from '../../../model/types.js';
import { similarity } from '../../../util/similarity.js';
import type { Rollout, Turn } from '../../seams.js';
import { textOf } from '../episode/turns.js';

export interface Purity {
  patience: number;
  threshold: number;
}

const hasFailed = ({ calls }: Turn): boolean => calls.some(({ failed }) => failed);
const codeOf = ({ calls }: Turn): string =>
  calls
    .flatMap((call) => Object.values(call.arguments ?? {}))
    .map((value) => (typeof value === 'string' ? value : JSON.stringify(value)))
    .join('\n');

/** Among the rollout's tokens. A turn whose call has no opening tag is all call. */
function callStart({ tokens }: Rollout, { start, end, calls }: Turn, tokenizer: Tokenizer): number {
  const own = tokens.slice(start, end);
  const text = tokenizer.decode(own);
  const tagged = text.lastIndexOf(`<${calls[0]!.name}>`);
  return start + tokensWithin(tokenizer, own, Math.max(0, tagged >= 0 ? tagged : text.indexOf('<tool_call>')));
}

/** `repairs` has an entry for each failure that it removed. Sampled ids are moved, and never encoded again. */
export function purify(rollout: Rollout, { patience, threshold }: Purity, tokenizer: Tokenizer) {
  const old = rollout.turns!;
  const repairs: ('call' | 'turn')[] = [];
  const turns: Turn[] = [];
  let tokens: number[] = [];
  for (let at = 0; at < old.length; at++) {
    const first = old[at]!;
    const opensFailure = hasFailed(first) && (at === 0 || !hasFailed(old[at - 1]!));
    const clean = opensFailure ? old.findIndex((turn, index) => index > at && !hasFailed(turn)) : -1;
    if (clean >= 0 && clean - at <= patience && old[clean]!.calls.length > 0) at = clean;
    const turn = old[at]!;
    let [own, text] = [rollout.tokens.slice(turn.start, turn.end), turn.text];
    if (turn !== first) repairs.push(similarity(codeOf(first), codeOf(turn)) >= threshold ? 'call' : 'turn');
    if (turn !== first && repairs.at(-1) === 'call') {
      const thought = rollout.tokens.slice(first.start, callStart(rollout, first, tokenizer));
      own = [...thought, ...rollout.tokens.slice(callStart(rollout, turn, tokenizer), turn.end)];
      text = completionText(tokenizer, [...rollout.context, ...tokens], { tokens: own, finish: 'stop' });
    }
    turns.push({ ...turn, text, start: tokens.length, end: tokens.length + own.length });
    tokens = tokens.concat(own, rollout.tokens.slice(turn.end, old[at + 1]?.start));
  }
  const written = new Uint8Array(tokens.length);
  for (const { start, end } of turns) written.fill(1, start, end);
  return { rollout: { ...rollout, tokens, written, turns, text: textOf(turns) }, repairs };
}

// An episode as a judge or a reward function reads it: what the policy wrote, with what it was shown after each turn.
import { defuse } from '../../../data/judge-prompt.js';
import { OPEN } from '../../../grade/calls.js';
import type { Completion } from '../../scores.js';
import { turnEnds } from '../steps/split.js';
import type { Turn } from './types.js';

const TAG = 'observation';

/** Of the characters of `text` from `from` up to `to`. Neither the policy nor a tool can write the observations' tags. */
export function transcriptOf({ text, turns }: Pick<Completion, 'text' | 'turns'>, from = 0, to = text.length): string {
  if (!turns) return text.slice(from, to);
  const ends = turnEnds(turns).map(({ characters }) => characters);
  const parts = turns.map(({ observation }, at) => {
    const [start, end] = [ends[at - 1] ?? 0, ends[at]!];
    const written = defuse(text.slice(Math.max(from, start), Math.min(to, end)), [TAG]);
    if (!observation || end <= from || end > to) return written;
    return `${written}${written.endsWith('\n') ? '' : '\n'}<${TAG}>${defuse(observation, [TAG])}</${TAG}>\n`;
  });
  return parts.join('');
}

/** As TRL gives an episode to a reward function. A thought stays in its turn's content. */
export const trlMessages = (turns: readonly Turn[]): object[] =>
  turns.flatMap(({ text, calls }) => {
    if (calls.length === 0) return { role: 'assistant', content: text };
    const start = [OPEN, `<${calls[0]!.name}>`].map((tag) => text.indexOf(tag)).find((at) => at >= 0);
    const made = calls.map(({ name, arguments: given }) => ({
      type: 'function',
      function: { name, arguments: given ?? {} },
    }));
    return [
      { role: 'assistant', content: text.slice(0, start ?? 0).trim(), tool_calls: made },
      ...calls.map(({ name, text: content }) => ({ role: 'tool', name, content })),
    ];
  });

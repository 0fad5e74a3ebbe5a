// What formulas know of an episode. A plain completion is one turn that calls nothing.
import { sum } from '../../../util/numbers.js';
import type { Completion, Info, ToolCall } from '../../seams.js';

type Played = Pick<Completion, 'turns' | 'success'>;

export const callsOf = ({ turns = [] }: Played): ToolCall[] => turns.flatMap(({ calls }) => calls);

/** Over the episode's turns and calls. True counts as 1, and whatever else is no number as 0. */
function infoTotal(episode: Played, key: string): number {
  const amountIn = ({ info = {} }: { info?: Info }): number => {
    const value = Object.hasOwn(info, key) ? info[key] : 0;
    return typeof value === 'number' || typeof value === 'boolean' ? Number(value) : 0;
  };
  return sum([...(episode.turns ?? []), ...callsOf(episode)].map(amountIn));
}

export const EPISODE_FACTS = new Map<string, (episode: Played) => number | null>([
  ['turns', ({ turns }) => turns?.length ?? 1],
  ['calls', (episode) => callsOf(episode).length],
  ['failed_calls', (episode) => callsOf(episode).filter(({ failed }) => failed).length],
  ['warnings', ({ turns = [] }) => turns.filter(({ warning }) => warning).length],
  ['cost', (episode) => infoTotal(episode, 'cost')],
  ['success', ({ success }) => (success === undefined ? null : Number(success))],
]);

/** Finds the names of `episodeFact` in a formula. */
export const KEYED_FACT = /\b(?:calls|info)\.\w+/g;

/** `calls.<function>` or `info.<key>`; undefined for any other name. */
export function episodeFact(episode: Played, name: string): number | undefined {
  const [, kind, key] = /^(calls|info)\.(.+)$/.exec(name) ?? [];
  if (key === undefined) return undefined;
  return kind === 'info' ? infoTotal(episode, key) : callsOf(episode).filter((call) => call.name === key).length;
}

import { munkres } from 'munkres';
import { groupBy } from '../../util/collections.js';
import { greatest, mean, sum } from '../../util/numbers.js';
import { definePart, Options, Type } from '../define.js';
import type { Completion, DetailedScore, Turn } from '../seams.js';
import { requireEpisodes } from '../shared/preflight.js';
import { missing } from '../shared/rewards/scoring.js';
import { turnEnds, withValues } from '../shared/steps/split.js';

type Retrieved = ReadonlySet<unknown>;

/** A call that reports no passages retrieved one thing: its result. */
const retrievedIn = ({ calls }: Turn): Retrieved =>
  new Set(calls.flatMap(({ info, text }): unknown[] => (Array.isArray(info?.passages) ? info.passages : [text])));

const searchesOf = ({ turns = [] }: Completion): Retrieved[] =>
  turns.filter(({ calls }) => calls.length > 0).map(retrievedIn);

function jaccard(a: Retrieved, b: Retrieved): number {
  const shared = [...a].filter((passage) => b.has(passage)).length;
  return a.size + b.size === 0 ? 1 : shared / (a.size + b.size - shared);
}

const novelties = (searches: Retrieved[]): number[] =>
  searches.map((search, at) => 1 - greatest([0, ...searches.slice(0, at).map((earlier) => jaccard(search, earlier))]));

/** Each search's similarity to its partner in the best one-to-one pairing, or 0 if it has none. */
function matches(searches: Retrieved[], others: Retrieved[]): number[] {
  const similarities = searches.map((search) => others.map((other) => jaccard(search, other)));
  const partners = new Map(munkres(similarities.map((row) => row.map((value) => -value))));
  return similarities.map((row, at) => (partners.has(at) ? row[partners.get(at)!]! : 0));
}

function onTurns(turns: readonly Turn[], values: readonly number[], reason: string): DetailedScore {
  const due = values.values();
  const own = turns.map(({ calls }) => (calls.length > 0 ? (due.next().value ?? null) : null));
  return { value: mean(values) || 0, steps: withValues(turnEnds(turns), own), reason };
}

export default definePart({
  seam: 'reward',
  type: 'retrieval-overlap',
  summary:
    "Scores each turn that calls a tool by what it retrieved: in a group's best episodes for being new, and in the " +
    'others for matching a better episode. Episodes that its `when` shuts out are no part of the group.',
  formula:
    'best: 1 - the largest Jaccard index with an earlier turn. Others: the Jaccard index with its partner, in the ' +
    'one-to-one pairing with a better episode that has the largest total',
  source: 'LeTS (Zhang et al. 2025)',
  options: Options({
    solved: Type.Number({
      default: 1,
      description: 'Episodes are matched only in a group whose best outcome reaches this.',
    }),
  }),
  onHeldOut: false,
  create: ({ solved }, { name }) => ({
    range: [0, 1],
    deferred: true,
    preflight: (setting) => requireEpisodes(setting, `the reward "${name}"`, 'a tool such as search'),
    score(completions, { knownOutcomes }) {
      const outcomeOf = (completion: Completion): number => knownOutcomes?.get(completion) ?? -Infinity;
      const groups = groupBy(completions, ({ group }) => group);
      return completions.map((completion) => {
        const [{ turns }, outcome, group] = [completion, outcomeOf(completion), groups.get(completion.group)!];
        if (!turns || outcome === -Infinity) return missing(turns ? 'it has no outcome' : 'it is no episode');
        const [searches, top] = [searchesOf(completion), greatest(group.map(outcomeOf))];
        if (outcome === top) return onTurns(turns, novelties(searches), 'how new each search is');
        if (top < solved) return onTurns(turns, [], 'no episode of its group is solved');
        const candidates = group
          .filter((other) => outcomeOf(other) > outcome)
          .map((other) => matches(searches, searchesOf(other)));
        const closest = candidates.reduce((best, values) => (sum(values) > sum(best) ? values : best));
        return onTurns(turns, closest, 'how well each search matches a better episode');
      });
    },
  }),
});

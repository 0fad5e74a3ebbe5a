// Completions are judged two at a time, and each is paid by how it fared.
import { PAIR_CRITERIA } from '../../../../data/judge-prompt.js';
import { wordScale } from '../../../../grade/judge-verdicts.js';
import { range } from '../../../../util/collections.js';
import { mean } from '../../../../util/numbers.js';
import { Random } from '../../../../util/random.js';
import type { Completion, DetailedScore } from '../../../scores.js';
import { transcriptOf } from '../../episode/transcript.js';
import { byGroup } from '../../generation/slots.js';
import { missing, missingGold } from '../../rewards/scoring.js';
import type { Panel, RatedCase } from '../panel.js';
import { anchorsAmong, resultsOf, scaledStrengths } from '../tournament.js';
import type { Match } from '../tournament.js';

/** For each pair: 1 where the first wins, 0.5 for a tie and 0 where it loses. Missing unless every order is read. */
async function comparePairs(
  pairs: readonly (readonly [Completion, Completion])[],
  panel: Panel,
): Promise<DetailedScore[]> {
  const { settings, part, context } = panel;
  const swaps = pairs.map(([first, second]) => {
    const random = new Random(part.seed, 'order', context.step, first.group, first.sample, second.sample);
    return settings.orders === 'both' ? [false, true] : [random.uniform() < 0.5];
  });
  const cases = pairs.flatMap(([first, second], index) =>
    swaps[index]!.map((swapped): RatedCase => {
      const [a, b] = swapped ? [second, first] : [first, second];
      const material = { response_a: transcriptOf(a), response_b: transcriptOf(b) };
      return { completion: first, material, criteria: PAIR_CRITERIA, truth: (standIn) => standIn.preference(a, b) };
    }),
  );
  const verdicts = (await panel.rate(cases, wordScale(settings.labels ?? ['A', 'B'], 'tie'))).values();
  return swaps.map((orders) => {
    const own = orders.map(() => verdicts.next().value!);
    const results = own.map(({ value }, at) => (orders[at] ? 1 - value! : value!));
    return own.find(({ value }) => value === null) ?? { value: mean(results), reason: own[0]!.reason };
  });
}

async function againstSolutions(completions: readonly Completion[], panel: Panel): Promise<DetailedScore[]> {
  const solved = completions.filter(({ problem }) => problem.completion !== undefined);
  const pairs = solved.map((one) => [one, { ...one, text: one.problem.completion! }] as const);
  const results = (await comparePairs(pairs, panel)).values();
  return completions.map(({ problem }) =>
    problem.completion === undefined ? missingGold('the row has no reference solution') : results.next().value!,
  );
}

export async function judgePairwise(completions: readonly Completion[], panel: Panel): Promise<DetailedScore[]> {
  const { against, ranking } = panel.settings;
  if (against === 'solution') return againstSolutions(completions, panel);
  const groups = byGroup(completions).map((players) => {
    return { players, matches: [] as Match[], failure: 'it has no other completion to be compared with' };
  });

  // Anchors depend on the matches so far, so there each newcomer waits for a round of its own.
  const entrants = range(groups.reduce((most, { players }) => Math.max(most, players.length), 0));
  for (const round of against === 'anchors' ? entrants.map((entrant) => [entrant]) : [entrants]) {
    const due = groups.flatMap((group) =>
      round
        .filter((first) => first < group.players.length)
        .flatMap((first) => {
          const opponents = against === 'anchors' ? anchorsAmong(first, group.matches) : range(first);
          return opponents.map((second) => ({ group, first, second }));
        }),
    );
    const pairs = due.map(({ group: { players }, first, second }) => [players[first]!, players[second]!] as const);
    (await comparePairs(pairs, panel)).forEach(({ value, reason }, at) => {
      const { group, first, second } = due[at]!;
      if (value === null) group.failure = reason!;
      else group.matches.push({ first, second, result: value });
    });
  }

  const scores = new Map<Completion, DetailedScore>();
  for (const { players, matches, failure } of groups) {
    const strengths = ranking === 'bradley-terry' ? scaledStrengths(players.length, matches) : undefined;
    players.forEach((player, index) => {
      const results = resultsOf(index, matches);
      if (results.length === 0) return scores.set(player, missing(failure));
      const reason = `a mean result of ${mean(results).toFixed(2)} in ${results.length} matches`;
      scores.set(player, { value: strengths?.[index] ?? mean(results), reason });
    });
  }
  return completions.map((completion) => scores.get(completion)!);
}

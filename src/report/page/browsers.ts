// The controls of assets/report/browser.js, and what they can choose from.
import { sum } from '../../util/numbers.js';
import type { Cards } from '../cards.js';
import type { ReportedSubject, Sampled } from '../gather.js';
import { benchName } from '../plots.js';
import type { BenchResults } from '../scores.js';
import { colourOf, counted, html, section } from './html.js';
import type { Content } from './html.js';

/** A stage's rollouts, or the evaluations on a bench. In a file, it holds its cards. */
export interface Source extends Partial<Cards> {
  kind: 'rollouts' | 'failures';
  run: string;
  colour: string;
  /** The stage's name, or the bench's series. */
  name: string;
  label: string;
  latest: number;
  /** Where there are few to choose from. */
  steps?: number[];
}

export function liveSources(subjects: readonly ReportedSubject[], benches: readonly BenchResults[]): Source[] {
  return subjects.flatMap(({ runs }, subject) =>
    runs.flatMap(({ run, stages }, at): Source[] => {
      const common = { run, colour: colourOf(subject) };
      const sampling = stages.filter(
        ({ stage, steps, trainedBy }) => stage.type === 'rl' && steps.length > 0 && !trainedBy,
      );
      return [
        ...sampling.reverse().map(({ stage: { name }, steps }): Source => ({
          kind: 'rollouts',
          ...common,
          name,
          label: `Stage ${name}`,
          latest: steps.at(-1)!.step,
        })),
        ...benches.flatMap((bench): Source[] => {
          const steps = [...new Set(bench.evals[subject]![at]!.map(({ step }) => step))];
          const label = benchName(bench, benches);
          return steps.length > 0
            ? [{ kind: 'failures', ...common, name: bench.series, label, latest: steps.at(-1)!, steps }]
            : [];
        }),
      ];
    }),
  );
}

export function sampledSources(subjects: readonly ReportedSubject[], sampled: Sampled): Source[] {
  return subjects.flatMap(({ runs }, subject) =>
    runs.flatMap(({ run }): Source[] => {
      const { cards, systems } = sampled.get(run)!;
      const steps = [...new Set(cards.map(({ step }) => step))];
      const source = { kind: 'rollouts', run, colour: colourOf(subject), name: 'last', label: '' } as const;
      return steps.length > 0 ? [{ ...source, latest: steps.at(-1)!, steps, cards, systems }] : [];
    }),
  );
}

function browser(kind: Source['kind'], verdicts: Record<string, string>, example?: string): Content {
  const options = Object.entries(verdicts).map(([value, label]) => html`<option value="${value}">${label}</option>`);
  return html`<div data-own data-browser="${kind}">
    <form class="filters" autocomplete="off">
      <select name="run" aria-label="Run"></select>
      <select name="source" aria-label="${kind === 'rollouts' ? 'Stage' : 'Bench'}"></select>
      ${
        example && kind === 'rollouts'
          ? html`<input name="step" type="number" min="1" placeholder="Step" aria-label="Step" />`
          : html`<select name="step" aria-label="Step"></select>`
      }
      <select name="only" aria-label="Verdict">
        ${options}
      </select>
      <input name="text" type="search" placeholder="Search prompts and completions" aria-label="Text" />
      ${example && html`<input name="where" type="search" placeholder="Condition, as: ${example}" aria-label="Condition" />`}
    </form>
    <p class="found"><span class="quiet" role="status"></span> <button class="newer" hidden>Show the newest</button></p>
    <div class="cards"></div>
    <button class="more" hidden>Show more</button>
  </div>`;
}

function sampleNote(sampled: Sampled): Content {
  const kept = sum([...sampled.values()].map(({ cards }) => cards.length));
  const stored = sum([...sampled.values()].map((one) => one.stored));
  return kept === stored
    ? `All ${counted(stored, 'rollout')}.`
    : html`A sample: ${kept.toLocaleString('en')} of ${counted(stored, 'rollout')}, from the first groups of evenly
        spaced steps. <code>rlr report --serve</code> and <code>rlr samples</code> search them all.`;
}

export function browserSections(sources: readonly Source[], sampled?: Sampled): Content {
  const has = (kind: Source['kind']): boolean => sources.some((source) => source.kind === kind);
  const failures = browser(
    'failures',
    { failed: 'Failed', 'not failed': 'Passed', '': 'Failed or passed' },
    'finish == "length"',
  );
  const verdicts = { '': 'Correct or wrong', correct: 'Correct', 'not correct': 'Wrong' };
  const failed =
    'A sample fails if its answer is wrong or, where rewards score it, if it earns less than the best. The lowest rewards come first.';
  return [
    has('failures') && section('failures', 'Failed evaluations', failed, failures),
    has('rollouts') &&
      section(
        'rollouts',
        'Rollouts',
        sampled ? sampleNote(sampled) : 'The latest steps come first.',
        browser('rollouts', verdicts, sampled ? undefined : 'advantage > 0 and not correct'),
      ),
  ];
}

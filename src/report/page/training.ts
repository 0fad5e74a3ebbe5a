import { sum } from '../../util/numbers.js';
import type { Figure } from '../figures.js';
import type { ReportedSubject } from '../gather.js';
import { valuesOf } from '../metrics.js';
import { badge, counted, html, section, table } from './html.js';
import type { Content } from './html.js';

const PROXY_NOTE =
  'Accuracy in training (solid, left) and the learned reward (dashed, right), by the root of the KL divergence of a ' +
  'completion from the starting policy.';

export function warningSection(subjects: readonly ReportedSubject[]): Content {
  const items = subjects.flatMap(({ runs }, subject) =>
    runs.flatMap(({ run, warnings }) =>
      warnings.map(
        ({ message, advice }) => html`<li>${badge(run, subject)} ${message} <span class="quiet">${advice}</span></li>`,
      ),
    ),
  );
  return (
    items.length > 0 &&
    section(
      'warnings',
      'Warnings',
      '',
      html`<ul>
        ${items}
      </ul>`,
    )
  );
}

export function curveSections(subjects: readonly ReportedSubject[], figures: readonly Figure[]): Content {
  const panel = (id: Figure['panel']): Content =>
    figures.some((figure) => figure.panel === id) && html`<div id="${id}" class="figures"></div>`;
  const [training, components, others] = [panel('training'), panel('components'), panel('other-metrics')];
  const [heldOut, proxies] = [panel('held-out'), panel('over-optimisation')];
  const bands =
    subjects.some(({ runs }) => runs.length > 1) &&
    'A line is the mean of the runs that reached a step, and its band spans the lowest to the highest. ';
  const more =
    others &&
    html`<details>
      <summary>Other metrics</summary>
      ${others}
    </details>`;
  return [
    training && section('curves', 'Training', html`${bands}<span id="smoothing-note"></span>`, [training, more]),
    heldOut && section('held-out-curves', 'Held-out curves', 'Dashed lines show the model before training.', heldOut),
    proxies && section('proxy-curves', 'Over-optimisation', PROXY_NOTE, proxies),
    components && section('rewards', 'Reward components', 'The mean of each, before weighting.', components),
  ];
}

export function runSection(subjects: readonly ReportedSubject[]): Content {
  const rows = subjects.flatMap(({ runs }, subject) =>
    runs.map(({ run, status, error, recipe, steps, weights_sha256: weights }) => [
      badge(run, subject),
      error === null ? status : `${status}: ${error}`,
      recipe.seed,
      `${steps.at(-1)?.step ?? 0} of ${recipe.train.steps}`,
      sum(valuesOf(steps, 'tokens')).toLocaleString('en'),
      (sum(steps.map(({ seconds }) => seconds)) / 60).toFixed(1),
      html`<code>${weights?.slice(0, 12)}</code>`,
    ]),
  );
  return section(
    'runs',
    'Runs',
    '',
    table(['', 'Status', 'Seed', 'Steps', 'Tokens', 'Minutes', 'Weights (SHA-256)'], rows, [2, 3, 4, 5, 6]),
  );
}

export function rolloutSection(subjects: readonly ReportedSubject[]): Content {
  const runs = subjects.flatMap((subject) => subject.runs);
  const [kept, stored] = [
    sum(runs.map(({ rollouts }) => rollouts.length)),
    sum(runs.map(({ storedRollouts }) => storedRollouts)),
  ];
  if (kept === 0) return false;
  const note =
    kept === stored
      ? `All ${counted(stored, 'rollout')}.`
      : html`A sample: ${kept.toLocaleString('en')} of ${counted(stored, 'rollout')}, from the first groups of evenly
          spaced steps. <code>rlr samples</code> searches them all.`;
  const body = html`<div class="filters">
      <select id="filter-run" aria-label="Run">
        <option value="">All runs</option>
      </select>
      <select id="filter-step" aria-label="Step">
        <option value="">All steps</option>
      </select>
      <select id="filter-correct" aria-label="Correctness">
        <option value="">Correct or wrong</option>
        <option value="true">Correct</option>
        <option value="false">Wrong</option>
      </select>
      <input id="filter-text" type="search" placeholder="Search prompts and completions" aria-label="Text" />
      <span id="rollout-count" class="quiet" role="status"></span>
    </div>
    <div id="rollout-list"></div>
    <button id="more-rollouts">Show more</button>`;
  return section('rollouts', 'Rollouts', note, body);
}

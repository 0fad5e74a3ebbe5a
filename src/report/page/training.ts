import { sum } from '../../util/numbers.js';
import type { ReportedSubject } from '../gather.js';
import { currentStage } from '../history.js';
import { valuesOf } from '../metrics.js';
import { steeringNotes } from '../steering.js';
import { findWarnings } from '../warnings.js';
import { badge, html, section, table } from './html.js';
import type { Content } from './html.js';

export function warningSection(subjects: readonly ReportedSubject[]): Content {
  const items = subjects.flatMap(({ runs }, subject) =>
    runs.flatMap((history) =>
      findWarnings(history, history.recipe).map(
        ({ message, advice }) =>
          html`<li>${badge(history.run, subject)} ${message} <span class="quiet">${advice}</span></li>`,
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

export function runSection(subjects: readonly ReportedSubject[]): Content {
  const rows = subjects.flatMap(({ runs }, subject) =>
    runs.map((history) => {
      const { run, status, error, recipe, steps, weights_sha256: weights } = history;
      const { stage, steps: done } = currentStage(history);
      return [
        badge(run, subject),
        error === null ? status : `${status}: ${error}`,
        recipe.seed,
        `${stage.name === recipe.name ? '' : `${stage.name}: `}${done.at(-1)?.step ?? 0} of ${stage.train.steps}`,
        sum(valuesOf(steps, 'tokens')).toLocaleString('en'),
        (sum(steps.map(({ seconds }) => seconds)) / 60).toFixed(1),
        html`<code>${weights?.slice(0, 12)}</code>`,
      ];
    }),
  );
  const notes = subjects.flatMap(({ runs }, subject) =>
    runs.flatMap((history) =>
      steeringNotes(history).map((note) => html`<p class="note">${badge(history.run, subject)} ${note}</p>`),
    ),
  );
  const headings = ['', 'Status', 'Seed', 'Steps', 'Tokens', 'Minutes', 'Weights (SHA-256)'];
  return section('runs', 'Runs', '', [table(headings, rows, [2, 3, 4, 5, 6]), notes]);
}

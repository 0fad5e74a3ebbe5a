// The places of the charts, which assets/report/charts.js fills.
import type { Plot } from '../figures.js';
import { plotId } from '../figures.js';
import type { ReportedSubject } from '../gather.js';
import type { Plots, StagePlots } from '../plots.js';
import { folded, html, section } from './html.js';
import type { Content } from './html.js';

const PROXY_NOTE =
  'Accuracy in training (solid, left) and the learned reward (dashed, right), by the root of the KL divergence of a ' +
  'completion from the starting policy.';

function panel(id: string, plots: readonly Plot[]): Content {
  const figures = plots.map(({ id: own, title, same = [], axis, byCost }) => {
    const others = same.map((name) => ` = ${name}`).join('');
    return html`<figure id="${own}" class="${byCost && `by-${axis}`}">
      <figcaption title="${title}${others}">${title}<span class="quiet">${others}</span></figcaption>
      <div data-own></div>
    </figure>`;
  });
  return plots.length > 0 && html`<div id="${id}" class="figures">${figures}</div>`;
}

function stageSection({ name, trainedBy, main, rewards, others, constants }: StagePlots, note: Content): Content {
  const id = (part: string): string => (name === undefined ? part : `${part}-${plotId(name)}`);
  const unchanging = constants.map(([metric, value]) => `${metric} ${Number(value.toPrecision(4))}`).join(', ');
  const body = [
    panel(id('training'), main),
    rewards.length > 0 &&
      html`<h3>Rewards <span class="quiet">The mean of each, before weighting, and what it logs</span></h3>`,
    panel(id('components'), rewards),
    others.length > 0 && folded('Other metrics', panel(id('other-metrics'), others)),
    unchanging && html`<p id="${id('constants')}" class="note constants">Constant: ${unchanging}</p>`,
  ];
  const cached = trainedBy.length > 0 && `Runs that took it from the cache share the steps of ${trainedBy.join(', ')}.`;
  return (
    main.length > 0 &&
    section(id('curves'), name === undefined ? 'Training' : `Stage ${name}`, name === undefined ? note : cached, body)
  );
}

export function curveSections(subjects: readonly ReportedSubject[], plots: Plots): Content {
  const { heldOut, checks, overOptimisation } = plots;
  const note = [
    subjects.some(({ runs }) => runs.length > 1) &&
      'A line is the mean of the runs that reached a step, and its band spans the lowest to the highest. ',
    'Drag to zoom, and double-click to go back. ',
    html`<span id="smoothing-note" data-own></span>`,
  ];
  const heldOutNote = [
    heldOut.some(({ axis }) => axis === 'k') && 'Dashed lines show the model before training. ',
    heldOut.some(({ byCost }) => byCost) &&
      html`<label id="cost"
        >Plot the first score of each bench by
        <select autocomplete="off" data-own>
          ${['step', 'tokens', 'seconds'].map((axis) => html`<option value="${axis}">${axis}</option>`)}
        </select></label
      >`,
  ];
  const [last, ...earlier] = plots.stages.map((stage) => stageSection(stage, note));
  return [
    last,
    heldOut.length > 0 &&
      section('held-out-curves', 'Held-out curves', heldOutNote, [
        panel('held-out', heldOut),
        checks.length > 0 && folded('By field or instruction', panel('checks', checks)),
      ]),
    overOptimisation.length > 0 &&
      section('proxy-curves', 'Over-optimisation', PROXY_NOTE, panel('over-optimisation', overOptimisation)),
    earlier,
  ];
}

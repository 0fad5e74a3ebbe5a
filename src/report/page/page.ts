// One page, with its styles, scripts and data inline. Its policy lets nothing else load or run, but a live one may ask its server.
import { createHash } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import type { CompareResult } from '../../eval/compare.js';
import { packagePath } from '../../util/paths.js';
import { VERSION } from '../../util/version.js';
import { figureOf } from '../figures.js';
import type { Plot } from '../figures.js';
import type { ReportedSubject, Sampled } from '../gather.js';
import { everyPlot, plotsOf } from '../plots.js';
import { resultsByBench } from '../scores.js';
import { coverageSection, efficiencySection } from './analyses.js';
import { browserSections, liveSources, sampledSources } from './browsers.js';
import { comparisonSection, controlsSection, recipeSection } from './comparison.js';
import { curveSections } from './curves.js';
import { evaluationSection } from './evaluations.js';
import { colourOf, counted, html, Markup } from './html.js';
import { runSection, warningSection } from './training.js';

const MOST_NAMES_IN_TITLE = 3;

// A browser hashes the text after it has made every line ending a newline.
const read = (path: string): string => readFileSync(path, 'utf8').replaceAll('\r\n', '\n');
const asset = (name: string): string => read(packagePath('assets', 'report', name));
const uplot = (name: string): string => read(createRequire(import.meta.url).resolve(`uplot/${name}`));
const allow = (sources: string[]): string =>
  sources.map((source) => `'sha256-${createHash('sha256').update(source).digest('base64')}'`).join(' ');
const inline = (tag: string, attributes: string, source: string): Markup =>
  new Markup(`<${tag}${attributes}>${source}</${tag}>`);

function header(subjects: readonly ReportedSubject[], title: string, isLive: boolean): Markup {
  const facts = [
    counted(subjects.flatMap(({ runs }) => runs).length, 'run'),
    ...(isLive ? [] : [new Date().toISOString().slice(0, 10)]),
    `rlr ${VERSION}`,
  ];
  const toggles = subjects.map(
    ({ name, runs }, subject) =>
      html`<button
        class="badge ${colourOf(subject)}"
        data-subject="${name}"
        aria-pressed="true"
        title="Show or hide its curves"
      >
        ${name}${runs.length > 1 && html`<span class="quiet">${runs.length} runs</span>`}
      </button>`,
  );
  return html`<header>
      <h1>${title}</h1>
      <p class="quiet">${facts.join(' · ')}</p>
    </header>
    <nav>
      <div class="legend">${toggles}</div>
      ${isLive && html`<a href="#failures">Failures</a><a href="#rollouts">Rollouts</a><span id="live" role="status" data-own>Live</span>`}
      <label
        >Smoothing <input id="smoothing" type="range" min="1" max="25" step="2" value="1" autocomplete="off"
      /></label>
      <button id="theme">Light / dark</button>
    </nav>`;
}

/** With `sampled` rollouts it is a file, and without them a server's live page. */
export function renderPage(
  subjects: readonly ReportedSubject[],
  { sampled, comparison }: { sampled?: Sampled; comparison?: CompareResult } = {},
): { page: string; plots: Plot[] } {
  const isLive = !sampled;
  const benches = resultsByBench(subjects);
  const plots = plotsOf(subjects, benches);
  const data = {
    isLive,
    subjects: subjects.map(({ name }, subject) => ({ name, colour: colourOf(subject) })),
    figures: everyPlot(plots).map((plot) => figureOf(plot)),
    sources: sampled ? sampledSources(subjects, sampled) : liveSources(subjects, benches),
  };
  const style = uplot('dist/uPlot.min.css') + asset('report.css');
  const library = `/*\n${uplot('LICENSE')}*/\n${uplot('dist/uPlot.iife.min.js')}`;
  const scripts = [asset('charts.js'), asset('cards.js') + asset('browser.js'), ...(isLive ? [asset('live.js')] : [])];
  const policy = `default-src 'none'; script-src ${allow([library, ...scripts])}; style-src ${allow([style])}; img-src data:; base-uri 'none'; form-action 'none'${isLive ? "; connect-src 'self'" : ''}`;
  const names = subjects.map(({ name }) => name);
  const title =
    names.length > MOST_NAMES_IN_TITLE
      ? `${names[0]} and ${names.length - 1} others`
      : names.join(' vs ') || 'No runs yet';
  const sections = subjects.length > 0 && [
    comparison && comparisonSection(subjects, comparison),
    comparison && [controlsSection, coverageSection, efficiencySection].map((make) => make(comparison)),
    isLive && runSection(subjects),
    warningSection(subjects),
    evaluationSection(subjects, benches),
    curveSections(subjects, plots),
    recipeSection(subjects),
    !isLive && runSection(subjects),
    browserSections(data.sources, sampled),
  ];

  const page = html`<!doctype html>
    <html lang="en">
      <head>
        <meta charset="utf-8" />
        <meta http-equiv="Content-Security-Policy" content="${policy}" />
        <meta name="viewport" content="width=device-width, initial-scale=1" />
        <link rel="icon" href="data:," />
        <title>${title} · rlr</title>
        ${inline('style', '', style)}
      </head>
      <body>
        <div id="page">
          ${header(subjects, title, isLive)}
          <main>${sections}</main>
        </div>
        ${[
          // With no "<" in it, no text in the data can end its element.
          inline('script', ' id="data" type="application/json"', JSON.stringify(data).replaceAll('<', '\\u003c')),
          inline('script', '', library),
          scripts.map((script) => inline('script', ' type="module"', script)),
        ]}
      </body>
    </html>`;
  return { page: page.source, plots: everyPlot(plots) };
}

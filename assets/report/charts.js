// Draws the figures of src/report/figures.ts, and runs the controls above them.
/* global uPlot */
let isLive, subjects;
const root = document.documentElement;
const smoothing = document.getElementById('smoothing');
const hidden = new Set();
const HEIGHT = 190;
const MOST_MARKED = 40;

const variable = (name) => getComputedStyle(root).getPropertyValue(`--${name}`).trim();
const present = (values) => values.filter((value) => value !== null);
const mean = (values) => values.reduce((a, b) => a + b) / values.length;

function format(value, share) {
  if (share) return `${Number((100 * value).toPrecision(3))}%`;
  if (value !== 0 && Math.abs(value) < 1e-3) return Number(value.toPrecision(3)).toExponential();
  return value.toLocaleString('en', {
    maximumSignificantDigits: 4,
    notation: Math.abs(value) >= 1e4 ? 'compact' : 'standard',
  });
}

/** A centred moving average, which narrows at the edges. */
function smooth(values, width) {
  const reach = (width - 1) / 2;
  return values.map((value, at) =>
    value === null ? null : mean(present(values.slice(Math.max(0, at - reach), at + reach + 1))),
  );
}

/** The mean, the highest and the lowest of the runs, at each x. */
function band(runs) {
  const columns = runs[0].map((_, at) => present(runs.map((run) => run[at])));
  return [mean, (values) => Math.max(...values), (values) => Math.min(...values)].map((reduce) =>
    columns.map((values) => (values.length > 0 ? reduce(values) : null)),
  );
}

function axes({ axis, share, x, lines }) {
  const common = {
    stroke: variable('quiet'),
    font: `11px ${variable('sans')}`,
    ticks: { show: false },
    grid: { stroke: variable('grid'), width: 1 },
  };
  const steps = { incrs: [0, 1, 2, 3, 4, 5, 6].flatMap((power) => [1, 2, 5].map((digit) => digit * 10 ** power)) };
  const ks = { splits: () => x, filter: (_, splits) => splits };
  return [
    {
      ...common,
      ...({ k: ks, step: steps }[axis] ?? { values: (_, splits) => splits.map((value) => format(value)) }),
      size: 22,
      grid: { show: false },
      border: { show: true, stroke: variable('rule'), width: 1 },
      label: axis,
      labelSize: 14,
      labelFont: common.font,
    },
    { ...common, size: 44, space: 30, values: (_, splits) => splits.map((value) => format(value, share)) },
    ...(lines.some(({ proxy }) => proxy)
      ? [{ ...common, scale: 'proxy', side: 1, size: 40, grid: { show: false } }]
      : []),
  ];
}

/** Lists each line's value at the cursor. */
function readout({ figure, lines }, chart, box) {
  const at = chart.cursor.idx;
  box.hidden = typeof at !== 'number';
  if (box.hidden) return;
  const rows = lines.flatMap(({ subject, before, proxy }, line) => {
    const value = chart.data[1 + 3 * line][at];
    if ((value ?? null) === null) return [];
    const textContent = `${proxy ? 'proxy' : subjects[subject].name}${before ? ' (before)' : ''}: ${format(value, figure.share && !proxy)}`;
    return Object.assign(document.createElement('div'), {
      className: `badge ${subjects[subject].colour}`,
      textContent,
    });
  });
  box.replaceChildren(`${figure.axis} ${figure.x[at]}`, ...rows);
  box.classList.toggle('left', chart.cursor.left > chart.over.clientWidth / 2);
}

/** Subjects that began from one model have one line for it. */
function shownLines({ lines }) {
  const shown = lines.filter(({ subject }) => !hidden.has(subjects[subject].name));
  const isRepeat = (line, at) =>
    line.before &&
    shown.slice(0, at).some(({ before, runs }) => before && String(band(runs)) === String(band(line.runs)));
  return shown.filter((line, at) => !isRepeat(line, at));
}

const isDot = ({ runs }) => runs.every((run) => present(run).length === 1);

function create(view, data) {
  const { figure, lines, holder } = view;
  const colours = lines.map(({ subject }) => variable(subjects[subject].colour));
  const edge = { width: 0, spanGaps: true, points: { show: false } };
  const series = lines.flatMap(({ before, proxy }, line) => {
    const [dashed, scale] = [before || proxy, proxy ? 'proxy' : 'y'];
    const stroke = dashed ? variable('quiet') : colours[line];
    const points = {
      show: ((figure.sparse && figure.x.length <= MOST_MARKED) || isDot(lines[line])) && !dashed,
      size: 6,
      fill: stroke,
    };
    return [
      { scale, stroke, width: dashed ? 1 : 1.75, dash: dashed ? [4 * devicePixelRatio] : [], spanGaps: true, points },
      { ...edge, scale },
      { ...edge, scale },
    ];
  });
  const range = (_, low, high) => {
    if (low === null || (low === 0 && high === 0)) return [0, 1];
    const [from, to] = uPlot.rangeNum(low, high, 0.1, true);
    return figure.share ? [Math.max(0, from), Math.min(1, to)] : [from, to];
  };
  const box = Object.assign(document.createElement('div'), { className: 'readout', hidden: true });
  const options = {
    width: holder.clientWidth,
    height: HEIGHT,
    padding: [8, 12, 0, 0],
    legend: { show: false },
    cursor: { y: false, points: { show: false }, drag: { setScale: false } },
    scales: {
      x:
        figure.axis === 'k'
          ? { time: false, distr: 3, log: 2, range: [figure.x[0], figure.x.at(-1)] }
          : { time: false, range: (_, low, high) => view.zoom ?? (low < high ? [low, high] : [low - 1, low + 1]) },
      y: { range },
    },
    axes: axes(figure),
    series: [{}, ...series],
    bands: lines.flatMap(({ before }, line) =>
      before ? [] : { series: [2 + 3 * line, 3 + 3 * line], fill: `${colours[line]}30` },
    ),
    hooks: { setCursor: [(chart) => readout(view, chart, box)], setSelect: [(chart) => zoomIn(view, chart)] },
  };
  const chart = new uPlot(options, data, holder);
  chart.over.append(box);
  chart.over.addEventListener('dblclick', () => show(Object.assign(view, { zoom: undefined })));
  return chart;
}

/** A chart that looks the same only takes the new data, and so keeps its cursor. */
function draw(view) {
  const { figure, holder } = view;
  view.lines = shownLines(figure);
  const width = figure.sparse ? 1 : Number(smoothing.value);
  const data = [figure.x, ...view.lines.flatMap(({ runs }) => band(runs.map((run) => smooth(run, width))))];
  const lines = view.lines.map((line) => [line.subject, line.before, isDot(line)]);
  const look = String([holder.clientWidth, root.className, figure.x.length <= MOST_MARKED, lines]);
  if (look === view.look) return view.chart?.setData(data);
  view.chart?.destroy();
  Object.assign(view, { look, chart: holder.clientWidth > 0 ? create(view, data) : undefined });
}

/** A long run's points are averaged, so a server is asked for those of the stretch in view. */
async function show(view) {
  const { whole, zoom } = view;
  let figure = whole;
  if (zoom && isLive) {
    const response = fetch(`figure?${new URLSearchParams({ id: whole.id, from: zoom[0], to: zoom[1] })}`);
    figure = await response.then((answer) => answer.json()).catch(() => whole);
  }
  if (whole === view.whole && zoom === view.zoom) draw(Object.assign(view, { figure }));
}

function zoomIn(view, chart) {
  const { left, width } = chart.select;
  chart.setSelect({ left: 0, width: 0 }, false);
  if (width < 5 || view.whole.axis === 'k') return;
  view.zoom = [left, left + width].map((position) => chart.posToVal(position, 'x'));
  show(view);
}

/** By the figure's id. */
const views = new Map();
const resizing = new ResizeObserver(() => {
  for (const view of views.values()) if (view.holder.clientWidth !== (view.chart?.width ?? 0)) draw(view);
});
const redrawAll = () => views.forEach((view) => draw(view));

function readFigures() {
  const data = JSON.parse(document.getElementById('data').textContent);
  ({ isLive, subjects } = data);
  for (const [id, { holder, chart }] of views) {
    if (holder.isConnected) continue;
    resizing.unobserve(holder);
    chart?.destroy();
    views.delete(id);
  }
  for (const whole of data.figures) {
    const holder = document.querySelector(`#${whole.id} > div`);
    if (!views.has(whole.id)) resizing.observe(holder);
    const view = views.get(whole.id) ?? { holder, figure: whole };
    views.set(whole.id, Object.assign(view, { whole }));
    show(view);
  }
  for (const button of document.querySelectorAll('[data-subject]'))
    button.setAttribute('aria-pressed', !hidden.has(button.dataset.subject));
}

document.querySelector('.legend').addEventListener('click', ({ target }) => {
  const subject = target.closest('[data-subject]')?.dataset.subject;
  if (subject === undefined) return;
  if (!hidden.delete(subject)) hidden.add(subject);
  readFigures();
});

smoothing.addEventListener('input', () => {
  const note = document.getElementById('smoothing-note');
  if (note) note.textContent = smoothing.value === '1' ? '' : `Smoothed over ${smoothing.value} points.`;
  redrawAll();
});

const prefersDark = matchMedia('(prefers-color-scheme: dark)');
function setTheme(dark) {
  root.classList.toggle('dark', dark);
  redrawAll();
}
setTheme(prefersDark.matches);
prefersDark.addEventListener('change', ({ matches }) => setTheme(matches));
document.getElementById('theme').addEventListener('click', () => setTheme(!root.classList.contains('dark')));

readFigures();
document.addEventListener('update', readFigures);

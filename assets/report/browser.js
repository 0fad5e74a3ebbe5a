// Searches rollouts and evaluations: a file's own sample, or all that a server has. It follows cards.js in one script.
/* global card */
const PAGE = 12;
const TYPING_MS = 200;
const readData = () => JSON.parse(document.getElementById('data').textContent);
let data = readData();

function searchFile(sources, { step, only, text }, { skip } = { skip: 0 }) {
  const all = sources.flatMap((source) => source.cards.map((sample) => ({ sample, source })));
  const found = all.filter(
    ({ sample, source }) =>
      (step === '' || sample.step === Number(step)) &&
      (only === '' || sample.correct === (only === 'correct')) &&
      [
        source.systems[sample.system],
        sample.prompt,
        sample.text,
        ...(sample.turns ?? []).map((turn) => turn.observation),
      ]
        .join('\n')
        .toLowerCase()
        .includes(text.toLowerCase()),
  );
  const shown = found.sort((a, b) => b.sample.step - a.sample.step).slice(skip, skip + PAGE);
  const next = skip + PAGE < found.length ? { skip: skip + PAGE } : undefined;
  return { elements: shown.map(({ sample, source }) => card(sample, source)), matched: found.length, next };
}

async function searchServer([source], query, cursor, limit) {
  const from = cursor && { from: cursor.step, skip: cursor.skip };
  const response = await fetch(`samples?${new URLSearchParams({ ...query, kind: source.kind, limit, ...from })}`);
  if (!response.ok) throw new Error(await response.text());
  const { cards, systems, ...rest } = await response.json();
  return { elements: cards.map((sample) => card(sample, { ...source, systems })), ...rest };
}

/** Keeps the choice, if it is still there, and leaves a list that has not changed alone, since it may be open. */
function offer(select, choices) {
  const [chosen, unique] = [select.value, [...new Map(choices)]];
  if (String(unique) === String([...select.options].map(({ value, text }) => [value, text]))) return;
  select.replaceChildren(...unique.map(([value, text]) => new Option(text, value, false, value === chosen)));
}

/** Returns what to call when the data has changed. */
function browse(holder) {
  const [form, status, list, newer, more] = ['form', '[role=status]', '.cards', '.newer', '.more'].map((selector) =>
    holder.querySelector(selector),
  );
  const { run, source, step } = form.elements;
  let search;

  function chooseSources() {
    const all = data.sources.filter(({ kind }) => kind === holder.dataset.browser);
    const runs = all.map((one) => [one.run, one.run]);
    offer(run, data.isLive ? runs.reverse() : [['', 'All runs'], ...runs]);
    const ofRun = all.filter((one) => [one.run, ''].includes(run.value));
    offer(
      source,
      ofRun.map(({ name, label }) => [name, label]),
    );
    source.hidden = source.length < 2 && holder.dataset.browser === 'rollouts';
    const chosen = ofRun.filter(({ name }) => name === source.value);
    const steps = chosen.flatMap((one) => one.steps ?? []).sort((a, b) => a - b);
    if (step.options)
      offer(step, [['', data.isLive ? 'Latest step' : 'All steps'], ...steps.map((at) => [`${at}`, `Step ${at}`])]);
    return chosen;
  }

  /** The list is replaced only when its first page is whole. A server reads a stretch of steps for each request. */
  async function showPage(own) {
    const elements = [];
    more.disabled = true;
    try {
      let { next } = own;
      let matched;
      do {
        const found = await (data.isLive ? searchServer : searchFile)(
          own.sources,
          own.query,
          next,
          PAGE - elements.length,
        );
        if (own !== search) return;
        elements.push(...found.elements);
        ({ next, matched } = found);
        if (next?.step) status.textContent = `Searching from step ${next.step.toLocaleString('en')} down…`;
      } while (next && elements.length < PAGE);
      list[own.next ? 'append' : 'replaceChildren'](...elements);
      own.next = next;
      const count = matched ?? list.children.length;
      status.textContent = `${count.toLocaleString('en')}${matched === undefined && next ? ' so far' : ' found'}`;
    } catch (error) {
      if (own !== search) return;
      status.textContent = error.message;
    }
    Object.assign(more, { hidden: !own.next, disabled: false });
  }

  function start() {
    search = { sources: chooseSources(), query: Object.fromEntries(new FormData(form)) };
    newer.hidden = true;
    showPage(search);
  }

  let typing;
  form.addEventListener('input', ({ target }) => {
    clearTimeout(typing);
    if (data.isLive && !target.options) typing = setTimeout(start, TYPING_MS);
    else start();
  });
  form.addEventListener('submit', (event) => event.preventDefault());
  more.addEventListener('click', () => showPage(search));
  newer.addEventListener('click', start);
  start();

  return () => {
    const [[now], [before], { step, text, where }] = [chooseSources(), search.sources, search.query];
    if (now.run !== before.run || now.name !== before.name) return start();
    if (now.latest === before.latest || step) return;
    // What is being read, or was searched for, stays until the reader asks.
    const isUnseen = holder.getBoundingClientRect().top > innerHeight && list.children.length <= PAGE;
    if (isUnseen && !text && !where) start();
    else newer.hidden = false;
  };
}

const browsers = new WeakMap();
function updateBrowsers() {
  for (const holder of document.querySelectorAll('[data-browser]')) {
    if (browsers.has(holder)) browsers.get(holder)();
    else browsers.set(holder, browse(holder));
  }
}
updateBrowsers();
document.addEventListener('update', () => {
  data = readData();
  updateBrowsers();
});

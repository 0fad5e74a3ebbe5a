// One run is watched as it trains. Its reward waits for the test to allow each step.
/* global document, window */
import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import { request } from 'node:http';
import { join } from 'node:path';
import { after, test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { stripVTControlCharacters } from 'node:util';
import { describeScreen } from '../../dist/cli/views/follow.js';
import { samples, show } from '../../dist/index.js';
import { Histories } from '../../dist/report/history.js';
import { requireRun } from '../../dist/store/runs.js';
import { withStore } from '../../dist/store/store.js';
import { TINY, workspace } from '../support/cli.js';
import { launch, needsChromium } from './browser.js';

const HOSTILE = `</script><img src=x onerror="window.ran=1">`;
const rlr = workspace({
  ...TINY,
  'tiny.yaml': TINY['tiny.yaml'].replace(/^dataset: .*/m, 'dataset: {source: sums.jsonl, system: Add.}'),
  allowed: '4',
  'gate.mjs': `import { readFileSync } from 'node:fs';
    import { setTimeout as sleep } from 'node:timers/promises';
    export default async (replies, { step }) => {
      while (step > Number(readFileSync('allowed', 'utf8'))) await sleep(20);
      return replies.map(({ sample }) => ({ value: sample, reason: ${JSON.stringify(HOSTILE)} }));
    };`,
});
const { store } = rlr;
const children = [];
const start = (...args) => children[children.push(rlr.start(...args)) - 1];
after(() => children.forEach((child) => child.kill('SIGKILL')));
const allow = (step) => writeFileSync(join(rlr.folder, 'allowed'), String(step));
const SETTINGS = [
  'rewards=[{type: math}, {type: module, source: gate.mjs, name: gate, timeout: 600}]',
  'train.steps=12',
  'eval.every=4',
];
const train = (name) =>
  start('train', 'tiny.yaml', '--threads', '1', '--name', name, ...SETTINGS.flatMap((one) => ['--set', one]));

async function printed(child, pattern, stream = 'stdout') {
  while (!pattern.test(child.output[stream])) {
    assert.equal(child.exitCode, null, child.output.stderr);
    await sleep(20);
  }
}

// Before there is a store.
const server = start('report', '--serve', '--port', '0', '--json');
await printed(server, /\n/);
const { url } = JSON.parse(server.output.stdout);
const empty = await (await fetch(url)).text();
const training = train('first');
await printed(training, /Step 4:/, 'stderr');
const follower = start('show', '--follow', '--json');
await printed(follower, /"evaluation".*"step":4,/);

test('the server answers only reads, and only under a name of this machine', async () => {
  const status = (options, path = '') =>
    new Promise((resolve) => request(url + path, options, (response) => resolve(response.resume().statusCode)).end());
  assert.match(url, /^http:\/\/127\.0\.0\.1:/);
  assert.match(empty, /<h1>No runs yet/);
  const hosts = ['localhost:9000', '[::1]:1', 'site.test', 'localhost.site.test', '127.0.0.1.site.test:80'];
  assert.deepEqual(await Promise.all(hosts.map((host) => status({ headers: { host } }))), [200, 200, 403, 403, 403]);
  assert.equal(await status({ method: 'POST' }), 405);
  assert.equal(await status({}, 'rlr.db'), 404);
  assert.equal(await status({}, 'samples?run=first&source=rl&step=x'), 400);
  assert.equal(await status({ headers: { 'if-none-match': (await fetch(url)).headers.get('etag') } }), 304);
  const taken = await rlr.run('report', '--serve', '--port', new URL(url).port);
  assert.deepEqual([taken.code, /is in use/.test(taken.stderr)], [2, true]);
});

test('the screen of --follow fits any window', async () => {
  const history = await withStore({ store }, 'read', (opened) =>
    new Histories().read(opened, requireRun(opened, 'first')),
  );
  const screen = async (columns, rows) => describeScreen(history, await show({ store }), {}, { columns, rows });
  for (const [columns, rows] of [
    [80, 24],
    [80, 16],
    [20, 3],
    [1, 1],
  ]) {
    const lines = await screen(columns, rows);
    assert.ok(lines.length <= rows && lines.every((line) => stripVTControlCharacters(line).length < columns));
  }
  assert.match(
    (await screen(80, 24)).join('\n'),
    /^first: running, stage rl, step 4 of 12.*base 150\/150.*┤.*on held.jsonl: accuracy/s,
  );
});

test("the page takes in new steps, evaluations and runs, and keeps the reader's place", needsChromium(), async (t) => {
  const browser = await launch();
  t.after(() => browser.close());
  const page = await browser.newPage();
  const faults = [];
  page.on('pageerror', (error) => faults.push(error.message));
  page.on('request', (asked) => asked.url().startsWith(url) || faults.push(asked.url()));
  await page.goto(url);
  const [failures, rollouts] = ['#failures', '#rollouts'].map((id) => page.locator(id));
  const says = (part, text) => part.locator('[role=status]').filter({ hasText: text }).waitFor();

  const { evals } = await show({ store });
  await says(failures, new RegExp(`^${Math.round(128 * (1 - evals.at(-1).accuracy))} found`));
  await rollouts.locator('[name=where]').fill('gat > 1');
  await says(rollouts, /Did you mean "gate"/);
  await rollouts.locator('[name=where]').fill('gate == 3');
  await says(rollouts, '12 so far');
  await rollouts.locator('.more').click();
  await says(rollouts, '16 found');
  const card = rollouts.locator('article').first();
  assert.ok((await card.textContent()).includes(HOSTILE));
  assert.equal(await card.getByText('Add.').isVisible(), false);

  const plot = page.locator('#training .u-over').first();
  const stepAtRight = async () => {
    await plot.hover({ position: { x: (await plot.boundingBox()).width - 2, y: 60 } });
    return /^step (\d+)/.exec(await plot.locator('.readout').textContent())[1];
  };
  await plot.hover({ position: { x: 2, y: 60 } });
  await page.mouse.down();
  await plot.hover({ position: { x: (await plot.boundingBox()).width / 3, y: 60 } });
  const zoomed = page.waitForResponse(/figure\?/);
  await page.mouse.up();
  await (await zoomed).finished();
  await card.getByText('System prompt').click();
  await page.getByText('Every evaluation').click();
  await rollouts.locator('[name=where]').focus();
  const { y } = await card.boundingBox();

  allow(8);
  train('second');
  await page.locator('#runs tr', { hasText: /second.*8 of 12/s }).waitFor();
  await page.locator('#runs tr', { hasText: /first.*8 of 12/s }).waitFor();
  await page.locator('#held-out canvas:visible').nth(1).waitFor();
  assert.ok(Math.abs((await card.boundingBox()).y - y) < 2);
  assert.deepEqual(await page.evaluate(() => [document.activeElement.value, window.ran]), ['gate == 3', undefined]);
  assert.deepEqual([await rollouts.locator('article').count(), await page.locator('details[open]').count()], [16, 2]);
  assert.equal(await stepAtRight(), '2');
  await plot.dblclick();
  assert.equal(await stepAtRight(), '8');
  await rollouts.locator('.newer').click();
  await card.getByText('step 8, group 0, sample 3').waitFor();
  assert.deepEqual(faults, []);
});

test('--follow ends on Ctrl-C, and when the process of its run dies', async () => {
  const doomed = train('doomed');
  await printed(doomed, /Step 4:/, 'stderr');
  const [stopped, left] = [start('show', 'doomed', '-f'), start('show', 'doomed', '-f')];
  for (const child of [stopped, left]) await printed(child, /^rl 4\/12 {2}on held.jsonl: accuracy 0\.\d+/m);
  stopped.kill('SIGINT');
  assert.equal((await stopped.done).code, 130);
  doomed.kill('SIGKILL');
  assert.match((await left.done).stdout, /doomed: interrupted.*\nContinue with: rlr resume doomed\n$/);
});

test('--follow gives every step of every stage and every evaluation once, in order, and ends with the run', async () => {
  allow(12);
  const { code, stdout } = await follower.done;
  const events = stdout.trim().split('\n').map(JSON.parse);
  const [base, rl] = [await show({ store, run: 'first', stage: 'base' }), await show({ store, run: 'first' })];
  const asEvents = ({ stage, steps }) => steps.map((step) => ({ event: 'step', run: 'first', stage, ...step }));
  assert.deepEqual(
    events.filter(({ event }) => event === 'step'),
    [...asEvents(base), ...asEvents(rl)],
  );
  assert.deepEqual(
    events.flatMap(({ event, step, accuracy }, at) =>
      event === 'evaluation' ? [[step, accuracy, events[at - 1].step]] : [],
    ),
    rl.evals.map(({ step, accuracy }) => [step, accuracy, step || 150]),
  );
  assert.deepEqual([code, events.at(-1).event, events.at(-1).status], [0, 'end', 'finished']);
});

test('the pages of a search hold just what `rlr samples` finds, across stretches of steps', async () => {
  // 12,000 rollouts are more than one request reads.
  await withStore({ store }, 'write', (opened) => {
    for (const table of ['steps', 'prompts', 'rollouts']) {
      const columns = opened
        .sql(`SELECT iif(name = 'step', 'step + ?', name) FROM pragma_table_info('${table}')`)
        .pluck()
        .all();
      const copy = opened.sql(`INSERT INTO ${table} SELECT ${columns} FROM ${table} WHERE run_id = 1 AND stage = 'rl'`);
      for (let steps = 12; steps < 700; steps *= 2) copy.run(steps);
    }
  });
  const where = 'group == 0 and sample == 1';
  const found = [];
  for (let from = {}; from;) {
    const query = new URLSearchParams({ run: 'first', source: 'rl', where, only: 'correct', text: 'a:', ...from });
    const { cards, next } = await (await fetch(`${url}samples?${query}`)).json();
    found.push(...cards.map(({ step }) => step));
    from = next && { from: next.step, skip: next.skip };
  }
  const expected = await samples({ store, run: 'first', where: `${where} and correct`, limit: Infinity });
  assert.ok(found.length > 100 && expected.searched > 12_000);
  assert.deepEqual(found, expected.samples.map(({ step }) => step).reverse());
  server.kill('SIGINT');
  assert.equal((await server.done).code, 0);
});

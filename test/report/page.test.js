import assert from 'node:assert/strict';
import { join } from 'node:path';
import { after, before, describe, test } from 'node:test';
import { pathToFileURL } from 'node:url';
import { withStore } from '../../dist/store/store.js';
import { residentWorkspace } from '../support/cli.js';
import { launch, needsChromium } from './browser.js';

const HOSTILE = `</script><!--<script>window.ran=1</script>"'><img src=x onerror="window.ran=1">$&\u2028`;

describe('the page, in Chromium', needsChromium(), () => {
  const rlr = residentWorkspace();
  const seeds = [];
  let browser, shared;

  async function open(file, options) {
    const page = await browser.newPage(options);
    const url = pathToFileURL(join(rlr.folder, file)).href;
    const faults = [];
    page.on('request', (request) => request.url() !== url && faults.push(request.url()));
    page.on('console', (message) => faults.push(message.text()));
    page.on('pageerror', (error) => faults.push(error.message));
    await page.goto(url);
    await page.locator('#training canvas').first().waitFor();
    return { page, faults };
  }

  before(async () => {
    const train = (...flags) => rlr.json('train', 'tiny.yaml', '--threads', '1', ...flags);
    for (const seed of [1, 2])
      seeds.push(await train('--group', 'seeds', '--name', `seed-${seed}`, '--set', `seed=${seed}`));
    await train('--name', 'other', '--set', `rewards=[{type: math}, {type: regex, pattern: '<img src=x>'}]`);
    await withStore({ store: rlr.store }, 'write', (store) => {
      store.sql('UPDATE rollouts SET text = ? WHERE step = 3 AND group_index = 0 AND sample = 0').run(HOSTILE);
      store.sql("UPDATE runs SET group_name = ?, error = ? WHERE name = 'other'").run(HOSTILE, HOSTILE);
    });
    const { subjects } = await rlr.json('report', '--html', 'all.html');
    assert.deepEqual(subjects, [
      { name: 'seeds', runs: ['seed-1', 'seed-2'] },
      { name: HOSTILE, runs: ['other'] },
    ]);
    browser = await launch();
    shared = await open('all.html');
  });
  after(() => browser?.close());

  test('loads nothing, logs nothing, and keeps hostile text as text', async () => {
    const { page, faults } = await open('all.html');
    await page.fill('[name=text]', 'ONERROR');
    await page.locator('#training .u-over').first().hover();
    assert.deepEqual(await page.locator('.reply').allTextContents(), [HOSTILE, HOSTILE, HOSTILE]);
    assert.equal(await page.textContent('h1'), `seeds vs ${HOSTILE}`);
    assert.match(await page.textContent('#recipes table'), /rewards\.regex.*<img src=x>/s);
    assert.match(await page.textContent('#warnings'), /"regex" was 0 for every rollout/);
    assert.deepEqual(await page.evaluate(() => [window.ran, document.images.length]), [undefined, 0]);
    assert.deepEqual(faults, []);
  });

  test('its policy refuses a script that it does not list', async () => {
    const { page, faults } = await open('all.html');
    await page.evaluate(() =>
      document.body.append(Object.assign(document.createElement('script'), { text: 'window.ran = 1' })),
    );
    assert.equal(await page.evaluate(() => window.ran), undefined);
    assert.match(faults.join(), /Content Security Policy/);
    assert.match(await page.getAttribute('meta[http-equiv]', 'content'), /^default-src 'none';/);
  });

  test('curves and tables give the mean of the seeds', async () => {
    const { page } = shared;
    const average = (value) => (value(seeds[0]) + value(seeds[1])) / 2;
    const reward = page.locator('#training figure').first();
    await reward.locator('.u-over').hover({ position: { x: 3, y: 60 } });
    const [, shown] = /step 1seeds: ([\d.]+)/.exec(await reward.locator('.readout:visible').textContent());
    assert.ok(Math.abs(shown - average(({ steps }) => steps[0].metrics.reward)) < 1e-3);
    const accuracy = (100 * average(({ evals }) => evals.at(-1).accuracy)).toFixed(1);
    assert.equal(await page.locator('#evaluations td b').first().textContent(), `${accuracy}%`);
  });

  test('every stage is drawn, and no curve twice', async () => {
    const { page } = shared;
    const titles = await page.locator('figcaption').allTextContents();
    assert.equal(titles[0], 'Reward = accuracy = reward/math = paid/math');
    assert.deepEqual(
      titles.filter((title) => /math|regex|held/.test(title)),
      [titles[0], 'pass@k on held.jsonl'],
    );
    assert.match(await page.textContent('#constants'), /reward\/regex 0,/);
    const base = page.locator('section', { hasText: 'Stage base' });
    assert.equal(await base.locator('figcaption').first().textContent(), 'loss');
    assert.equal(await base.locator('canvas').count(), await base.locator('figure').count());
  });

  test('an estimate stands where the axis says', async () => {
    const { page } = shared;
    const ticks = await page.$$eval('#evaluations .axis text', (texts) =>
      texts.map((text) => [
        text.getBoundingClientRect().x + text.getBoundingClientRect().width / 2,
        parseFloat(text.textContent),
      ]),
    );
    const { x, width } = await page.locator('#evaluations circle').first().boundingBox();
    const [[left, low], [right, high]] = [ticks[0], ticks.at(-1)];
    const read = low + ((x + width / 2 - left) / (right - left)) * (high - low);
    assert.ok(Math.abs(read - 100 * seeds[0].evals.at(-1).accuracy) < 0.5, String(read));
  });

  test('rollouts are filtered by run, step and correctness', async () => {
    const { page } = shared;
    await page.selectOption('[name=run]', 'seed-2');
    await page.selectOption('[name=step]', '2');
    await page.selectOption('[name=only]', 'correct');
    assert.equal(await page.textContent('#rollouts [role=status]'), `${16 * seeds[1].steps[1].metrics.accuracy} found`);
  });

  test('a comparison heads the page, which follows a dark theme and fits a phone', async () => {
    const { comparisons } = await rlr.json('compare', 'seed-1@0', 'seed-1', '--html', 'compared.html');
    const { page, faults } = await open('compared.html', {
      colorScheme: 'dark',
      viewport: { width: 390, height: 800 },
    });
    assert.equal(await page.textContent('#comparison .verdict'), comparisons[0].verdict);
    assert.match(await page.textContent('#comparison'), /checkpoints, not methods/);
    const paper = () => page.evaluate(() => getComputedStyle(document.body).backgroundColor);
    assert.notEqual(await paper(), 'rgb(255, 255, 255)');
    await page.click('#theme');
    assert.equal(await paper(), 'rgb(255, 255, 255)');
    assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), 390);
    assert.deepEqual(faults, []);
  });
});

// Recipes as people really save them.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { BASE, recipeOf, refuses } from './support.js';

const CLEAN = `${BASE}# café\ntrain:\n  lr: 0.000001\n  steps: 1000\n`;
const utf16 = (text) => Buffer.from(text, 'utf16le');

const FORMS = {
  '1e-6': CLEAN.replace('0.000001', '1e-6'),
  '1E-6': CLEAN.replace('0.000001', '1E-6'),
  '1e3 steps': CLEAN.replace('1000', '1e3'),
  tabs: CLEAN.replaceAll('\n  ', '\n\t'),
  'no-break spaces': CLEAN.replaceAll('\n  ', '\n\u00a0\u00a0').replace(/(lr|model): /g, '$1:\u00a0'),
  CRLF: CLEAN.replaceAll('\n', '\r\n'),
  CR: CLEAN.replaceAll('\n', '\r'),
  'a byte-order mark': `\uFEFF${CLEAN}`,
  'UTF-16': utf16(`\uFEFF${CLEAN.replaceAll('\n', '\r\n')}`),
  'big-endian UTF-16': utf16(`\uFEFF${CLEAN}`).swap16(),
  'document markers': `---\n${CLEAN}...\n`,
  'a merge key': `${BASE}train:\n  <<: {lr: 1.0e-6, steps: 5}\n  steps: 1000\n`,
};

for (const [form, text] of Object.entries(FORMS)) {
  test(`a recipe with ${form} equals the clean one`, async () => {
    assert.deepEqual(await recipeOf({ 'main.yaml': text }), await recipeOf({ 'main.yaml': CLEAN }));
  });
}

test('what cannot be read is refused at its line', async () => {
  for (const [text, message] of [
    [CLEAN.replace('  steps', '\tsteps'), /main\.yaml:10: .*[Tt]ab/],
    [CLEAN.replace('0.000001', '0,001'), /main\.yaml:9: train\.lr must be a number, but is "0,001"/],
    [CLEAN.replace('1000', '"1000"'), /main\.yaml:10: .*without quotes/],
    [CLEAN.replace('0.000001', '.nan'), /main\.yaml:9: train\.lr must be a number/],
    [`${CLEAN}train: {steps: 2}`, /main\.yaml:11: .*unique/],
    [`${CLEAN}---\nseed: 2`, /main\.yaml:11: a second YAML document/],
    [`${CLEAN}extend: lab`, /main\.yaml:11: .*Did you mean "extends"/],
    [`${CLEAN}group: 4`, /main\.yaml:11: .*belongs under "rollout"/],
    [`${CLEAN}  learning_rate: 4`, /main\.yaml:11: .*learning_rate is "train.lr" here/],
    [`${BASE}  - {python: r.py}`, /main\.yaml:7: .*Did you mean "type: python"/],
    [`${BASE}  - {typ: length}`, /main\.yaml:7: .*Did you mean "type"/],
    ['', /main\.yaml:1: a recipe is a map/],
    ['seed: 1', /main\.yaml:1: the recipe needs the key "model"/],
  ]) {
    await refuses(recipeOf({ 'main.yaml': text }), message);
  }
});

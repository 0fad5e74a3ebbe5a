import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { test } from 'node:test';
import { bleu, gramsOf } from '../../dist/util/bleu.js';
import { clusterLabels } from '../../dist/util/hdbscan.js';
import { assertClose } from '../support/numbers.js';

const recorded = JSON.parse(readFileSync(new URL('../fixtures/methods/exploration.json', import.meta.url)));

test("BLEU is NLTK's, and the clusters are those of the package hdbscan", () => {
  for (const { a, b, bleu: expected } of recorded.overlaps) {
    const [own, other] = [a, b].map((text) => gramsOf(text.split(' '), 5));
    assertClose(bleu(own, other, [0.02, 0.1, 0.15, 0.25, 0.38]), expected, 1e-12);
  }
  const unnamed = (labels) => labels.map((label) => (label < 0 ? -1 : labels.indexOf(label)));
  for (const { points, labels } of recorded.clusterings)
    assert.deepEqual(unnamed(clusterLabels(points)), unnamed(labels));
  assert.deepEqual(clusterLabels([[0], [0], [5], [5], [0]]), [0, 0, 1, 1, 0]);
});

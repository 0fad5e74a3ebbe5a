import assert from 'node:assert/strict';
import { test } from 'node:test';
import { printable } from '../../dist/util/terminal-text.js';

test('printable shows what a terminal would obey', () => {
  assert.equal(printable('a\x1b[2J\tb\r\nc\rd\x9b\u202eé'), 'a\\x1b[2J\tb\nc\\x0dd\\x9b\\u202eé');
});

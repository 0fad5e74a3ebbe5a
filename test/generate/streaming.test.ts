import assert from 'node:assert/strict';
import { test } from 'node:test';
import { TextStream } from '../../src/generate/streaming.js';

/** What is written when `spelled` arrives a byte at a time, and the turn's text is `final`. */
function piecesOf(spelled: string, stops: string[] = [], final = spelled): string[] {
  const pieces: string[] = [];
  const stream = new TextStream(stops, (text) => pieces.push(text));
  const bytes = Buffer.from(spelled);
  for (let length = 1; length < bytes.length; length++) stream.update(bytes.toString('utf8', 0, length));
  stream.end(final);
  return pieces;
}

test('characters are written whole, and a CRLF together', () => {
  assert.deepEqual(piecesOf('é🙂\r\n語.'), ['é', '🙂', '\r\n', '語', '.\n']);
});

test('what may begin a stop string waits until it is known not to', () => {
  assert.deepEqual(piecesOf('a\nQb\nQ:', ['\nQ:'], 'a\nQb'), ['a', '\nQb', '\n']);
});

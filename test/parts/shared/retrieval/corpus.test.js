import assert from 'node:assert/strict';
import { readdirSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { gzipSync } from 'node:zlib';
import Database from 'better-sqlite3';
import { readCorpus } from '../../../../dist/data/corpus.js';
import { Bm25Index, buildIndex } from '../../../../dist/parts/shared/retrieval/bm25.js';
import { range } from '../../../../dist/util/collections.js';
import { Random } from '../../../../dist/util/random.js';
import { supervise } from '../../../../dist/util/reporter.js';
import { assertClose } from '../../../support/numbers.js';
import { scratch } from '../../../support/scratch.js';
import { fileOf, jsonLines, toolOf } from '../../tool/helpers.js';

process.env.RLR_CACHE = scratch();

const PASSAGES = [
  { title: 'Eiffel Tower', text: 'It stands in Paris. Gustave built it.' },
  { title: 'Zürich', text: 'A city by a lake, not near Paris.' },
];

async function passagesOf(source, reading = {}) {
  const passages = [];
  for await (const passage of readCorpus(source, { characters: 1200, ...reading }, supervise({})))
    passages.push(passage);
  return passages;
}

test("scores and ranks are those of FTS5's own bm25(), for rare and common words", async (t) => {
  const random = new Random('bm25');
  const prose = (count) =>
    range(count)
      .map(() => `w${Math.floor(400 ** random.uniform())}`)
      .join(' ');
  const passages = range(300).map((at) => ({ title: `t${at}`, text: prose(random.integer(5, 200)) }));
  const path = join(scratch(), 'index.db');
  await buildIndex(path, passages);
  const [index, file, peer] = [new Bm25Index(path), new Database(path), new Database(':memory:')];
  t.after(() => [index, file, peer].forEach((open) => open.close()));
  assert.ok(file.prepare('SELECT count(*) FROM common').pluck().get() > 3);
  peer.exec('CREATE VIRTUAL TABLE peer USING fts5(title, text)');
  for (const passage of passages) peer.prepare('INSERT INTO peer VALUES (:title, :text)').run(passage);
  const ranked = peer.prepare('SELECT title, -rank AS score FROM peer WHERE peer MATCH ? ORDER BY rank, rowid LIMIT 5');
  for (const query of ['w1', 't7', ...range(30).map((at) => prose(at + 1))]) {
    const [found, expected] = [index.find(query, 5), ranked.all([...new Set(query.split(' '))].join(' OR '))];
    assert.deepEqual(
      found.map(({ title }) => title),
      expected.map(({ title }) => title),
      query,
    );
    found.forEach(({ score }, at) => assertClose(score, expected[at].score, 1e-9));
  }
});

test('a query is words, whatever it looks like', async (t) => {
  const corpus = fileOf(
    'c.jsonl',
    jsonLines([...PASSAGES, { text: '北京是中国的首都' }, { text: 'Filler.' }, { text: 'More.' }]),
  );
  const { call } = await toolOf(t, { type: 'search', corpus, results: 1 });
  const tower = 'Eiffel Tower: It stands in Paris. Gustave built it.';
  for (const query of [
    '"tower',
    'NOT tower',
    'text: towers*',
    "tower'); DROP TABLE passages; --",
    '(tower \0 \ud800 AND',
  ])
    assert.match((await call(`${query} gustave`)).text, new RegExp(`^${tower}$`), query);
  assert.equal((await call('TOWERS')).text, tower);
  assert.match((await call('zurich')).text, /^Zürich/);
  assert.equal((await call('首都在哪')).text, '北京是中国的首都');
  for (const query of ['tow*', '?!', '"'])
    assert.deepEqual(await call(query), { text: 'No results.', info: { passages: [] } });
  assert.equal((await call(' ')).failed, true);
});

test('every form of a corpus gives the same passages', async () => {
  const sentences = PASSAGES.map(({ text }) => text.split(/(?<=\.)(?= )/));
  const titles = PASSAGES.map(({ title }) => title);
  const pairs = titles.map((title, at) => [title, sentences[at]]);
  const forms = {
    'rows.jsonl': jsonLines(PASSAGES),
    'rows.json': JSON.stringify(PASSAGES),
    'rows.jsonl.gz': gzipSync(jsonLines(PASSAGES)),
    'rows.csv': `Title;Text\n${PASSAGES.map(({ title, text }) => `${title};${text}`).join('\r\n')}`,
    'columns.json': JSON.stringify({ title: titles, text: PASSAGES.map(({ text }) => text) }),
    'contents.jsonl': jsonLines(PASSAGES.map(({ title, text }, id) => ({ id, contents: `"${title}"\n${text}` }))),
    'sentences.json': JSON.stringify(Object.fromEntries(pairs)),
    'texts.json': JSON.stringify(Object.fromEntries(PASSAGES.map(({ title, text }) => [title, text]))),
    'comma.json': JSON.stringify(Object.fromEntries(pairs)).replace(/\}$/, ',}'),
    'hotpot.json': JSON.stringify([{ question: 'Q?', context: pairs }]),
    'hotpot-hub.jsonl': jsonLines([{ question: 'Q?', context: { title: titles, sentences } }]),
  };
  for (const [name, content] of Object.entries(forms))
    assert.deepEqual(await passagesOf(fileOf(name, content)), PASSAGES, name);
  const folder = scratch({
    'Eiffel Tower.txt': PASSAGES[0].text,
    'more/b.jsonl': jsonLines([PASSAGES[1]]),
    '.git/c.txt': 'x',
  });
  assert.deepEqual(await passagesOf(folder), PASSAGES);
  const odd = fileOf(
    'odd.jsonl',
    jsonLines(PASSAGES.map(({ title, text }) => ({ page: { head: title }, words: text }))),
  );
  assert.deepEqual(await passagesOf(odd, { fields: { title: 'page.head', text: 'words' } }), PASSAGES);
});

test('a long text is cut at a paragraph, a sentence or a space, and nothing is lost', async () => {
  const cut = async (text) => (await passagesOf(fileOf('a.md', text), { characters: 20 })).map((one) => one.text);
  assert.deepEqual(await cut('One two three\r\n\r\nA. Four five six. Seven eight nine ten eleven'), [
    'One two three',
    'A. Four five six.',
    'Seven eight nine',
    'ten eleven',
  ]);
  assert.deepEqual(await cut(`x${'😀'.repeat(12)}`), [`x${'😀'.repeat(9)}`, '😀'.repeat(3)]);
});

test('runs share one index, which follows the content and is rebuilt if damaged', async (t) => {
  process.env.RLR_CACHE = scratch();
  const cached = () => readdirSync(join(process.env.RLR_CACHE, 'indexes')).filter((name) => !name.endsWith('.lock'));
  const corpus = scratch({ 'a.jsonl': jsonLines([...PASSAGES, PASSAGES[0], { title: 'Empty' }]), 'b.png': 'x' });
  const open = () => toolOf(t, { type: 'search', corpus, show: '{rank}. {title}' });
  const together = await Promise.all([open(), open(), open()]);
  for (const { call } of together) assert.deepEqual((await call('paris tower')).text, '1. Eiffel Tower\n2. Zürich');
  // Only a run that reads the corpus warns of it.
  assert.deepEqual(together.map(({ warnings }) => warnings.length).sort(), [0, 0, 2]);
  assert.deepEqual(together[0].files, [corpus]);

  const index = join(process.env.RLR_CACHE, 'indexes', ...cached());
  const { ino } = statSync(index);
  await open();
  assert.equal(statSync(index).ino, ino);
  writeFileSync(index, 'not a database'.repeat(100));
  assert.match((await (await open()).call('tower')).text, /Eiffel/);
  writeFileSync(join(corpus, 'Nile.txt'), 'A river.');
  assert.equal((await (await open()).call('river')).text, '1. Nile');
  assert.equal(cached().length, 2);
});

test('mistakes are named', async (t) => {
  const corpus = fileOf(
    'c.jsonl',
    jsonLines([
      { id: 1, words: 'a' },
      { id: 2, words: 'b' },
    ]),
  );
  for (const [spec, message] of [
    [{}, /needs either a corpus or a url/],
    [{ corpus, url: 'http://127.0.0.1/' }, /needs either/],
    [{ corpus }, /no row has text in a column named contents.* It has: id, words/],
    [{ corpus, fields: { text: 'words', title: 'head' } }, /no row has the column "head"/],
    [{ corpus: scratch({ 'a.txt': ' \n' }) }, /holds no text/],
    [{ corpus: `${corpus}x` }, /does not exist/],
    [{ corpus: 'http://127.0.0.1/retrieve' }, /goes in "url"/],
    [{ corpus: 'lab-facts', show: '{body}' }, /only \{rank\}/],
  ])
    await assert.rejects(toolOf(t, { type: 'search', ...spec }), { name: 'UserError', message });
});

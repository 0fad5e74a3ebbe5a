import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { gzipSync } from 'node:zlib';
import { stringify } from 'csv-stringify/sync';
import fc from 'fast-check';
import { readRows } from '../../../dist/data/rows.js';
import { loadTask } from '../../../dist/data/task.js';
import { decoderFor, readText } from '../../../dist/util/read-text.js';
import { root } from '../../support/needs.js';
import { fileWith, jsonl, listening, pairs, quiet, userError } from '../helpers.js';

const EXPECTED = [
  ['José’s 5" nail costs €2, so two cost?', '4'],
  ['Half of 5?\nGive a decimal.', '2.5'],
];
const ROWS = EXPECTED.map(([question, answer]) => ({ question, answer: Number(answer) }));
const csv = (options) => stringify(ROWS, { header: true, ...options });
const windows1252 = (text) => Buffer.from(text.replace('’', '\x92').replace('€', '\x80'), 'latin1');
const utf16 = (text) => Buffer.from(text, 'utf16le');
const load = (name, content, spec, supervision = quiet) =>
  loadTask({ source: fileWith(name, content), ...spec }, supervision);
const column = (name) => ROWS.map((row) => row[name]);
const PARQUET = join(root, 'test/fixtures/data/verl.parquet');

const SAVED_AS = {
  'plain.jsonl': jsonl(ROWS),
  'bom-crlf-blank.jsonl': `\uFEFF\n${jsonl(ROWS)}\n`.replaceAll('\n', '\r\n'),
  'utf16.jsonl': utf16(`\uFEFF${jsonl(ROWS)}`),
  'utf16-big-endian.jsonl': utf16(`\uFEFF${jsonl(ROWS)}`).swap16(),
  'zipped.jsonl.gz': gzipSync(jsonl(ROWS)),
  'zipped-but-not-named-so.csv': gzipSync(csv()),
  'lines.json': jsonl(ROWS),
  'array.jsonl': JSON.stringify(ROWS, null, 2),
  'trailing-commas.json': `// mine\n[${jsonl(ROWS).replaceAll('}\n', ', "x": NaN,},\n')}]`,
  'wrapped.json': JSON.stringify({ version: 1, data: ROWS }),
  'by-id.json': JSON.stringify({ first: ROWS[0], second: ROWS[1] }),
  'columns.json': JSON.stringify({ question: column('question'), answer: column('answer') }),
  'pandas.json': JSON.stringify({ question: { ...column('question') }, answer: { ...column('answer') } }),
  'pandas-split.json': JSON.stringify({ columns: ['question', 'answer'], data: EXPECTED }),
  'plain.csv': csv(),
  'crlf.csv': csv().replaceAll('\n', '\r\n'),
  'old-mac.csv': csv().replaceAll('\n', '\r'),
  'quoted-semicolons.csv': csv({ delimiter: ';', quoted: true }),
  'exported.csv': `Task,nails\nFrom,2024\n${csv({ delimiter: '|' })}`,
  'excel-unicode.txt': utf16(`\uFEFF${csv({ delimiter: '\t' })}`),
  'german.csv': `sep=;\n${csv({ delimiter: ';' }).replace('2.5', '2,5')}`,
  'titled.csv': `Questions\nWeek 3, draft\n\n${csv().replace('question,answer\n', ' Question ,FINAL ANSWER,\n,,\n')}`,
  'unquoted.tsv': `question\tanswer\n${EXPECTED[0].join('\t')}\n"${EXPECTED[1][0]}"\t2.5`,
};

for (const [name, content] of Object.entries(SAVED_AS)) {
  test(`${name} gives the same problems as a clean file`, async () => {
    const task = await load(name, content);
    assert.deepEqual(pairs(task.train), EXPECTED);
    assert.equal(task.rows, 2);
  });
}

const REFUSED = {
  'unclosed.jsonl': ['{"prompt": "a"}\n\n{"prompt": "b}\n{"prompt": "c"}\n', /:3: invalid JSON: a quote/],
  'latex.jsonl': ['{"prompt": "a"}\n{"prompt": "\\sqrt{2}"}\n', /:2: .*backslash is written twice/],
  'python.jsonl': ["{'prompt': 'a'}\n", /:1: .*double quotes/],
  'comma.json': ['[\n{\n"prompt": "a"\n"answer": 1\n}]', /:4: invalid JSON/],
  'cut.json': ['[\n{"prompt": "a"},\n', /:1: .*cut short/],
  'cut.jsonl.gz': [gzipSync(jsonl(ROWS)).subarray(0, 40), /gzip file is damaged/],
  'cut.parquet': [readFileSync(PARQUET).subarray(0, 500), /cannot read this Parquet/],
  'wide.csv': ['question,answer\n"a\nb",1\nOne, two,3\nc,4\n', /:4: this row has 3 cells/],
  'open-quote.csv': ['question,answer\na,1\n"b,2\nc,3\n', /:3: a quote/],
  'swallowing-quote.csv': ['question,answer\n"a,1\nSay "b",2\n', /:2: a quote/],
  'twice.csv': ['question,answer,answer\na,1,2\n', /:1: two columns are named "answer"/],
  'headless.csv': ['What is 1+1?,2\nWhat is 2+2?,4\n', /needs a header row/],
  'thousands.csv': ['question;answer\na;1\nb;1,250\n', /:3: .*"1,250".*dataset.decimal/],
  'pair.tsv': ['question\tanswer\na\t1\nb\t1,3\n', /:3: .*"1,3".*a list.*dataset.decimal/],
  'pair.csv': ['question,answer\na,"2,5"\n', /:2: .*"2,5".*--decimal/],
  'lists.csv': ['question;answer\na;1,2,3\nb;1,3\n', /:3: .*"1,3"/],
  'points.csv': ['question;answer\na;1.250\n', /:2: .*"1.250".*thousands/],
  'excel.csv': [windows1252(csv()), /:2: the text after .*Jos" is not UTF-8.*dataset.encoding/],
  'pasted.jsonl': [Buffer.concat([Buffer.from(jsonl(ROWS).repeat(3000)), windows1252('{"a": "é"}')]), /:6001: /],
  'unmarked.csv': [utf16(csv()), /UTF-16.*dataset.encoding/],
  'latex-beside-nan.jsonl': ['{"prompt": "\\alpha", "x": NaN}\n', /:1: .*backslash is written twice/],
  'sum.jsonl': ['{"prompt": "a", "answer": 1+2}\n', /:1: invalid JSON/],
  'hole.jsonl': ['{"prompt": "a", "choices": [1,,2]}\n', /:1: invalid JSON/],
  'totals.csv': ['question,answer\na,1\nb,2\nTotal,3\n', /:4: .*totals/],
  'book.xlsx': [Buffer.from('PK\x03\x04rest'), /spreadsheet.*Save it as CSV/],
  'pointer.parquet': ['version https://git-lfs.github.com/spec/v1\n', /git lfs pull/],
  'noise.csv': [Buffer.from(Array.from({ length: 256 }, (_, byte) => byte)), /not text/],
  'empty.jsonl': ['\n', /no rows/],
};

for (const [name, [content, message]] of Object.entries(REFUSED)) {
  test(`${name} is refused with its cause`, () => assert.rejects(load(name, content), userError(message)));
}

test('the decimal mark is stated, or shown by the answers', async () => {
  const heard = listening();
  const answers = async (text, spec) => (await load('a.csv', text, spec, heard)).train.map(({ answer }) => answer);
  assert.deepEqual(await answers('question;answer\na;1,250\n', { decimal: 'comma' }), ['1.250']);
  assert.deepEqual(await answers('question;answer\na;1,250\n', { decimal: 'point' }), ['1,250']);
  assert.deepEqual(await answers('question\tanswer\na\t1.234,5\nb\t2.000\n'), ['1234.5', '2000']);
  assert.deepEqual(await answers('question,answer\na,"1,3"\nb,"1,2,3"\n'), ['1,3', '1,2,3']);
  assert.deepEqual(await answers('question,answer\na,"1,3"\nb,0.5\n'), ['1,3', '0.5']);
  assert.deepEqual(heard.warnings, []);
});

test('an encoding and a delimiter can be stated', async () => {
  const read = async (content, spec) => pairs((await load('a.csv', content, spec)).train);
  assert.deepEqual(await read(windows1252(csv()), { encoding: 'windows-1252' }), EXPECTED);
  assert.deepEqual(await read(utf16(csv()), { encoding: 'utf-16le' }), EXPECTED);
  assert.deepEqual(await read(`\uFEFF${csv()}`, { encoding: 'windows-1252' }), EXPECTED);
  assert.deepEqual(await read(csv({ delimiter: '::' }), { delimiter: '::' }), EXPECTED);
  await assert.rejects(read(csv(), { encoding: 'ansi' }), userError(/"ansi" is no known encoding/));
});

test('a table of one column keeps its commas, and a cell its leading quotes', async () => {
  const rows = await readRows(fileWith('a.csv', 'prompt\nOne, two; three\n"""Doc""\ninput | output"\n'), quiet);
  assert.deepEqual(
    rows.map(({ values }) => values.prompt),
    ['One, two; three', '"Doc"\ninput | output'],
  );
});

test('cells hold lists as Python and NumPy print them', async () => {
  const read = async (...rows) => (await load('a.csv', stringify(rows, { header: true }))).train;
  const system = String.raw`{'role': 'system', 'content': "It's\tso\xa0\\n", 'name': None}`;
  const user = `{'content': 'Say "a" {b} \\'c\\'', 'role': 'user'}`;
  for (const gap of [', ', '\n ']) {
    const [{ prompt, answer }] = await read({ prompt: `[${system}${gap}${user}]`, answer: "[{'a': 1}]" });
    assert.deepEqual(
      prompt.map(({ content }) => content),
      ["It's\tso\u00a0\\n", `Say "a" {b} 'c'`],
    );
    assert.equal(answer, "[{'a': 1}]");
  }
  const [{ prompt }] = await read({
    question: 'q',
    choices: String.raw`['2\times 3' '\frac{1}{2}' '\\pi']`,
    answer: 'A',
  });
  assert.equal(prompt, 'q\nA. 2\\times 3\nB. \\frac{1}{2}\nC. \\pi');
  await assert.rejects(read({ prompt: `[${system}, {'role': 'us`, answer: 1 }), userError(/cut short/));
});

test('rows know the line on which they start', async () => {
  const lines = async (name, text) => (await readRows(fileWith(name, text), quiet)).map(({ line }) => line);
  assert.deepEqual(await lines('a.csv', 'Title\r\n\r\nprompt,answer\r\n"a\r\nb",1\r\n\r\nc,2'), [4, 7]);
  assert.deepEqual(await lines('a.json', JSON.stringify(ROWS, null, 2)), [2, 6]);
});

test('a long whole number keeps every digit', async () => {
  const task = await load('a.jsonl', '{"prompt": "25!", "answer": 15511210043330985984000001}');
  assert.equal(task.train[0].answer, '15511210043330985984000001');
});

test('Parquet comes out as plain JSON, across row groups', async () => {
  const task = await loadTask({ source: PARQUET }, quiet);
  assert.deepEqual(pairs(task.train)[1], [[{ role: 'user', content: 'What is half of 1?' }], '\\frac{1}{2}']);
  assert.deepEqual(task.rejected, [{ id: '3', line: undefined, reason: 'the answer is empty or missing' }]);
  const rows = await readRows(PARQUET, quiet);
  const extras = rows.map(({ values }) => [values.extra_info.index, values.weight]);
  assert.equal(JSON.stringify(extras), '[[0,0.1],[1,2.5],["1152921504606846976",null]]');
});

test('any text survives a round trip, in files of many pieces', async () => {
  const texts = fc.sample(fc.string({ unit: fc.constantFrom(...'ab,;"\\{}[]\n\t é€😀'), size: 'medium' }), {
    seed: 1,
    numRuns: 3000,
  });
  const rows = texts.map((text, at) => ({ prompt: `${at}${text}`, note: text }));
  const files = {
    'a.csv': stringify(rows, { header: true }).replaceAll('\n', '\r\n'),
    'a.jsonl': utf16(`\uFEFF${jsonl(rows)}`),
    'a.json.gz': gzipSync(JSON.stringify(rows)),
  };
  for (const [name, content] of Object.entries(files)) {
    const read = await readRows(fileWith(name, content), quiet);
    assert.equal(JSON.stringify(read.map(({ values }) => values)), JSON.stringify(rows), name);
  }
});

test('a character cut between two pieces is decoded whole', () => {
  const bytes = Buffer.from('a€😀é');
  for (let cut = 1; cut < bytes.length; cut++) {
    const head = bytes.subarray(0, cut);
    const decode = decoderFor(head, 'a');
    assert.equal(decode(head, false) + decode(bytes.subarray(cut), true), 'a€😀é');
  }
});

test('readText names the line that is not UTF-8, and suggests a missing name', () => {
  const path = fileWith('recipe.yaml', Buffer.concat([Buffer.from('π\n'), windows1252('it’s €')]));
  assert.throws(() => readText(path), userError(/:2: the text after "it" .*Save the file as UTF-8\.$/));
  assert.throws(() => readText(path.replace('recipe.', 'recipie.')), userError(/Did you mean "recipe.yaml"/));
  assert.throws(() => readText(join(path, '..')), userError(/is a folder/));
});

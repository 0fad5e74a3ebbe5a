import assert from 'node:assert/strict';
import { test } from 'node:test';
import { loadBench } from '../../dist/data/bench.js';
import { loadTask } from '../../dist/data/task.js';
import { Merger } from '../../dist/recipe/merge.js';
import { fileWith, listening, quiet, taskOf, userError } from './helpers.js';

const TICKETS = `Subject,Message,Team,Urgent,Tags,Agent
Refund,"Charged twice, help",billing,TRUE,"['money', ""it's""]",Ann
Login,Cannot sign in,"the ""A"" team
C:\\new #### 1",false,"[""auth""]",Bob
Hello,Is anyone there?,sales,,plain words,Cy
Unlabelled,What now?,,,,Di
`;
const AS_JSON = '{"team": "{team}", "urgent": {urgent}, "more": {"tags": {tags}}}';
const template = { prompt: '{subject}: {message}', answer: AS_JSON, completion: '```json\n{answer}\n```' };

test("a JSON template stays valid whatever a ticket's cells hold, and a row with no labels is left out", async () => {
  const task = await loadTask({ source: fileWith('tickets.csv', TICKETS), template }, quiet);
  assert.deepEqual(
    task.train.map(({ answer }) => JSON.parse(answer)),
    [
      { team: 'billing', urgent: true, more: { tags: ['money', "it's"] } },
      { team: 'the "A" team\nC:\\new #### 1', urgent: false, more: { tags: ['auth'] } },
      { team: 'sales', urgent: null, more: { tags: 'plain words' } },
    ],
  );
  for (const { completion, answer, columns } of task.train) {
    assert.equal(completion, `\`\`\`json\n${answer}\n\`\`\``);
    assert.equal(columns.answer, answer);
  }
  assert.equal(task.train[0].prompt, 'Refund: Charged twice, help');
  assert.deepEqual([task.rejected.map(({ line }) => line), task.unusedColumns], [[6], ['Agent']]);
});

test('only JSON is escaped, in the prompt too, and a completion may box a column', async () => {
  const row = { prompt: 'Say "hi"', id: 7, said: 'a"b', n: 12, list: [1, 'x'] };
  const cases = {
    'He said "{said}".': 'He said "a"b".',
    '[{said}] {n}': '[a"b] 12',
    '<call>{"q": "<{said}>", "n": {n}, "l": {list}}</call> {said}':
      '<call>{"q": "<a\\"b>", "n": 12, "l": [1,"x"]}</call> a"b',
    '{{"a": {{"b": {n}}}}}': '{"a": {"b": 12}}',
    '["{said}", {said}]': '["a\\"b", "a\\"b"]',
    '\\boxed{n} \\boxed{{n}} \\boxed{{{n}}} \\text{cm} x^{n} {y}':
      '\\boxed{12} \\boxed{12} \\boxed{12} \\text{cm} x^{12} {y}',
    'ticket_{id}': 'ticket_7',
  };
  for (const [completion, expected] of Object.entries(cases))
    assert.equal((await taskOf([row], { template: { completion } })).train[0].completion, expected);
  const { train } = await taskOf([row], { template: 'Read {"text": "{prompt}"} \\boxed{n}' });
  assert.equal(train[0].prompt, 'Read {"text": "Say \\"hi\\""} \\boxed{n}');
});

test('pairs and system messages have templates', async () => {
  const own = { chosen: 'Yes, {good}', rejected: 'No, {bad}', system: '{who}' };
  const [{ preference, prompt }] = (
    await taskOf([{ prompt: 'q', good: 'a', bad: 'b', who: 'pirate' }], { template: own })
  ).train;
  assert.deepEqual(
    [preference, prompt[0]],
    [
      { chosen: 'Yes, a', rejected: 'No, b' },
      { role: 'system', content: 'pirate' },
    ],
  );
});

test('a misspelt column and broken JSON are refused', async () => {
  const load = (answer) => taskOf([{ prompt: 'q', team: 'a' }], { template: { answer } });
  await assert.rejects(load('{taem}'), userError(/template\.answer names "taem".*Did you mean "team"/));
  await assert.rejects(load('{"team": "{team}",}'), userError(/template\.answer begins like JSON, but is not valid/));
});

test("a bench takes those of the run's templates that it has the columns for", async () => {
  const like = { source: 'tickets.csv', template };
  const same = await loadBench(fileWith('more.csv', TICKETS), quiet, like);
  assert.equal(JSON.parse(same.problems[0].answer).team, 'billing');
  const heard = listening();
  const other = await loadBench(fileWith('other.csv', 'subject,message,answer\nA,b,c\n'), heard, like);
  assert.deepEqual([other.problems[0].prompt, other.problems[0].answer], ['A: b', 'c']);
  assert.match(heard.warnings.join(), /needs \(team, urgent, tags\), so its answers are used as they are/);
});

test("a layer's template for the answer keeps a plain one for the prompt, and the other way round", () => {
  for (const templates of [
    ['P', { answer: 'A' }],
    [{ prompt: 'old', answer: 'A' }, 'P'],
  ]) {
    const [base, layer] = templates.map((one) => ({ dataset: { template: one } }));
    new Merger().merge(base, layer);
    assert.deepEqual(base.dataset.template, { prompt: 'P', answer: 'A' });
  }
});

test('an answer that is an object is the gold whole', async () => {
  const answer = { note: 'see #### 4', team: 'billing' };
  assert.deepEqual(JSON.parse((await taskOf([{ prompt: 'q', answer }])).train[0].answer), answer);
});

test('a column with signs in its name is filled in, and other braces stay text', async () => {
  const source = fileWith('tickets.csv', 'Ticket #,Order No.,Due (days),2nd line,answer\n7,A1,3,hi,x\n');
  const prompt = '{Ticket #} {{ order no. }} {2nd line} {yes/no} { answer } {answer:}';
  const completion = '{"due": {Due (days)}, "order": "{Order No.}"} {f(x)}';
  const { train, unusedColumns } = await loadTask({ source, template: { prompt, completion } }, quiet);
  assert.deepEqual(
    [train[0].prompt, train[0].completion, unusedColumns],
    ['7 A1 hi {yes/no} { answer } {answer:}', '{"due": 3, "order": "A1"} {f(x)}', []],
  );
});

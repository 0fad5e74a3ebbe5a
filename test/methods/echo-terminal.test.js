import assert from 'node:assert/strict';
import { test } from 'node:test';
import { dryRun } from '../../dist/index.js';
import { assertDifferentiates, contextOf, evaluate, exampleOf, partOf } from '../parts/parts.js';
import { episodeOf, partIn } from '../parts/shared/episode/episodes.js';
import { firstStep, SMALL } from '../support/methods/turn-demos.js';
import { assertClose } from '../support/numbers.js';
import { demo } from './demo.js';

test('echo-terminal predicts real observations, over a divisor that counts warnings too', async () => {
  const turns = [{ observation: '!', warning: true }, { observation: 'res' }, { observation: 'never shown' }];
  const episode = episodeOf(0, turns, { frame: (text) => `<result>${text}</result>` });
  const start = episode.turns[1].end + '<result>'.length;
  const logProbs = episode.tokens.map((_, at) => [-1, -2, -3][at - start] ?? -7);
  const termOf = async (episodes, set) =>
    (await partIn('echo-terminal', 'losses', set)).prepare(
      episodes.map((one) => exampleOf(one)),
      contextOf(),
    );

  const term = await termOf([episode]);
  const { value, gradients } = evaluate(term, [{ logProbs }]);
  assertClose([value, term.metrics()['observations/cross_entropy']], [0.075, 1.5], 1e-6);
  assertClose(
    gradients[0].logProbs,
    logProbs.map((own) => (own === -7 ? 0 : -0.0125)),
    1e-8,
  );
  await assertDifferentiates(() => termOf([episode]), [{ logProbs }], 'logProbs', 1e-2);

  const withSilent = await termOf([episode, episodeOf(0, [{}])]);
  assertClose(evaluate(withSilent, [{ logProbs }, { logProbs: [-1, -1] }]).value, 0.075 / 2, 1e-6);
  assert.equal((await termOf([episode], ['losses.observations.weight=0'])).touches(0), false);
});

test("echo-terminal finds each tool's result between its frames, and takes a refused call's for a warning", async () => {
  const calls = [
    { arguments: {}, text: 'u' },
    { arguments: {}, refused: true, text: 'bad' },
  ];
  const frame = (text) =>
    text
      .split('\n')
      .map((own) => `<result>${own}</result>`)
      .join('');
  const episode = episodeOf(0, [{ calls, observation: 'u\nbad\ngo' }, {}], { frame });
  const term = await (
    await partOf('loss', { type: 'observations', weight: 6 })
  ).prepare([exampleOf(episode)], contextOf());
  const [{ logProbs }] = evaluate(term, [{ logProbs: episode.tokens.map(() => -1) }]).gradients;
  const marked = episode.tokens.map((id, at) => (Math.round(logProbs[at]) === -1 ? '#' : String.fromCharCode(id)));
  assert.equal(marked.join(''), 'ab<result>#</result><result>bad</result><result>##</result>ab');
});

test('echo-terminal finds a result that the template wrote as a JSON string', async () => {
  const episode = episodeOf(0, [{ observation: 'x\ny' }, {}], { frame: JSON.stringify });
  const term = await (
    await partOf('loss', { type: 'observations', weight: 4 })
  ).prepare([exampleOf(episode)], contextOf());
  const [{ logProbs }] = evaluate(term, [{ logProbs: episode.tokens.map(() => -1) }]).gradients;
  assert.equal(String.fromCharCode(...episode.tokens.filter((_, at) => logProbs[at] === -1)), 'x\\ny');
});

test('echo-terminal adds its loss, trains on groups with no signal, and at a weight of 0 is GRPO', async () => {
  const { before, after } = await firstStep('echo-terminal');
  const surprise = after.metrics['observations/cross_entropy'];
  assert.ok(surprise > 0.1 && after.metrics.trained_tokens > before.metrics.trained_tokens);
  assertClose(after.metrics.loss, before.metrics.loss + 0.05 * surprise, 1e-6);
  const off = await demo('echo-terminal', {
    steps: 1,
    set: SMALL,
    tune: ['losses.observations.weight=0'],
  });
  assert.equal(off.changed.weights, off.plain.weights);
  await assert.rejects(
    dryRun({ recipe: 'lab-calls', with: ['echo-terminal'], threads: 1 }),
    /needs tools or an environment/,
  );
});

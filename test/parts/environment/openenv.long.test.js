// OpenEnv's environments, from their classes and on OpenEnv's own server.
import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { join } from 'node:path';
import { after, test } from 'node:test';
import { needsPeers, peerPython as python, root } from '../../support/needs.js';
import { agentOf, episodesOf } from '../shared/episode/scripted.js';

const file = join(root, 'test/fixtures/environments/games.py');

process.env.FASTMCP_LOG_ENABLED = 'false';

let server, listening;
after(() => server?.kill('SIGKILL'));

async function urlOf(name) {
  server ??= spawn(python, [file], { stdio: ['ignore', 'pipe', 'inherit'] });
  const [port] = await (listening ??= once(server.stdout, 'data'));
  return `http://127.0.0.1:${Number(port)}/${name.toLowerCase()}`;
}

const PLACES = {
  'a class': (name) => ({ source: `${file}:${name}` }),
  'a server': async (name) => ({ url: await urlOf(name) }),
};
const open = (options) => agentOf({ environment: { type: 'openenv', python, ...options } });
const column = ({ turns }, key) => turns.map((turn) => turn[key]);

for (const [place, at] of Object.entries(PLACES)) {
  test(`${place} with room for one plays every episode, and takes text as an action`, needsPeers(), async () => {
    const agent = await open({ ...(await at('Guessing')), observation: ['hint'], success: 'won', timeout: 2 });
    const lines = ['many', '-1', '<think>7?</think> 3', '{"number": 7}'];
    const episodes = await episodesOf(agent, Array(3).fill({ target: 7 }), lines);
    for (const episode of episodes) {
      assert.match(episode.problem.prompt, /^Q\?\nGuess\. It ends with 7\.\nWrite each action as only its number: /);
      assert.deepEqual(column(episode, 'warning'), [true, true, undefined, undefined]);
      assert.deepEqual(column(episode, 'reward'), [null, null, -0.25, 1]);
      assert.deepEqual([column(episode, 'observation').slice(2), episode.success], [['No.', 'Yes.'], true]);
    }
    assert.equal(episodes.length, 3);

    const prompts = (await episodesOf(agent, [{}, {}, { seed: 5 }], ['0'], { maxTokens: 4 })).map(
      ({ problem }) => problem.prompt,
    );
    assert.equal(prompts[0], prompts[1], "a group's episodes face one problem");
    assert.notEqual(prompts[0], prompts[2]);

    await assert.rejects(episodesOf(agent, [{}], ['13']), /step failed on problem p: RuntimeError: .*unlucky/);
    await assert.rejects(episodesOf(agent, [{}], ['14']), /step failed on problem p: .*no answer in 2 s/);
  });

  test(`${place} of MCP offers its tools, and each call is a step`, needsPeers(), async () => {
    const agent = await open(await at('Adding'));
    const lines = [2, -1, 3, 1].map((amount) => `<add>{"amount": ${amount}}</add>`);
    for (const episode of await episodesOf(agent, Array(3).fill({}), lines)) {
      assert.match(column(episode, 'observation').join('|'), /^2\|Error: .*only upwards\|5$/);
      assert.deepEqual(column(episode, 'reward'), [0.2, 0.2, 0.5]);
    }
  });
}

test("the user's function makes the action, from what a tag holds", needsPeers(), async () => {
  const agent = await open({ url: await urlOf('Guessing'), action: `${file}:in_words`, tag: 'say' });
  const [episode] = await episodesOf(agent, [{ target: 7 }], ['seven', '<say>six</say>', 'So <say>seven</say>']);
  assert.deepEqual(column(episode, 'observation'), [
    ...Array(2).fill('That is no valid action.'),
    'hint: Yes.\nwon: true',
  ]);
});

test('an address with no environment behind it is refused at once', needsPeers(), async () => {
  await assert.rejects(open({ url: await urlOf('nothing') }), /no OpenEnv server answers at http.*404/);
});

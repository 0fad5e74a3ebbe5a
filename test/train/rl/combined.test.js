// Methods that each have a rollout step, trained together. scripts/method-pairs.js tries every pair of the lab's.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { dryRun } from '../../../dist/train/dry-run.js';
import { assertResumes, trainSmall } from '../../methods/demo.js';

const ofOrigin = (rollouts, wanted) => rollouts.filter(({ origin }) => origin === wanted);
const givenOf = ({ tokens, written }) => tokens.slice(0, written?.indexOf(1) ?? 0);
const REVISITS = { steps: 4, set: ['dataset.limit=4', 'rollout.group=8'] };

test('coba-rl shares out the tries, and treerl branches from each', async () => {
  const options = { ...REVISITS, with: ['treerl', 'coba-rl'] };
  const { steps, weights } = await trainSmall('lab-revisited', options);
  const sizes = steps.map(({ groups }) => groups.map((group) => ofOrigin(group, 'try').length));
  for (const own of sizes)
    assert.equal(
      own.reduce((a, b) => a + b),
      4 * 8,
    );
  assert.ok(new Set(sizes.flat()).size > 1);
  for (const group of steps.flatMap(({ groups }) => groups)) {
    const branches = ofOrigin(group, 'branch');
    // A bare guess has no reasoning to fork in.
    assert.equal(branches.length, 4 * ofOrigin(group, 'try').filter(({ text }) => text.includes('\n')).length);
    assert.ok(branches.every(({ measured, parent, tokens }) => !measured && tokens[0] === group[parent].tokens[0]));
    assert.equal(group.filter(({ trained }) => trained).length, Math.min(16, group.length));
  }
  assert.ok(steps.some(({ rollouts }) => rollouts.some(({ advantages }) => new Set(advantages).size > 1)));
  assert.equal((await trainSmall('lab-revisited', { ...options, with: ['coba-rl', 'treerl'] })).weights, weights);
  await assertResumes('lab-revisited', options, 2);
});

test('reverse-curriculum gives a group its start, and ar3po stops it once it is solved', async () => {
  const options = { steps: 10, set: ['dataset.limit=4', 'rollout.group=4'], with: ['ar3po', 'reverse-curriculum'] };
  const { steps } = await trainSmall('lab-solved', options);
  const groups = steps.flatMap((step) => step.groups);
  const tries = groups.map((group) => ofOrigin(group, 'try'));
  for (const own of tries) {
    assert.equal(new Set(own.map((one) => givenOf(one).join())).size, 1);
    assert.equal(own.length, own.slice(0, 2).some(({ correct }) => correct) ? 2 : 4);
  }
  const kinds = new Set(tries.map((own) => `${own.length} ${givenOf(own[0]).length > 0}`));
  assert.ok(
    ['2 true', '2 false', '4 false'].every((kind) => kinds.has(kind)),
    [...kinds].join(),
  );
  const reused = groups.filter((group) => ofOrigin(group, 'replay').length > 0);
  assert.ok(reused.length > 0);
  for (const group of reused)
    assert.equal(group.filter(({ advantage, trained }) => trained && advantage < 0).length, 3);
});

test('a retry and a branch keep the start that their group was given', async () => {
  const options = { steps: 3, set: ['rollout.group=2', 'rollout.prompts=16', 'rollout.temperature=1.3'] };
  const groupsWith = async (method) =>
    (await trainSmall('lab-solved', { ...options, with: [method, 'reverse-curriculum'] })).steps.flatMap(({ groups }) =>
      groups.filter((group) => givenOf(group[0]).length > 0),
    );
  const retried = (await groupsWith('mulferl')).filter((group) => ofOrigin(group, 'retry').length > 0);
  assert.ok(retried.length > 0);
  for (const [first, ...rest] of retried) {
    const start = givenOf(first);
    assert.deepEqual([first.trained, first.measured], [0, 1]);
    for (const retry of ofOrigin(rest, 'retry')) assert.deepEqual(givenOf(retry).slice(-start.length), start);
  }
  const grown = (await groupsWith('treerl')).filter((group) => ofOrigin(group, 'branch').length > 0);
  assert.ok(grown.length > 0);
  for (const group of grown) for (const one of group) assert.deepEqual(givenOf(one), givenOf(group[0]));
});

test('what is replayed has its final advantages, wherever the modifier is listed', async () => {
  const listed = async (types) => (await trainSmall('lab', { set: [`modifiers=[${types}]`] })).weights;
  assert.equal(await listed('replay, whiten'), await listed('whiten, replay'));
});

test("a step's counts cover all of its tries", async () => {
  const set = ['rollout.group=2', 'rollout.prompts=8', 'rollout.retries=3', 'filters=[varied]'];
  const [{ metrics, rollouts }] = (await trainSmall('lab', { steps: 1, with: ['mulferl'], set })).steps;
  assert.ok(metrics.retries > 0 && metrics['feedback/groups'] > 0);
  assert.equal(2 * metrics['feedback/groups'], ofOrigin(rollouts, 'retry').length);
});

test("b-star's probes begin as the tries do, whichever method is named first", async () => {
  const options = { steps: 1, with: ['b-star', 'reverse-curriculum'], set: ['rollout.temperatures=[0.5, 1]'] };
  const [{ groups }] = (await trainSmall('lab-tutored', options)).steps;
  assert.ok(groups.some(([first]) => givenOf(first).length > 0));
  for (const group of groups)
    for (const probe of ofOrigin(group, 'probe')) assert.deepEqual(givenOf(probe), givenOf(group[0]));
});

test('a pair that cannot both act is refused with its reason', async () => {
  for (const [methods, reason, set = []] of [
    [['mrt', 'reverse-curriculum'], /"mrt".*"reverse-curriculum".*both decide where a completion starts/],
    [['mrt'], /both decide what a prompt's probes are/, ['algorithm=remax']],
    [['ar3po'], /"reuse" can do nothing.*do not compare a group's rollouts/, ['algorithm=remax']],
    [['p2s', 'prime'], /"p2s" acts on groups with no right rollout, but the filter "varied" first drops/],
    [['laconic', 'teacher-forcing-reward'], /"budget" can do nothing.*"returns" replaces the advantages/],
    [['co-reward', 'likelihood-rewards'], /"vote" can do nothing.*"likelihood-rewards" gives it weight 0/],
    [['oreal', 'rorecomp'], /"short-first" can do nothing.*"pairs" first leaves each group one right/],
    [['likelihood-rewards', 'pacs'], /sets losses\.policy\.aggregate, but "pacs" makes that part a "classifier"/],
  ])
    await assert.rejects(dryRun({ recipe: 'lab-solved', with: methods, set, threads: 1 }), reason);
  const selfPlay = { recipe: 'lab-code', with: ['absolute-zero', 'coba-rl'], threads: 1 };
  await assert.rejects(dryRun(selfPlay), /"self-play" makes all the rollouts itself/);
});

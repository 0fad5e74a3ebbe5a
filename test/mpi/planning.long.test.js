// What needs no MPI: dividing work and machines, reading a launcher's environment, and doing without.
import assert from 'node:assert/strict';
import { chmodSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import fc from 'fast-check';
import { isFollower, launchedRanks, patienceSeconds, warningWithoutMpi } from '../../dist/mpi/launch.js';
import { allot, gpuFor, ranksPerGpu } from '../../dist/mpi/placement.js';
import { divide } from '../../dist/mpi/shares.js';
import { workspace } from '../support/cli.js';

/** What a rank computes: each distinct prefix once. */
const tokensOf = (paths) => new Set(paths.flatMap((path) => path.map((_, at) => path.slice(0, at + 1).join()))).size;

test('every path goes to one rank, and no cut of the sorted paths in two is more even', () => {
  const path = fc.array(fc.integer({ min: 0, max: 2 }), { maxLength: 6 });
  fc.assert(
    fc.property(fc.array(path, { maxLength: 10 }), fc.integer({ min: 1, max: 5 }), (paths, ranks) => {
      const shares = divide(paths, ranks);
      assert.equal(shares.length, ranks);
      assert.deepEqual(shares.flat().sort(), [...paths.keys()]);
      const sorted = paths.toSorted();
      const cuts = [0, ...paths.keys()].map((at) =>
        Math.max(tokensOf(sorted.slice(0, at)), tokensOf(sorted.slice(at))),
      );
      const loads = divide(paths, 2).map((share) => tokensOf(share.map((index) => paths[index])));
      assert.equal(Math.max(...loads), Math.min(...cuts));
    }),
  );
});

test('a group stays on one rank, unless a rank would be idle', () => {
  const prompts = [
    [1, 1],
    [2, 2],
    [1, 1],
    [2, 2],
  ];
  assert.deepEqual(divide(prompts, 2, [9, 9, 9, 9]), [
    [0, 2],
    [1, 3],
  ]);
  assert.deepEqual(divide(prompts, 4, [9, 9, 9, 9]), [[0], [2], [1], [3]]);
});

test("ranks divide their machine's cores, memory and GPUs", () => {
  const on = (host, affinity, cores, memory) => ({ host, affinity, cores, memory });
  assert.deepEqual(allot([on('a', 0xffn, 8, 64), on('a', 0xffn, 8, 64), on('b', 0x3n, 2, 48), on('b', 0xcn, 2, 48)]), [
    { cores: 4, memory: 24, seat: 0 },
    { cores: 4, memory: 24, seat: 1 },
    { cores: 2, memory: 24, seat: 0 },
    { cores: 2, memory: 24, seat: 1 },
  ]);
  assert.deepEqual(
    [0, 1, 2].map((seat) => gpuFor(seat, '5,7')),
    ['5', '7', '5'],
  );
  const crowding = (...ranks) => {
    const placements = ranks.map(([host, ...gpus]) => ({ ...on(host, 1n, 1, 1), gpus }));
    return ranksPerGpu(placements, allot(placements));
  };
  const both = ['a', 'GPU-1', 'GPU-2'];
  assert.deepEqual([crowding(both, both), crowding(both, both, both), crowding(['a'], ['a'])], [1, 2, 1]);
  assert.deepEqual([crowding(['a', 'GPU-1'], ['a', 'GPU-2']), crowding(['a', '0'], ['b', '0'])], [1, 1]);
});

test('only a launcher that speaks MPI makes a process a rank', () => {
  const task = { SLURM_STEP_NUM_TASKS: '4', SLURM_PROCID: '0' };
  assert.equal(launchedRanks({ OMPI_COMM_WORLD_SIZE: '3' }), 3);
  assert.equal(launchedRanks({ OMPI_COMM_WORLD_SIZE: '3', RLR_MPI: '0' }), 1);
  assert.equal(launchedRanks({ ...task, PMIX_RANK: '0' }), 4);
  assert.equal(launchedRanks(task), 1);
  assert.match(warningWithoutMpi(task), /--mpi=pmix/);
  assert.deepEqual(
    ['0', '1'].map((PMIX_RANK) => isFollower({ ...task, PMIX_RANK })),
    [false, true],
  );
  assert.throws(() => patienceSeconds({ RLR_MPI_TIMEOUT: 'soon' }), /"soon" must be a number/);
});

test('without MPI, or without its headers, a rank says what to install', async () => {
  const files = {
    mpicxx: '#!/bin/sh\n[ "$1" = -show ] && exit\necho "fatal error: mpi.h: No such file" >&2\nexit 1\n',
  };
  const space = workspace(files, { OMPI_COMM_WORLD_SIZE: '2' });
  chmodSync(join(space.folder, 'mpicxx'), 0o755);
  for (const [compiler, cause] of [
    ['./absent', /does not run here/],
    ['./mpicxx', /mpi\.h: No such file/],
  ]) {
    space.environment.MPICXX = compiler;
    const { code, stderr } = await space.run('train', 'lab');
    assert.notEqual(code, 0);
    assert.match(stderr, cause);
    assert.match(stderr, /apt install openmpi-bin libopenmpi-dev/);
  }
});

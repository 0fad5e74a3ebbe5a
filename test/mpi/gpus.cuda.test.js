// Ranks on emulated GPUs, which exchange through the emulator's NCCL or through the host.
import assert from 'node:assert/strict';
import { chmodSync } from 'node:fs';
import { join } from 'node:path';
import { describe, test } from 'node:test';
import { canEmulate } from '../../dist/device/cuda/emulator.js';
import { workspace } from '../support/cli.js';
import { hasMpi, MPI_NEEDS, mpirun } from '../support/mpi.js';
import { needs } from '../support/needs.js';
import { assertSameBits, assertSameExercise, DIVIDED } from './divided.js';
import { jsonOn, launch } from './support.js';

// Names a GPU for each number in GPUS.
const SMI =
  '#!/bin/sh\nfor n in $GPUS; do case $1 in *uuid*) echo "GPU-$n, 580, 8000, 8000, card";; *) echo 8.0;; esac; done\n';
const TRAIN = ['train', 'one-row.yaml', '--device', 'cuda', '--threads', '1'];

const space = workspace({ ...DIVIDED, 'nvidia-smi': SMI }, { RLR_CUDA: 'emulate', CUDA_VISIBLE_DEVICES: undefined });
chmodSync(join(space.folder, 'nvidia-smi'), 0o755);
space.environment.PATH = `${space.folder}:${process.env.PATH}`;
const on = (ranks, ...variables) => ['env', 'GPUS=0 1 2', ...variables, ...mpirun(ranks)];

describe(
  'ranks on GPUs',
  { ...needs(canEmulate() && hasMpi(), `the CUDA emulator, and ${MPI_NEEDS}`), timeout: 600_000 },
  () => {
    for (const [precision, fault, cause] of [
      ['mixed', 'GPUS=0', 'some ranks share a GPU'],
      ['float32', 'RLR_EMULATE_NCCL=absent', 'rank 1 has no NCCL'],
    ]) {
      test(`${precision}: by NCCL, and then through the host since ${cause}, they give the files of one`, async () => {
        const args = [...TRAIN, '--set', `train.precision=${precision}`];
        const one = await space.json(...args, '--name', `${precision}-alone`);
        const begun = await jsonOn(space, on(3), ...args, '--set', 'train.steps=2', '--name', precision);
        assert.match(begun.stderr, /^Gradients go from GPU to GPU, by NCCL 2\.32\.3\.$/m);
        const resumed = await jsonOn(space, on(2, fault), 'resume', precision, '--steps', '4', ...TRAIN.slice(2));
        assert.match(resumed.stderr, new RegExp(`^Gradients go through the host, since ${cause}`, 'm'));
        assertSameBits(resumed, one);
      });
    }

    test('blending, a trial step and a fresh optimizer give the bits of one', () =>
      assertSameExercise(space, on(2), 'cuda'));

    for (const [fault, message] of [
      ['wrong', /error: rank 1 failed: NCCL: a trial sum came out wrong.*RLR_NCCL=0/],
      ['fail', /error: rank 1 failed: NCCL: the emulator refused/],
      ['kill', /error: rank 1 on \S+ was killed or cut off/],
    ]) {
      test(`the fault "${fault}" ends the job, though rank 0 waits in a collective`, async () => {
        const { code, stderr } = await launch(space, on(2, `RLR_EMULATE_NCCL=${fault}`), ...TRAIN, '--name', fault)
          .done;
        assert.notEqual(code, 0);
        assert.match(stderr, message);
      });
    }
  },
);

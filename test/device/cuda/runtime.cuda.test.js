// The cache of compiled kernels, when it is damaged or cannot be written.
import assert from 'node:assert/strict';
import { copyFileSync, readdirSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { mock, test } from 'node:test';
import { BINARY, compiled, generalKernels } from '../../../dist/device/cuda/compile.js';
import { openRuntime, Runtime } from '../../../dist/device/cuda/runtime.js';
import { scratch } from '../../support/scratch.js';
import { needsCuda } from './support.js';

const SET = generalKernels('bfloat16');

/** A cache that holds SET, compiled by copying. `load` is as in a new process, and tells whether it checked them. */
async function filledCache() {
  const { gpu, facts, toolchain: real } = await openRuntime();
  const good = join(await compiled(real, SET), BINARY);
  const toolchain = { folder: scratch(), identity: 0, compile: mock.fn(async (_, to) => copyFileSync(good, to)) };
  const load = async () => {
    const check = mock.fn();
    await new Runtime(gpu, facts, toolchain).load(SET, check);
    return check.mock.callCount() > 0;
  };
  return { toolchain, folder: await compiled(toolchain, SET), load };
}

const DAMAGE = { empty: (file) => writeFileSync(file, ''), missing: (file) => rmSync(file) };

for (const [name, damage] of Object.entries(DAMAGE)) {
  test(`a binary that is ${name} is compiled again, once`, needsCuda, async () => {
    const { toolchain, folder, load } = await filledCache();
    damage(join(folder, BINARY));
    assert.deepEqual([await load(), await load()], [true, false]);
    assert.equal(toolchain.compile.mock.callCount(), 2);
    assert.equal(readdirSync(toolchain.folder).length, 1);
  });
}

test('a binary that does not load even then is refused', needsCuda, async () => {
  const { toolchain, folder, load } = await filledCache();
  DAMAGE.empty(join(folder, BINARY));
  toolchain.compile = async (_, binary) => DAMAGE.empty(binary);
  await assert.rejects(load(), { name: 'UserError', message: /did not load, even when compiled again/ });
});

test('where a passed check cannot be recorded, the kernels are used, and checked each time', needsCuda, async () => {
  const { folder, load } = await filledCache();
  await load();
  const [marker] = readdirSync(folder).filter((name) => name.startsWith('checked-'));
  // Permissions would not stop root from writing it.
  rmSync(join(folder, marker));
  symlinkSync(join(folder, 'absent', 'file'), join(folder, marker));
  assert.deepEqual([await load(), await load()], [true, true]);
});

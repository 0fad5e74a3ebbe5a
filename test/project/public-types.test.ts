import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { test } from 'node:test';
import typescript from 'typescript';
import { root } from '../support/needs.js';

test("the library's types need no package's but TypeBox's and Node's", () => {
  const files = new Set([join(root, 'dist/index.d.ts')]);
  const packages = new Set();
  for (const file of files) {
    for (const { fileName } of typescript.preProcessFile(readFileSync(file, 'utf8')).importedFiles) {
      if (fileName.startsWith('.')) files.add(join(dirname(file), fileName.replace(/\.js$/, '.d.ts')));
      else if (!fileName.startsWith('node:')) packages.add(fileName);
    }
  }
  assert.deepEqual([...packages], ['@sinclair/typebox']);
});

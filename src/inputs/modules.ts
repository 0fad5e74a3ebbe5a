// A user's module is its file together with the project's own files that it imports, directly or not.
import { readFileSync, realpathSync } from 'node:fs';
import { basename, dirname, relative, sep } from 'node:path';
import { fileURLToPath } from 'node:url';
import type { Plugin } from 'esbuild';
import { hashValue } from '../util/hash.js';
import { mayImport } from '../util/own-name.js';
import { packagePath } from '../util/paths.js';
import { importUserModule } from '../util/user-module.js';
import { hashPath } from './content.js';

/** By names that hold wherever the project lies. */
export type FileHashes = Record<string, string>;

const SCRIPT = /\.[cm]?[jt]sx?$/;
const isInstalled = (path: string): boolean =>
  path.split(sep).includes('node_modules') || path.startsWith(packagePath('dist', sep));

/** A bundler follows only the global `require`, so the calls of one that `createRequire` made are turned into that. */
function withGlobalRequire(source: string): string {
  const made = /\b(const|let|var)\s+(\w+)\s*=(?=\s*(?:\w+\.)?createRequire\()/g;
  const names = [...source.matchAll(made)].map(([, , name]) => name!);
  const callee = [String.raw`createRequire\(import\.meta\.\w+\)`, ...names].join('|');
  return source
    .replace(made, '$1 $2$$ =')
    .replace(new RegExp(String.raw`\b(?:${callee})\((?=\s*['"\`])`, 'g'), 'require(');
}

async function scriptImports(entry: string): Promise<string[]> {
  if (!mayImport(entry)) return [];
  const found = new Set<string>();
  const recorder: Plugin = {
    name: 'own files',
    setup(build) {
      build.onResolve({ filter: /^file:/ }, ({ path, kind, resolveDir }) =>
        build.resolve(fileURLToPath(path), { kind, resolveDir }),
      );
      build.onLoad({ filter: /./, namespace: 'file' }, ({ path }) => {
        const isOwn = path === entry || !isInstalled(path);
        if (isOwn) found.add(path);
        if (!isOwn || !SCRIPT.test(path)) return { contents: '', loader: 'empty' };
        return { contents: withGlobalRequire(readFileSync(path, 'utf8')), loader: 'default' };
      });
    },
  };
  const { build } = await import('esbuild');
  const settings = { bundle: true, write: false, platform: 'node', format: 'esm', logLevel: 'silent' } as const;
  await build({ ...settings, entryPoints: [entry], external: ['rlr'], plugins: [recorder] }).catch((error: unknown) => {
    // What will not bundle, such as an optional import that is absent, may well run. Every file has been seen by then.
    if (!found.has(entry)) throw error;
  });
  return [...found];
}

const reported = new Map<string, readonly string[]>();

/**
 * Only the interpreter that has loaded a Python module knows where it lies and where its imports lead, so its worker
 * says. The first of `imports` is the module's own file.
 */
export const reportImports = (file: string, imports: readonly string[]): void => void reported.set(file, imports);

/** The hashes of a file or a folder, and of what it imports if it is a module. */
export async function hashWithImports(path: string): Promise<FileHashes> {
  const own = reported.get(path)?.[0] ?? path;
  const hashes: FileHashes = { [basename(path)]: await hashPath(own) };
  const entry = realpathSync(own);
  const imports = reported.get(path) ?? (SCRIPT.test(path) ? await scriptImports(entry) : []);
  for (const file of imports.filter((other) => other !== entry).sort()) {
    // What lies outside the module's folder may stay behind when the project moves, so the way to it is left out.
    const name = relative(dirname(entry), file).replace(/^\.\.\/.*\//, '../');
    const hash = await hashPath(file);
    hashes[name] = Object.hasOwn(hashes, name) ? hashValue([hashes[name], hash]) : hash;
  }
  return hashes;
}

const firstLoaded = new Map<string, string>();

/** Node loads a file once, so a program that outlives an edit would run the old code under the new one's hash. */
export async function importAsItStands(file: string): Promise<Record<string, unknown>> {
  const hash = hashValue(await hashWithImports(file));
  if (!firstLoaded.has(file)) firstLoaded.set(file, hash);
  return importUserModule(file, hash !== firstLoaded.get(file));
}

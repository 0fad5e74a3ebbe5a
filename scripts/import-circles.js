// A rule for eslint: no files import each other in a circle. Types and dynamic imports count.
import { readFileSync, statSync } from 'node:fs';
import { dirname, relative, resolve } from 'node:path';
import typescript from 'typescript';

/** The project's own files that `source` imports, each with its place in the text. */
const importsIn = (source, file) =>
  typescript
    .preProcessFile(source)
    .importedFiles.filter(({ fileName }) => fileName.startsWith('.'))
    .map(({ fileName, pos }) => ({ file: resolve(dirname(file), fileName.replace(/\.js$/, '.ts')), pos }));

const known = new Map();

/** An editor keeps the linter running, so a file is read again when it has changed. */
function importsOf(file) {
  const changed = statSync(file, { throwIfNoEntry: false })?.mtimeMs;
  if (changed === undefined) return [];
  if (known.get(file)?.changed !== changed)
    known.set(file, { changed, imports: importsIn(readFileSync(file, 'utf8'), file) });
  return known.get(file).imports;
}

/** The shortest chain of imports from `start` to `goal`. It passes by the files in `seen`, and adds to them. */
function chainOf(start, goal, seen) {
  const chains = [[start]];
  for (const chain of chains) {
    const last = chain.at(-1);
    if (last === goal) return chain;
    if (seen.has(last)) continue;
    seen.add(last);
    for (const { file } of importsOf(last)) chains.push([...chain, file]);
  }
  return undefined;
}

export const importCircles = {
  create: (context) => ({
    Program() {
      const { filename, sourceCode, cwd } = context;
      const seen = new Set();
      for (const { file, pos } of importsIn(sourceCode.text, filename)) {
        const chain = chainOf(file, filename, seen);
        if (!chain) continue;
        const names = [filename, ...chain].map((path) => relative(cwd, path));
        const message = `These files import each other in a circle: ${names.join(' > ')}.`;
        return context.report({ loc: sourceCode.getLocFromIndex(pos), message });
      }
    },
  }),
};

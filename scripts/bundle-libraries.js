// The second half of `npm run build`. The libraries that every command needs come as some 400 small files, and opening
// those took Node longer than all the rest of its start. So each file of src/util/libraries/ is built as one bundle.
import { existsSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { buildSync } from 'esbuild';

const root = join(import.meta.dirname, '..');

// tsc leaves what it built from a file that is gone, and in a seam's folder that would be taken for a part.
for (const file of readdirSync(join(root, 'dist'), { recursive: true })) {
  const source = file.replace(/\.(d\.ts|js)$/, '.ts');
  if (source !== file && !existsSync(join(root, 'src', source))) rmSync(join(root, 'dist', file));
}

function licenceOf(folder) {
  const file = readdirSync(join(root, folder)).find((name) => /^licen[cs]e/i.test(name));
  return `/*! ${folder.split('node_modules/').at(-1)}\n\n${readFileSync(join(root, folder, file), 'utf8')}*/\n`;
}

for (const name of readdirSync(join(root, 'src/util/libraries'))) {
  const { outputFiles, metafile } = buildSync({
    absWorkingDir: root,
    entryPoints: [join('src/util/libraries', name)],
    bundle: true,
    format: 'esm',
    platform: 'node',
    preserveSymlinks: true,
    metafile: true,
    write: false,
    // CommonJS libraries ask for Node's own modules by `require`.
    banner: { js: "import { createRequire } from 'node:module';\nconst require = createRequire(import.meta.url);" },
  });
  const packages = Object.keys(metafile.inputs).flatMap(
    (path) => /^.*node_modules\/(@.+?\/)?[^/]+/.exec(path)?.[0] ?? [],
  );
  const text = [...new Set(packages)].map(licenceOf).join('') + outputFiles[0].text;
  writeFileSync(join(root, 'dist/util/libraries', name.replace(/\.ts$/, '.js')), text);
}

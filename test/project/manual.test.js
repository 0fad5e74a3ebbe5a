// The manual's links, and the commands that it shows.
import assert from 'node:assert/strict';
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { test } from 'node:test';
import { buildProgram } from '../../dist/cli/main.js';
import { builtInNames } from '../../dist/recipe/library.js';
import { loadRecipe } from '../../dist/recipe/load.js';
import { root } from '../support/needs.js';

const read = (page) => readFileSync(join(root, page), 'utf8');
const chapters = readdirSync(join(root, 'docs')).flatMap((name) => (name.endsWith('.md') ? `docs/${name}` : []));
const pages = ['README.md', 'CONTRIBUTING.md', ...chapters];
const withoutBlocks = (page) => read(page).replace(/^```.*?^```/gms, '');

function linksOf(page) {
  const prose = withoutBlocks(page).replace(/`[^`\n]*`/g, '');
  return [...prose.matchAll(/\]\((?!https?:)([^)#\s]*)(?:#([^)\s]+))?\)/g)].map(([, path, anchor]) => ({
    target: path ? join(dirname(page), path) : page,
    anchor,
  }));
}

/** As GitHub makes them. */
function anchorsOf(page) {
  const headings = withoutBlocks(page).match(/(?<=^#+ ).*/gm);
  return headings.map((heading) =>
    heading
      .toLowerCase()
      .replace(/[^\w -]/g, '')
      .replaceAll(' ', '-'),
  );
}

/** The words after `rlr` of each command in a shell block or a code span. */
function commandsOf(page) {
  const blocks = read(page).match(/^```sh\n.*?^```/gms) ?? [];
  const lines = blocks.flatMap((block) => block.replace(/\\\n| +#.*/g, '').split(/\n|&&/));
  const spans = withoutBlocks(page).match(/(?<=`)rlr [^`\n]*(?=`)/g) ?? [];
  return [...lines, ...spans]
    .flatMap((line) => /(?<=(?:^| )rlr )[a-z].*/.exec(line) ?? [])
    .map((command) => command.match(/('[^']*'|"[^"]*"|\S)+/g).map((word) => word.replace(/^(['"])(.*)\1$/, '$2')));
}

test('every link leads to a file, and to a heading that it has', () => {
  const anchors = new Map(pages.map((page) => [page, anchorsOf(page)]));
  const leadsNowhere = ({ target, anchor }) =>
    !existsSync(join(root, target)) || (anchor && !anchors.get(target)?.includes(anchor));
  const broken = pages.flatMap((page) =>
    linksOf(page)
      .filter(leadsNowhere)
      .map((link) => ({ page, ...link })),
  );
  assert.deepEqual(broken, []);
});

test('the README leads to every page', () => {
  const linked = linksOf('README.md').map(({ target }) => target);
  assert.deepEqual(
    chapters.filter((page) => !linked.includes(page)),
    [],
  );
});

test('every command shown exists with its flags, and its built-in recipe resolves', async () => {
  const [recipes, methods] = [builtInNames('recipe'), builtInNames('method')];
  let resolved = 0;
  // The generated pages have tests of their own.
  for (const page of ['README.md', ...chapters].filter((name) => !read(name).startsWith('<!--'))) {
    for (const [name, ...words] of commandsOf(page)) {
      const shown = `${page}: rlr ${name} ${words.join(' ')}`;
      const command = buildProgram().commands.find((one) => one.name() === name);
      assert.ok(command, shown);
      for (const word of words.filter((one) => /^--[a-z]/.test(one)))
        assert.ok(
          command.options.some(({ long }) => long === word.split('=')[0]),
          `${shown} has no ${word}`,
        );

      const valuesOf = (flag) => words.filter((_, at) => words[at - 1] === flag);
      const request = { recipe: words[0], with: valuesOf('--with'), set: valuesOf('--set') };
      const needsTheReader = /<|\.\/|\.yaml|=N\b/.test(words.join(' '));
      if (!['train', 'sweep'].includes(name) || !/^[a-z]/.test(words[0] ?? '') || needsTheReader) continue;
      assert.ok(recipes.includes(request.recipe) && request.with.every((one) => methods.includes(one)), shown);
      await assert.doesNotReject(loadRecipe(request), shown);
      resolved++;
    }
  }
  assert.ok(resolved >= 30);
});

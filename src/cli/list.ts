import type { Command } from 'commander';
import type { Listings, ListKind } from '../recipe/list.js';
import { command } from './flags.js';
import type { CommonFlags } from './flags.js';
import { print, table } from './output.js';

function describeList({ recipes, methods, parts, benches = [] }: Partial<Listings>): string[] {
  if (recipes) return table([['recipe', 'title'], ...recipes.map(({ name, title }) => [name, title])]);
  if (methods?.length === 0) return ['No method is built in. Lay one of your own over a recipe with: --with <file>'];
  if (methods) {
    return table([
      ['method', 'demo', 'fidelity', 'title'],
      ...methods.map(({ name, demo, fidelity, title }) => [name, demo ?? '-', fidelity ?? '-', title]),
    ]);
  }
  if (parts)
    return table([['seam', 'type', 'summary'], ...parts.map(({ seam, type, summary }) => [seam, type, summary])]);
  return table([
    ['bench', 'problems', 'temperature', 'max tokens', 'summary'],
    ...benches.map((bench) =>
      [bench.name, bench.problems, bench.temperature, bench.max_tokens, bench.summary].map(String),
    ),
  ]);
}

export function listCommand(): Command {
  return command('list', 'list what is built in')
    .argument('<what>', 'recipes, methods, parts or benches')
    .option('--all', 'also list the demo recipes and the generated benches')
    .showHelpAfterError('It lists recipes, methods, parts or benches.')
    .action(async (kind: ListKind, flags: CommonFlags & { all?: boolean }) => {
      const { list } = await import('../recipe/list.js');
      const hides = !flags.all && (kind === 'recipes' || kind === 'benches');
      const rest = hides ? [`\n--all also lists the small ${kind} that demos and tests use.`] : [];
      print(flags, list(kind, flags), (listed) => [...describeList(listed), ...rest]);
    });
}

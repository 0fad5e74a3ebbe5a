// What may come next on a command line. The kind of an argument is read from how its command describes it.
import { readdirSync } from 'node:fs';
import type { Argument, Command, Option } from 'commander';
import type { Run } from '../store/runs.js';

const WORD = /(?:\\.?|"(?:\\.|[^"\\])*"?|'[^']*'?|[^\s\\"'])+/gs;
const unquoted = (word: string): string =>
  word.replace(
    /\\(.?)|"((?:\\.|[^"\\])*)"?|'([^']*)'?/gs,
    (_, ...parts: (string | undefined)[]) => parts[0] ?? parts[1] ?? parts[2]!,
  );

/** The last is the one being typed, and may be empty. */
function wordsOf(line: string): string[] {
  const words = line.match(WORD) ?? [];
  return [...words, ...(words.length > 0 && line.endsWith(words.at(-1)!) ? [] : [''])].map(unquoted);
}

interface Situation {
  word: string;
  store?: string;
}
type Source = (situation: Situation) => Promise<readonly string[]>;

/** Creates no store. */
async function runsIn({ store }: Situation): Promise<Run[]> {
  const [{ withStore }, { listRuns }] = await Promise.all([import('../store/store.js'), import('../store/runs.js')]);
  return withStore({ store }, 'read', listRuns);
}

const runs: Source = async (situation) => (await runsIn(situation)).map(({ name }) => name);
const groups: Source = async (situation) => (await runsIn(situation)).flatMap(({ group }) => group ?? []);

/** What follows a run's `@`, once that is typed. */
const points: Source = async (situation) => {
  if (!situation.word.includes('@')) return [];
  const { listCheckpoints } = await import('../store/checkpoints.js');
  return (await runsIn(situation)).flatMap(({ name, folder, recipe }) => {
    if (!situation.word.startsWith(`${name}@`)) return [];
    const steps = listCheckpoints(folder).map(({ step }) => step);
    return ['best', 0, ...steps, ...recipe.stages.map((stage) => stage.name)].map((at) => `${name}@${at}`);
  });
};

const builtIn =
  (kind: 'recipe' | 'method'): Source =>
  async () =>
    (await import('../recipe/library.js')).builtInNames(kind);
const filesLike =
  (pattern: RegExp): Source =>
  () =>
    Promise.resolve(readdirSync('.').filter((name) => pattern.test(name)));
const benches: Source = async () => [...(await import('../data/spec.js')).BENCH_NAMES, 'validation', 'test'];

/** By the name of an argument, or of an option's value. */
const SOURCES: [RegExp, Source[]][] = [
  [/^(recipes?)$/, [builtIn('recipe'), filesLike(/\.ya?ml$/)]],
  [/^method$/, [builtIn('method')]],
  [/^bench$/, [benches, filesLike(/\.(jsonl|csv|tsv|parquet)$/)]],
  [/^runs?$/, [runs]],
  [/^group$/, [groups]],
  [/^(models?|subject|scorer)$/, [runs, points]],
  [/^subjects$/, [runs, groups, points]],
];

/** As in "recipes, methods or parts (default: ...)". */
const LISTED = /^\w+(?:, \w+)+ or \w+(?= \(|$)/;

async function valuesOf(taker: Argument | Option, situation: Situation): Promise<readonly string[]> {
  const listed = taker.argChoices ?? LISTED.exec(taker.description)?.[0].split(/, | or /);
  if (listed) return listed;
  // A flag's own name counts too, but `--name <run>` is for a name that no run has yet.
  const names = 'flags' in taker ? [taker.name(), /<(\w+)>/.exec(taker.flags)?.[1] ?? ''] : [taker.name()];
  const [, sources = []] =
    SOURCES.find(([pattern]) => names[0] !== 'name' && names.some((name) => pattern.test(name))) ?? [];
  // A damaged store is for a command to explain.
  return (await Promise.all(sources.map((source) => source(situation).catch(() => [])))).flat();
}

async function candidates(program: Command, words: string[]): Promise<readonly string[]> {
  const [word, [, name, ...before]] = [words.at(-1)!, words.slice(0, -1)];
  const command = name === undefined ? program : program.commands.find((one) => one.name() === name);
  const commands = program.commands.map((one) => one.name());
  if (!command) return name === 'help' ? commands : [];
  const optionOf = (flag: string): Option | undefined =>
    command.options.find(({ long, short }) => flag === long || flag === short);
  let [taker, store, position]: [Option | undefined, string | undefined, number] = [undefined, undefined, 0];
  for (const one of before) {
    const option = one.startsWith('-') ? optionOf(one) : undefined;
    if (taker?.long === '--store' || one.startsWith('--store=')) store = one.replace(/^--store=/, '');
    if (!taker && !one.startsWith('-')) position++;
    taker = option?.required || option?.optional ? option : undefined;
  }
  const [, flag] = /^(--[\w-]+)=/.exec(word) ?? [];
  if (flag) taker = optionOf(flag);
  else if (word.startsWith('-') && !taker?.required)
    return command
      .createHelp()
      .visibleOptions(command)
      .flatMap(({ long }) => long ?? []);
  if (command === program) return commands;
  const last = command.registeredArguments.at(-1);
  const argument = command.registeredArguments[position] ?? (last?.variadic ? last : undefined);
  const asked = taker ?? (flag ? undefined : argument);
  // An option's value may be a list with commas.
  const lead = taker ? /^(--[\w-]+=)?(.*,)?/s.exec(word)![0] : '';
  const values = asked ? await valuesOf(asked, { word: word.slice(lead.length), store }) : [];
  return values.map((value) => lead + value);
}

/** bash says which `piece` it will replace, and inserts the answer as it stands. The other shells quote it themselves. */
export async function complete(program: Command, line: string, piece?: string): Promise<string[]> {
  const words = wordsOf(line);
  const word = words.at(-1)!;
  const found = [...new Set(await candidates(program, words))].filter(
    (one) => one.startsWith(word) && !/\p{C}/u.test(one),
  );
  if (piece === undefined) return found;
  const kept = Math.max(0, word.length - unquoted(piece).length);
  return found.map((one) => one.slice(kept).replace(/[^\p{L}\p{N}_.,+=@:/-]/gu, '\\$&'));
}

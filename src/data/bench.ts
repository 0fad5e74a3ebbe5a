// Benches: held-out problems with the settings that they are always asked under.
import { resolve } from 'node:path';
import { noAnswer } from '../grade/types.js';
import { UserError } from '../util/errors.js';
import { firstItems, toArray } from '../util/lazy-list.js';
import type { Supervision } from '../util/reporter.js';
import { ownBenchName, recordedTemplate } from './asking.js';
import { benchBehind, isPublicBench, isPublicDataset, PUBLIC_BENCHES, PUBLIC_DATASETS } from './catalog.js';
import type { Settings } from './catalog.js';
import { allGenerated, findGenerated, GENERATED_BENCHES } from './generated.js';
import { ORDER_COLUMN } from './judging-spec.js';
import { textOf } from './names.js';
import type { ProblemSet } from './problem-set.js';
import { dialectOf } from './read/dialect.js';
import type { Dialect } from './read/dialect.js';
import { BENCH_NAMES, GYM_TASK } from './spec.js';
import type { Reading, SourceSpec } from './spec.js';
import type { Bench, HeldOutSplit, Problem, Task } from './types.js';

const FOR_OWN_DATA = { temperature: 0, maxTokens: 1024, samples: 1 };
const FACET_NAME = /^(subject|level|type|category|topic|difficulty|data_source)$/i;
const MOST_FACET_VALUES = 30;

type Asking = Omit<Settings, 'facets'> & Partial<Settings>;

function facetsOf(problems: readonly Problem[]): string[] {
  const names = Object.keys(problems[0]?.columns ?? {}).filter((name) => FACET_NAME.test(name));
  return names.filter((name) => {
    const { size } = new Set(problems.map(({ columns }) => textOf(columns[name])));
    return size > 1 && size <= MOST_FACET_VALUES;
  });
}

function benchOf(
  name: string,
  problems: Problem[],
  { check: given, checker, rejected }: Pick<Task, 'check' | 'checker' | 'rejected'>,
  { template, temperature, maxTokens, samples, facets = facetsOf(problems) }: Asking,
): Bench {
  const check = given ?? (() => noAnswer('nothing checks answers'));
  return { name, problems, rejected, check, checker, template, temperature, maxTokens, samples, facets };
}

async function toBench(name: string, set: ProblemSet, asking: Asking): Promise<Bench> {
  const check = (await import('./checkers.js')).CHECKERS[set.checker];
  const problems = toArray(set.entries).map(({ problem }) => problem);
  if (set.checker === 'tests') await (await import('./tests.js')).requireRunnable(problems[0]!);
  return benchOf(name, problems, { ...set, check }, asking);
}

async function loadFileBench(
  source: string,
  supervision: Supervision,
  dialect: Dialect,
  like?: SourceSpec,
): Promise<Bench> {
  const { loadLike, refuseUnknownName } = await import('./own-data.js');
  refuseUnknownName(source, 'bench', BENCH_NAMES);
  const name = source.includes('://') ? source : resolve(source);
  if (like?.judging) {
    const { fields, map, python, template, system, judging } = like;
    const spec = { source: name, fields, map, python, template, system, judging, ...dialect };
    const task = await (await import('./task.js')).loadSource(spec, supervision, true);
    return { ...benchFromTask({ ...task, test: task.train }, 'test', spec), name, rejected: task.rejected };
  }
  const { set, reading } = await loadLike(name, { ...like, ...dialect }, supervision);
  return toBench(name, set, { ...FOR_OWN_DATA, template: recordedTemplate(reading) });
}

/** Other benches keep their problems as they are, so that their scores compare across runs. */
const running = (name: string, like?: SourceSpec): Reading =>
  benchBehind(name)?.checker === 'tests' ? { sandbox: like?.sandbox } : {};

/**
 * `like` is the run's dataset. Its way of reading and asking applies to a file, never to a built-in bench,
 * which takes only its `sandbox`.
 */
export async function loadBench(
  nameOrPath: string,
  supervision: Supervision,
  like?: SourceSpec,
  dialect: Dialect = {},
): Promise<Bench> {
  const [, base = '', suffix] = /^(.*?)(?::(validation|test))?$/s.exec(nameOrPath) ?? [];
  const split = suffix === 'validation' ? 'validation' : 'test';
  const [, family = base, low, high = low] = /^(.+)@(\d+)(?:-(\d+))?$/.exec(base) ?? [];
  const generator = await findGenerated(family);
  if (generator && (generator.graded || !low))
    return generator.task(low ? [Number(low), Number(high)] : undefined).bench!(split);
  if (GYM_TASK.test(base)) {
    const spec = like?.source === base ? like : { source: base, python: like?.python, sandbox: like?.sandbox };
    return benchFromTask(await (await import('./task.js')).loadSource(spec, supervision), split, spec);
  }
  if (isPublicDataset(base) && split === 'validation') {
    const { load } = await (await import('./public.js')).openPublicDataset(base, running(base, like), supervision);
    return toBench(nameOrPath, await load(split), PUBLIC_BENCHES[PUBLIC_DATASETS[base].bench]);
  }
  const name = isPublicDataset(base) && suffix ? PUBLIC_DATASETS[base].bench : base;
  if (isPublicBench(name) && split === 'test') {
    const set = await (await import('./public.js')).loadPublicBench(name, running(name, like), supervision);
    return toBench(name, set, PUBLIC_BENCHES[name]);
  }
  return loadFileBench(nameOrPath, supervision, { ...dialectOf(like ?? {}), ...dialectOf(dialect) }, like);
}

/** A task's own held-out problems, asked as the recipe asks them. A built-in's keep their built-in bench's name. */
export function benchFromTask(task: Task, split: HeldOutSplit, spec: SourceSpec): Bench {
  const { source, judging } = spec;
  const problems = firstItems(task[split]);
  if (problems.length === 0) {
    throw new UserError(
      `${task.name} has no ${split} problems. Set dataset.${split} to a fraction, a count or a file.`,
    );
  }
  if (task.bench) return task.bench(split);
  const builtIn = benchBehind(source);
  const name = ownBenchName(task.name, spec, split);
  const template = recordedTemplate(spec);
  const facets = builtIn?.facets ?? [...(judging ? [ORDER_COLUMN] : []), ...facetsOf(problems)];
  return benchOf(name, problems, { ...task, rejected: [] }, { ...(builtIn ?? FOR_OWN_DATA), template, facets });
}

/** Reads and downloads nothing. */
export function describeBenches(names = BENCH_NAMES) {
  return names.map((name) => {
    const [base = '', split] = name.split(':');
    const generated = GENERATED_BENCHES.find((one) => one === base);
    const generator = generated && allGenerated()[generated];
    const summary = split ? `The validation split of ${base}` : (generator ?? benchBehind(base)!).summary;
    const bench = generator?.task().bench!(split ? 'validation' : 'test') ?? benchBehind(base)!;
    const { problems, temperature, maxTokens } = bench;
    const all = typeof problems === 'number' ? problems : problems.length;
    const count = split && isPublicDataset(base) ? PUBLIC_DATASETS[base].validation : all;
    return { name, summary, problems: count, temperature, maxTokens };
  });
}

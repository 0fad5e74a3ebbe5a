// An algorithm only passes its options on to parts. To find where one ends up, it is given a value that nothing else has.
import { describePlace, UserError } from '../util/errors.js';
import type { Place } from '../util/errors.js';
import { controllersIn, forEachOption, locateNumber, redirect, writtenAt } from './controllers.js';
import { Merger } from './merge.js';
import { copyOf, originOf } from './origins.js';
import type { Tree } from './origins.js';
import { presetOfAlgorithm } from './resolve-part.js';

interface Trace {
  /** The paths in the preset that take the option's value. */
  targets: string[];
  /** Those of them that the recipe neither sets itself nor removes. */
  reached: string[];
}

function pathsHolding(tree: Tree, marker: number): string[] {
  const paths: string[] = [];
  forEachOption(tree, (container, key, path) => container[key] === marker && paths.push(path));
  return paths;
}

async function traced(written: Tree, paths: readonly string[]) {
  const trial = structuredClone({ algorithm: written.algorithm });
  const markers = paths.map((path, index) => {
    const { container, keys } = locateNumber(trial, path);
    return (container[keys.at(-1)!] = Math.E + index);
  });
  const preset = await presetOfAlgorithm(trial.algorithm as Tree);
  // A preset's rewards are not merged, but added to the recipe's own.
  const merged = { ...copyOf(preset), rewards: undefined };
  new Merger().merge(merged, written);
  const traces = markers.map((marker): Trace => {
    const [targets, left] = [pathsHolding(preset, marker), pathsHolding(merged, marker)];
    const reaches = (path: string): boolean =>
      path.startsWith('rewards.') ? !writtenAt(written, path) : left.includes(path);
    return { targets, reached: targets.filter(reaches) };
  });
  return { preset, traces };
}

function refuseOverruled(written: Tree, path: string, { targets: [target], reached }: Trace, place?: Place): void {
  if (target === undefined || reached.length > 0) return;
  const origin = writtenAt(written, target)?.origin;
  const cause = origin
    ? `${describePlace(origin)} sets ${target} itself. Set ${target} instead`
    : `the recipe has no ${target}. Leave it out`;
  throw new UserError(`${path} has no effect, since ${cause}.`, place);
}

/**
 * The preset of a stage's algorithm, with the controllers of its options pointed at the parts that take them. It refuses
 * an option that is steered or has a `--set` of its own, and that a higher layer overrules.
 */
export async function expandAlgorithm(written: Tree): Promise<Tree> {
  const steered = controllersIn(written).flatMap((spec) =>
    (Array.isArray(spec.sets) ? spec.sets : [])
      .filter((path) => /^algorithm\./.test(path))
      .map((path) => ({ spec, path })),
  );
  const paths = steered.map(({ path }) => path);
  const { preset, traces } = await traced(written, paths);
  steered.forEach(({ spec, path }, index) => {
    const trace = traces[index]!;
    if (trace.targets.length === 0) throw new UserError(`${path} cannot change during a run.`, originOf(spec, 'sets'));
    redirect(written, spec, path, trace.reached);
    refuseOverruled(written, path, trace, originOf(spec, 'sets'));
  });

  const given = new Map<string, Place>();
  forEachOption({ algorithm: written.algorithm }, (container, key, path) => {
    const origin = originOf(container, key);
    if (typeof container[key] === 'number' && origin?.file.startsWith(`--set ${path}=`) && !paths.includes(path))
      given.set(path, origin);
  });
  const { traces: ofGiven } = await traced(written, [...given.keys()]);
  [...given].forEach(([path, origin], at) => refuseOverruled(written, path, ofGiven[at]!, origin));
  return preset;
}

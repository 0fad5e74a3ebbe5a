// Where the native binding is: built by `rlr link-tensorflow`, or else installed by npm with its own libtensorflow.
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { dirname, join, resolve } from 'node:path';
import { cachePath } from '../../util/paths.js';

export const PACKAGE = '@tensorflow/tfjs-node-gpu';
export const FILES = { binding: 'tfjs_binding.node', restart: 'restart.node', record: 'link.json' };
export const LINK_ADVICE = 'build the binding with `rlr link-tensorflow <folder>` (see docs/gpu.md)';

export interface LinkRecord {
  /** The folder that it was built against. */
  libtensorflow: string;
  /** A C++ library, newer than the system's, that has to be loaded before Node's own. */
  preload?: string;
}

export interface Installation extends Partial<LinkRecord> {
  binding: string;
}

export const require = createRequire(import.meta.url);

export const linkFolder = (): string => resolve(process.env.RLR_TENSORFLOW || cachePath('tensorflow'));

/** npm removes the package when its installer's download fails. */
export function packageFolder(): string | undefined {
  try {
    return dirname(require.resolve(`${PACKAGE}/package.json`));
  } catch {
    return undefined;
  }
}

function readRecord(): Partial<LinkRecord> {
  try {
    return JSON.parse(readFileSync(join(linkFolder(), FILES.record), 'utf8')) as LinkRecord;
  } catch {
    return {};
  }
}

export function findInstallation(): Installation | undefined {
  const linked = join(linkFolder(), FILES.binding);
  if (existsSync(linked)) return { ...readRecord(), binding: linked };
  const installed = packageFolder();
  if (!installed || !existsSync(join(installed, 'lib'))) return undefined;
  const builds = readdirSync(join(installed, 'lib')).map((name) => join(installed, 'lib', name, FILES.binding));
  const binding = builds.findLast((file) => existsSync(file));
  return binding ? { binding } : undefined;
}

export const lacksPreload = ({ preload }: Installation): boolean =>
  preload !== undefined && existsSync(preload) && !process.env.LD_PRELOAD?.split(/[: ]/).includes(preload);

export const environmentFor = (installation: Installation): NodeJS.ProcessEnv =>
  lacksPreload(installation)
    ? { ...process.env, LD_PRELOAD: [installation.preload, process.env.LD_PRELOAD].filter(Boolean).join(':') }
    : process.env;

/**
 * If the binding needs a library preloaded, starts this program again with it, as the same process: its id, signals
 * and streams stay. Call it before the program has done anything.
 */
export function restartForTensorflow(): void {
  const installation = findInstallation();
  if (!installation || !lacksPreload(installation)) return;
  const { restart } = require(join(linkFolder(), FILES.restart)) as {
    restart: (argv: string[], preload: string) => never;
  };
  restart([process.execPath, ...process.execArgv, ...process.argv.slice(1)], environmentFor(installation).LD_PRELOAD!);
}

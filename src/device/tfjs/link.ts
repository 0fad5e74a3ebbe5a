// `rlr link-tensorflow`: compiles tfjs-node-gpu's binding against a libtensorflow of the user's choice.
import { spawnSync } from 'node:child_process';
import {
  copyFileSync,
  existsSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  renameSync,
  rmSync,
  writeFileSync,
} from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join, resolve } from 'node:path';
import { RunError, UserError } from '../../util/errors.js';
import { nodeHeaders, packagePath } from '../../util/paths.js';
import type { Reporter } from '../../util/reporter.js';
import { FILES, linkFolder, PACKAGE, packageFolder, require } from './installation.js';
import type { LinkRecord } from './installation.js';
import { tryTensorflow } from './trial.js';

export interface LinkOptions {
  /** Holds `include/` and `lib/libtensorflow.so`, or is the `tensorflow` folder of the Python package. */
  libtensorflow: string;
  reporter?: Reporter;
}

export interface LinkResult {
  /** Where the binding now is. */
  folder: string;
  libtensorflow: string;
  version: string;
  gpu: boolean;
  /** What a program that uses rlr as a library needs in LD_PRELOAD. The command line sees to it by itself. */
  preload: string | null;
}

function run(purpose: string, command: string, args: string[], cwd: string): void {
  const { status, stderr, error } = spawnSync(command, args, { cwd, encoding: 'utf8', maxBuffer: 2 ** 26 });
  if (status === 0) return;
  const cause = error ? `could not run ${command} (${error.message})` : stderr.trim().split('\n').slice(-15).join('\n');
  throw new RunError(`${purpose} failed: ${cause}`);
}

const HEADER = 'include/tensorflow/c/eager/c_api.h';
// A libtensorflow archive or a conda environment; then the `tensorflow` folder of the Python package.
const LAYOUTS = [
  ['lib/libtensorflow.so', 'lib/libtensorflow_framework.so'],
  ['libtensorflow_cc.so.2', 'libtensorflow_framework.so.2'],
];

function librariesIn(folder: string): string[] {
  if (process.platform !== 'linux') throw new UserError('TensorFlow uses a GPU only on Linux, or in WSL.');
  const has = (file: string): boolean => existsSync(join(folder, file));
  const layout = LAYOUTS.find(([main]) => has(main!));
  const missing = !layout ? LAYOUTS.map(([main]) => main).join(' or ') : !has(HEADER) && HEADER;
  if (missing) throw new UserError(`${folder} is no libtensorflow folder: it has no ${missing}.`);
  // The loader's own lists are split at these.
  if (/[\s:]/.test(folder)) throw new UserError(`move ${folder} to a path without spaces or colons.`);
  return layout!.filter(has).map((file) => join(folder, file));
}

function bindingSources(scratch: string, reporter: Reporter | undefined): string {
  const installed = packageFolder();
  if (installed) return join(installed, 'binding');
  const manifest = require(packagePath('package.json')) as { optionalDependencies: Record<string, string> };
  const wanted = `${PACKAGE}@${manifest.optionalDependencies[PACKAGE]}`;
  reporter?.info(`Fetching the source of ${wanted} with npm.`);
  run(`Fetching ${wanted}`, 'npm', ['pack', '--ignore-scripts', '--prefer-offline', wanted], scratch);
  run(`Unpacking ${wanted}`, 'tar', ['-xzf', readdirSync(scratch)[0]!, 'package/binding'], scratch);
  return join(scratch, 'package', 'binding');
}

function compile(scratch: string, libtensorflow: string, libraries: string[], reporter?: Reporter): void {
  const [compiler = 'c++', ...own] = (process.env.CXX || 'c++').split(' ');
  const common = [...own, '-std=c++17', '-O2', '-fwrapv', '-w', '-shared', '-fPIC', '-I', nodeHeaders()];
  const sources = bindingSources(scratch, reporter);
  reporter?.info('Compiling the binding.');
  const binding = [
    ...['tfjs_backend.cc', 'tfjs_binding.cc'].map((file) => join(sources, file)),
    ...['-DNAPI_VERSION=8', '-I', join(libtensorflow, 'include'), '-o', FILES.binding],
    // As an RPATH, it also serves the libraries that libtensorflow loads.
    ...['-Wl,--disable-new-dtags', '-Xlinker', '-rpath', '-Xlinker', dirname(libraries[0]!)],
    ...libraries,
  ];
  run('Compiling the binding', compiler, [...common, ...binding], scratch);
  const restart = [packagePath('native', 'tensorflow', 'restart.cc'), '-o', FILES.restart];
  run('Compiling the binding', compiler, [...common, ...restart], scratch);
}

/** An earlier binding stays until the new one has proved that it computes. */
export function linkTensorflow(options: LinkOptions): LinkResult {
  const record: LinkRecord = { libtensorflow: resolve(options.libtensorflow) };
  const libraries = librariesIn(record.libtensorflow);
  const scratch = mkdtempSync(join(tmpdir(), 'rlr-binding-'));
  try {
    compile(scratch, record.libtensorflow, libraries, options.reporter);
    const tryIt = () => tryTensorflow({ ...record, binding: join(scratch, FILES.binding) });
    let trial = tryIt();
    const ownLibrary = join(record.libtensorflow, 'lib', 'libstdc++.so.6');
    if (trial.version === undefined && existsSync(ownLibrary)) {
      record.preload = ownLibrary;
      trial = tryIt();
    }
    if (trial.error) throw new RunError(`The binding was built, but TensorFlow does not work: ${trial.error}`);

    const folder = linkFolder();
    mkdirSync(folder, { recursive: true });
    writeFileSync(join(scratch, FILES.record), JSON.stringify(record));
    // Renaming leaves a running process the file that it has loaded.
    for (const file of [FILES.restart, FILES.record, FILES.binding]) {
      copyFileSync(join(scratch, file), join(folder, `${file}.${process.pid}`));
      renameSync(join(folder, `${file}.${process.pid}`), join(folder, file));
    }
    return { folder, ...record, version: trial.version!, gpu: trial.gpu, preload: record.preload ?? null };
  } finally {
    rmSync(scratch, { recursive: true, force: true });
  }
}

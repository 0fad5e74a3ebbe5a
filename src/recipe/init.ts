// `rlr init`: a commented starter recipe, or one that a TRL config becomes.
import { mkdirSync, readFileSync, realpathSync, writeFileSync } from 'node:fs';
import { basename, dirname, relative, resolve } from 'node:path';
import { pathToFileURL } from 'node:url';
import { isRecord } from '../util/collections.js';
import { codeOf, messageOf, UserError } from '../util/errors.js';
import { parseDocument, stringify, visit } from '../util/libraries/yaml.js';
import { packagePath } from '../util/paths.js';
import { readText } from '../util/read-text.js';
import { parseYaml } from './parse.js';
import type { Trainer } from './trl/config.js';
import { convert, trainerOf } from './trl/convert.js';
import type { Conversion } from './trl/convert.js';
import { describeConversion } from './trl/describe.js';

export interface InitOptions {
  file?: string;
  /** A YAML config of TRL's, to convert. */
  from?: string;
  /** The trainer that it is for. By default, its keys or its path say. */
  trainer?: Trainer;
  /** The devices that TRL ran it on. By default its `num_processes`, or 1. */
  processes?: number;
}

export interface InitResult {
  /** The absolute path of the new recipe. */
  file: string;
  /** Of a converted config. */
  from?: Omit<Conversion, 'recipe'>;
}

/** Relative where rlr lies inside the folder, so that the two can move together. An editor reads up to the first space. */
function schemaAddress(folder: string): string {
  const schema = packagePath('recipe.schema.json');
  const path = relative(realpathSync(folder), schema);
  return /^\.\.|[\s%#?]/.test(path) ? pathToFileURL(schema).href : `./${path}`;
}

function converted(file: string, { trainer, processes }: InitOptions, folder: string) {
  const given = parseYaml(readText(file), { file, folder });
  if (!isRecord(given)) throw new UserError("a config of TRL's is a map of keys, such as learning_rate.", { file });
  if (['actor_rollout_ref', 'rollout', 'train', 'extends'].some((key) => key in given))
    throw new UserError("this is no config of TRL's. For verl's keys, see docs/from-trl.md.", { file });
  const { recipe, ...from } = convert(given, trainer ?? trainerOf(given, file), folder, processes);
  const document = parseDocument(stringify(recipe, { aliasDuplicateObjects: false }));
  visit(document, {
    Map(_, node, above) {
      node.flow = above.length > 3 && JSON.stringify(node).length < 100;
    },
  });
  const comments = describeConversion(from).map((line) => `# ${line}`.trimEnd());
  return { from, body: `#\n${comments.join('\n')}\n\n${document.toString({ flowCollectionPadding: false })}` };
}

/** Never overwrites. */
export function init(options: InitOptions = {}): InitResult {
  const { file = 'recipe.yaml' } = options;
  const path = resolve(file);
  if (!/\.ya?ml$/i.test(path)) throw new UserError('a recipe is a YAML file, so end its name with .yaml.', { file });
  if (options.from === undefined && (options.trainer ?? options.processes))
    throw new UserError('--trainer and --processes describe a config, so name one with --from.');
  const { from, body } = options.from === undefined ? {} : converted(options.from, options, dirname(path));
  const starter = readFileSync(packagePath('recipes', 'starter.template'), 'utf8');
  const template = from ? starter.slice(0, starter.indexOf('\n') + 1) : starter;
  try {
    mkdirSync(dirname(path), { recursive: true });
    const text = template
      .replace('SCHEMA', () => schemaAddress(dirname(path)))
      .replaceAll('FILE', () => basename(path));
    writeFileSync(path, text + (body ?? ''), { flag: 'wx' });
  } catch (error) {
    const exists = codeOf(error) === 'EEXIST' && (error as NodeJS.ErrnoException).syscall === 'open';
    const problem = exists
      ? 'this file exists, and is left as it is. Give another name: rlr init other.yaml'
      : `cannot write this file: ${messageOf(error)}`;
    throw new UserError(problem, { file });
  }
  return { file: path, ...(from && { from }) };
}

import { resultsPage } from '../bench/results/page.js';
import { buildProgram } from '../dist/cli/main.js';
import { COMMON_KEYS } from '../dist/parts/common.js';
import { builtInParts } from '../dist/parts/catalog.js';
import { editorSchema } from '../dist/recipe/editor-schema.js';
import { FILE_KEYS, PART_SLOTS, STAGE_SCHEMAS } from '../dist/recipe/schema.js';
import { code, NOTICE, page, prose, table } from './markdown.js';
import { methodsPage } from './methods-page.js';

const BOUNDS = { minimum: '≥', exclusiveMinimum: '>', maximum: '≤', exclusiveMaximum: '<' };
const TYPE_NAMES = { string: 'text', object: 'map', array: 'list' };
// Larger maxima only guard against absurd input.
const LARGEST_SHOWN = 10_000;

function describeType(schema) {
  if (schema.enum) return schema.enum.map(code).join(', ');
  if (schema.anyOf) return schema.anyOf.map(describeType).join(', or ');
  const bounds = Object.entries(BOUNDS).filter(([key]) => schema[key] < LARGEST_SHOWN);
  const limits = bounds.map(([key, sign]) => `${sign} ${schema[key]}`).join(' and ');
  return `${TYPE_NAMES[schema.type] ?? schema.type} ${limits}`.trim();
}

function keyRows({ properties = {}, required = [] }, prefix = '') {
  return Object.entries(properties).flatMap(([key, schema]) => {
    const inner = keyRows(schema, `${prefix}${key}.`);
    const given = schema.default !== undefined && inner.length === 0 ? code(JSON.stringify(schema.default)) : '';
    const fallback = schema.default === undefined && required.includes(key) ? 'required' : given;
    return [[code(prefix + key), describeType(schema), fallback, prose(schema.description)], ...inner];
  });
}

const keyTable = (schema, prefix) => table(['Key', 'Takes', 'Default', 'Meaning'], keyRows(schema, prefix));

function stageSections() {
  const { rl } = STAGE_SCHEMAS;
  const kinds = Object.entries(STAGE_SCHEMAS);
  const kindsWith = (key) =>
    kinds.flatMap(([kind, { properties }]) => (key in properties ? code(kind) : [])).join(', ');
  const keys = Object.assign({}, ...kinds.map(([, { properties }]) => properties), rl.properties);
  const maps = Object.keys(keys).filter((key) => !(key in PART_SLOTS) && keys[key].type === 'object');
  const linked = (key) => (key in PART_SLOTS || maps.includes(key) ? `[${code(key)}](#${key})` : code(key));
  const mapSection = (key) => [
    `## ${key}`,
    ['train', 'scorer', 'replies'].includes(key)
      ? kinds
          .filter(([, { properties }]) => key in properties)
          .map(([kind, { properties }]) => [`In a stage of type ${code(kind)}:`, keyTable(properties[key])])
      : keyTable(keys[key]),
  ];
  return [
    '## Top level',
    table(
      ['Key', 'Stages', 'Meaning'],
      [
        ...Object.entries(FILE_KEYS).map(([key, { description }]) => [code(key), '', prose(description)]),
        ...Object.entries(keys).map(([key, { description, default: given }]) => [
          linked(key),
          kindsWith(key),
          prose(description) + (typeof given === 'number' ? ` By default, ${given}.` : ''),
        ]),
      ],
    ),
    ['## about', keyTable(FILE_KEYS.about)],
    maps.map(mapSection),
  ];
}

function partSection(key, { type, summary, formula, source, options }) {
  const facts = [formula && `- Formula: ${code(formula)}`, source && `- Source: ${prose(source)}`];
  return [`### ${key}: ${type}`, prose(summary), facts.filter(Boolean).join('\n'), keyTable(options)];
}

function slotSection([key, { seam, list, description, defaultType }]) {
  const holds = list ? 'A list of parts.' : `One part${defaultType ? `, by default ${code(defaultType)}` : ''}.`;
  const common = COMMON_KEYS[seam];
  return [
    `## ${key}`,
    `${holds} ${prose(description)}${common ? ' Every type takes these keys:' : ''}`,
    keyTable({ properties: common }),
    builtInParts(seam).map((part) => partSection(seam, part)),
  ];
}

function partsPage() {
  return page(
    NOTICE,
    '# Recipe keys and parts',
    'Every key of a recipe, and every built-in part. [recipes.md](recipes.md) says how recipes combine. A part has a\n' +
      "`type` and that type's keys. In a list it may also have a `name`, which is its type by default.",
    stageSections(),
    Object.entries(PART_SLOTS).map(slotSection),
  );
}

function commandsPage() {
  const program = buildProgram();
  const help = program.createHelp();
  const section = (command) => [
    `## rlr ${command.name()}`,
    `${command.description().replace(/^./, (first) => first.toUpperCase())}.`,
    `\`\`\`sh\n${help.commandUsage(command)}\n\`\`\``,
    table(
      ['Argument or flag', 'Meaning'],
      [
        ...command.registeredArguments.map((one) => [code(one.name()), prose(help.argumentDescription(one))]),
        ...command.options
          .filter(({ hidden }) => !hidden)
          .toSorted((a, b) => /^Common/.test(a.helpGroupHeading) - /^Common/.test(b.helpGroupHeading))
          .map((one) => [code(one.flags), prose(help.optionDescription(one))]),
      ],
    ),
  ];
  return page(
    NOTICE,
    '# Commands',
    'Results go to stdout, and progress and warnings to stderr. The exit code is 0 on success, 2 for a mistake in the\n' +
      'input, 130 after Ctrl-C and 1 for anything else.',
    program.commands.map(section),
  );
}

/** By path from the package's root. */
export function generatedFiles() {
  return {
    'recipe.schema.json': `${JSON.stringify(editorSchema())}\n`,
    'docs/parts.md': partsPage(),
    'docs/methods.md': methodsPage(),
    'docs/results.md': resultsPage(),
    'docs/commands.md': commandsPage(),
  };
}

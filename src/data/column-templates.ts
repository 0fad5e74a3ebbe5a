// The templates of a row's answer, completions and system message. Each writes the column of its name.
import { UserError } from '../util/errors.js';
import { mapped } from '../util/lazy-list.js';
import type { List } from '../util/lazy-list.js';
import { rowKey } from './identity.js';
import { beginsWithJson, fillSlots, SLOT } from './json-template.js';
import { hasColumn, requireColumn } from './layout.js';
import type { Table } from './map.js';
import { textOf, valueAt } from './names.js';
import { templatesOf } from './spec.js';
import type { Reading } from './spec.js';
import { fillTemplate, placeholdersOf } from './template.js';
import type { Row } from './types.js';

/** In this order, so that the others can say `{answer}`. */
const PARTS = ['answer', 'completion', 'chosen', 'rejected', 'system'] as const;

/** `names` are the columns for the slots of `marked`. Here a gold may be shown, so `\boxed{answer}` is filled too. */
function mark(template: string, isColumn: (name: string) => boolean) {
  const names: string[] = [];
  const slot = (name: string): string => (names.push(name), SLOT);
  const inLatex = (latex: string, before: string): string =>
    latex.replace(/\{([^{}]+)\}/g, (group, name: string) => {
      if (!isColumn(name)) return group;
      // `ticket_{id}` has no subscript.
      return /\w\w_$/.test(before + latex[0]) ? slot(name) : `{${slot(name)}}`;
    });
  // Python's str.format spells it \boxed{{{answer}}}.
  const plain = template.replace(/(?<=\\[a-z]+)\{\{(\{[^{}]+\})\}\}/gi, '$1');
  const required = placeholdersOf(plain).filter((name) => name.length > 1);
  const marked = fillTemplate(
    plain,
    (name) => (required.includes(name) || isColumn(name) ? slot(name) : undefined),
    inLatex,
  );
  return { marked, names };
}

function compile(rows: List<Row>, reading: Reading) {
  const templates = templatesOf(reading);
  const made: string[] = [];
  const isColumn = (name: string): boolean => made.includes(name) || hasColumn(rows, name);
  return PARTS.flatMap((part) => {
    if (templates[part] === undefined) return [];
    const { marked, names } = mark(templates[part], isColumn);
    const lacks = names.find((name) => !isColumn(name));
    if (lacks === undefined) made.push(part);
    return { part, marked, names, lacks };
  });
}

/** The names of the templates that these rows lack a column for. */
export const unfillable = (rows: List<Row>, reading: Reading): string[] =>
  compile(rows, reading).flatMap(({ part, lacks }) => (lacks === undefined ? [] : part));

/** `read` has the columns that the templates read. */
export function applyTemplates({ rows, reading }: Table, file: string): Table & { read: string[] } {
  const templates = compile(rows, reading);
  if (templates.length === 0) return { rows, reading, read: [] };
  for (const { part, marked, lacks } of templates) {
    if (lacks !== undefined) requireColumn(rows, lacks, `template.${part}`, file);
    if (/^\s*\[?\s*\{+\s*"/.test(marked) && !beginsWithJson(marked))
      throw new UserError(
        `dataset.template.${part} begins like JSON, but is not valid JSON. Check its commas, quotes and braces.`,
      );
  }
  const filled = mapped(rows, ({ values: given, line, fileKey = rowKey(given) }): Row => {
    const values = { ...given };
    for (const { part, marked, names } of templates) {
      const cells = names.map((name) => valueAt(values, name));
      // A row that nobody has labelled must not teach the template's bare words.
      const isBlank = part !== 'system' && cells.length > 0 && cells.every((cell) => textOf(cell ?? '')?.trim() === '');
      values[part] = isBlank ? null : fillSlots(marked, cells);
    }
    return { values, line, fileKey };
  });
  const fields = { ...reading.fields, ...Object.fromEntries(templates.map(({ part }) => [part, part])) };
  return { rows: filled, reading: { ...reading, fields }, read: templates.flatMap(({ names }) => names) };
}

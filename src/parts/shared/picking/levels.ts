// Sorts the training problems into levels of difficulty, by a column.
import type { Static, TObject } from '@sinclair/typebox';
import { valueAt } from '../../../data/names.js';
import { groupBy, range } from '../../../util/collections.js';
import { UserError } from '../../../util/errors.js';
import { suggest } from '../../../util/suggest.js';
import { Count, Type } from '../../options.js';
import type { Setting } from '../../part.js';

const USUAL_COLUMNS = ['horizon', 'steps', 'level', 'difficulty'];

export const levelOptions = {
  column: Type.Optional(
    Type.String({
      description: `Holds the difficulty. By default, the first there is of ${USUAL_COLUMNS.join(', ')}.`,
    }),
  ),
  order: Type.Optional(
    Type.Array(Type.Union([Type.Number(), Type.String()]), {
      minItems: 1,
      uniqueItems: true,
      description: 'The values to ask, in turn. By default all, by the number in each, as in `Level 3`.',
    }),
  ),
  levels: Count(10, 'The most levels. Where the column has more values, neighbours share one.'),
};

function cellOf(columns: Record<string, unknown>, column: string): string | undefined {
  const cell = valueAt(columns, column);
  if (Array.isArray(cell)) return String(cell.length);
  return typeof cell === 'number' || typeof cell === 'string' ? String(cell).trim() || undefined : undefined;
}

function numberIn(value: string): number {
  return Number.isNaN(Number(value)) ? Number(/\d+(\.\d+)?/.exec(value)?.[0]) : Number(value);
}

/** The indices of each level's problems, easiest first. `part` names the sampler in messages. */
export function levelsOf(
  { problems, task }: Setting,
  { column: named, order, levels: most }: Static<TObject<typeof levelOptions>>,
  part: string,
): number[][] {
  const unasked = problems.parts?.filter(({ weight }) => weight === 0) ?? [];
  const asked = range(problems.length).filter(
    (at) => !unasked.some(({ start, length }) => at >= start && at < start + length),
  );
  const { columns: first } = problems.at(asked[0]!)!;
  const column = named ?? USUAL_COLUMNS.find((name) => cellOf(first, name) !== undefined);
  if (column === undefined) {
    throw new UserError(
      `${part} needs a column of difficulties, and ${task.name} has none of ${USUAL_COLUMNS.join(', ')}. Name yours in sampler.column.`,
    );
  }
  const byValue = groupBy(asked, (index) => cellOf(problems.at(index)!.columns, column));
  const lacking = byValue.get(undefined);
  if (lacking && (!order || byValue.size === 1)) {
    const { id, columns } = problems.at(lacking[0]!)!;
    const hint =
      byValue.size === 1
        ? suggest(column, Object.keys(columns))
        : ' To leave such rows out, list the values in sampler.order.';
    throw new UserError(`${part} reads the column "${column}", which problem ${id} lacks.${hint}`);
  }
  const present = [...byValue.keys()].filter((value) => value !== undefined);
  const unnumbered = present.find((value) => Number.isNaN(numberIn(value)));
  if (!order && unnumbered !== undefined)
    throw new UserError(
      `${part} cannot tell how hard "${unnumbered}" is. List the values of "${column}" in sampler.order.`,
    );
  const values = order?.map(String) ?? present.sort((a, b) => numberIn(a) - numberIn(b));
  const absent = values.find((value) => !byValue.has(value));
  if (absent !== undefined)
    throw new UserError(
      `sampler.order lists "${absent}", which no problem has in "${column}".${suggest(absent, present)}`,
    );
  const count = Math.min(most, values.length);
  const shares = groupBy(values.entries(), ([at]) => Math.floor((at * count) / values.length));
  return [...shares.values()].map((share) => share.flatMap(([, value]) => byValue.get(value)!));
}

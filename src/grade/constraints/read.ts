import { isRecord } from '../../util/collections.js';
import { UserError } from '../../util/errors.js';
import { jsonIn } from '../../util/json.js';
import { suggest } from '../../util/suggest.js';
import { Arguments } from './arguments.js';
import { instructions, type Check } from './instructions.js';

export interface Instruction {
  id: string;
  check: Check;
}

/** A CSV file holds a list as JSON text. */
function asList(cell: unknown): unknown[] | undefined {
  const value = typeof cell === 'string' ? jsonIn(cell) : cell;
  return Array.isArray(value) ? value : undefined;
}

/** A row's instructions, or a sentence on why they cannot be read. */
export function readInstructions(columns: Record<string, unknown>): Instruction[] | string {
  const ids = asList(columns.instruction_id_list);
  if (!ids?.length) return 'the row has no list of instructions in the column "instruction_id_list"';
  const kwargs = asList(columns.kwargs ?? ids.map(() => ({})));
  if (kwargs?.length !== ids.length) return 'the column "kwargs" must be a list with one entry for each instruction';
  const read: Instruction[] = [];
  for (const [index, id] of ids.map(String).entries()) {
    const build = Object.hasOwn(instructions, id) ? instructions[id] : undefined;
    if (!build) return `unknown instruction "${id}".${suggest(id, Object.keys(instructions))}`;
    const values = kwargs[index];
    try {
      read.push({ id, check: build(new Arguments(isRecord(values) ? values : {})) });
    } catch (error) {
      if (error instanceof UserError) return `the instruction ${id} ${error.problem}`;
      throw error;
    }
  }
  return read;
}

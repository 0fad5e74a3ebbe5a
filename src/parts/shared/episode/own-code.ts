// What environments and tools from a user's module share.
import type { Problem } from '../../../data/types.js';
import { importAsItStands } from '../../../inputs/modules.js';
import { UserError } from '../../../util/errors.js';
import { suggest } from '../../../util/suggest.js';
import { splitExport } from '../../../util/user-module.js';
import { OptionalMap, Type } from '../../options.js';
import type { EpisodeContext } from './types.js';

export const settingsOption = OptionalMap(
  Type.Unknown(),
  'Anything of your own. Your code gets it as `context.options`.',
);

/** A failure may be the policy's mistake or the function's, so each tool's first is shown to the user too. */
export const failedCall = (name: string, cause: string): string =>
  `A call to ${name} failed: ${cause}. The metric failed_calls keeps count.`;

const copies = new WeakMap<EpisodeContext, Problem>();

/** An episode's functions and environment share one copy of its problem, so what they change reaches no other episode. */
export function ownContext(context: EpisodeContext, options: Record<string, unknown>) {
  if (!copies.has(context)) copies.set(context, structuredClone(context.problem));
  return { ...context, problem: copies.get(context)!, options };
}

/** The export that `source` names, or else the whole module. */
export async function loadExport(source: string): Promise<{ file: string; name?: string; value: unknown }> {
  const { file, name } = splitExport(source);
  const exported = await importAsItStands(file);
  if (name === undefined) return { file, value: exported };
  if (!Object.hasOwn(exported, name))
    throw new UserError(`it exports no "${name}".${suggest(name, Object.keys(exported))}`, { file });
  return { file, name, value: exported[name] };
}

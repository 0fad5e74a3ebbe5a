import { basename, isAbsolute } from 'node:path';
import { importAsItStands } from '../inputs/modules.js';
import { isRecord } from '../util/collections.js';
import { UserError } from '../util/errors.js';
import { suggest } from '../util/suggest.js';
import { builtInPart, builtInTypes } from './catalog.js';
import { COMMON_KEYS } from './common.js';
import { checked } from './contract.js';
import type { PartContext, PartDefinition } from './define.js';
import { livePart, withoutRepeats } from './live.js';
import type { Seam, Seams } from './seams.js';

/** A part as a resolved recipe holds it. */
export interface PartSpec {
  /** A built-in type, or the absolute path of the user's module. */
  type: string;
  /** Present in lists of parts. */
  name?: string;
  [option: string]: unknown;
}

export const isModulePath = (type: string): boolean => /\.[cm]?[jt]s$/.test(type);

export async function findPart<S extends Seam>(seam: S, type: string): Promise<PartDefinition<S>> {
  if (!isAbsolute(type)) {
    const builtIn = await builtInPart(seam, type);
    if (builtIn) return builtIn;
    const isCoded = seam === 'optimizer' && /adam.*8.?bit/i.test(type);
    const advice = isCoded ? ' For 8-bit moments, write optimizer: {bits: 8}.' : suggest(type, builtInTypes(seam));
    throw new UserError(`unknown ${seam} "${type}".${advice}`);
  }
  const { default: own } = await importAsItStands(type);
  if (!isRecord(own) || own.seam !== seam || typeof own.create !== 'function') {
    const shortcut = seam === 'reward' ? ' For a plain function, use {type: module, source: <file>}.' : '';
    throw new UserError(
      `${type} must export a part by default: {seam: '${seam}', create(options, context) {...}}.${shortcut}`,
    );
  }
  return { options: { type: 'object', properties: {} }, ...own } as unknown as PartDefinition<S>;
}

export interface CreationContext extends Omit<PartContext, 'name'> {
  /** The specs whose numbers a controller changes. */
  steered?: ReadonlySet<object>;
}

export async function createPart<S extends Seam>(
  seam: S,
  spec: PartSpec,
  { steered, ...context }: CreationContext,
): Promise<Seams[S]> {
  const { type, name = type } = spec;
  const isOwn = (key: string): boolean => key !== 'type' && key !== 'name' && !COMMON_KEYS[seam]?.[key];
  const options = (): object => Object.fromEntries(Object.entries(spec).filter(([key]) => isOwn(key)));
  const definition = await findPart(seam, type);
  const warn = steered?.has(spec)
    ? withoutRepeats((message) => context.warn(message))
    : (message: string) => context.warn(message);
  async function create(own: object): Promise<Seams[S]> {
    const made = await definition.create({ ...own }, { ...context, name, warn });
    return isAbsolute(type) ? checked(seam, spec.name ?? basename(type), made, withoutRepeats(warn)) : made;
  }
  return steered?.has(spec) ? livePart(options, create) : create(options());
}

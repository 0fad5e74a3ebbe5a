import { basename } from 'node:path';
import { pathToFileURL } from 'node:url';
import { messageOf, UserError } from './errors.js';
import { provideOwnName } from './own-name.js';

/** Splits `rewards.py:units` into the file and the exported name. */
export function splitExport(source: string): { file: string; name: string | undefined } {
  const match = /^(.+):([A-Za-z_$][\w$]*)$/.exec(source);
  return match ? { file: match[1]!, name: match[2] } : { file: source, name: undefined };
}

/** Whether it may be `package.module:name`. In a resolved recipe, the folder to look in first stands before that. */
export function namesPythonModule(source: string): boolean {
  const { file, name } = splitExport(source);
  return name !== undefined && !file.endsWith('.py') && /^(?!\d)\w+(\.(?!\d)\w+)*$/.test(basename(file));
}

let imported = false;

export const hasImportedUserCode = (): boolean => imported;

/** Imports a user's JavaScript or TypeScript module. `anew` passes over what Node has loaded of it and its imports. */
export async function importUserModule(file: string, anew = false): Promise<Record<string, unknown>> {
  const url = pathToFileURL(file).href;
  imported = true;
  try {
    await provideOwnName(file);
    if (!anew && !/\.[cm]?ts$/.test(file)) return (await import(url)) as Record<string, unknown>;
    const { tsImport } = await import('tsx/esm/api');
    const loaded = (await tsImport(url, import.meta.url)) as Record<string, unknown>;
    // Outside an ES module package, TypeScript is compiled to CommonJS and its exports arrive under `default`.
    const wrapped = loaded.default as Record<string, unknown> | undefined;
    return wrapped?.__esModule === true ? wrapped : loaded;
  } catch (error) {
    throw new UserError(`cannot load this module: ${messageOf(error)}`, { file });
  }
}

// Node runs this in its thread for module hooks: see own-name.ts.
import type { InitializeHook, ResolveHook } from 'node:module';

let url: string;

export const initialize: InitializeHook<string[]> = (names) => {
  const source = `export const { ${names.join(', ')} } = globalThis[Symbol.for('rlr')];`;
  url = `data:text/javascript,${encodeURIComponent(source)}`;
};

export const resolve: ResolveHook = (specifier, context, next) =>
  specifier === 'rlr' ? { url, shortCircuit: true } : next(specifier, context);

// What `require('rlr')` gives in a user's code: see own-name.ts.
export = Reflect.get(globalThis, Symbol.for('rlr')) as unknown;

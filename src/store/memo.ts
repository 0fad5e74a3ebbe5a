import type { Memo } from '../parts/scores.js';
import type { Run } from './runs.js';
import { Store } from './store.js';
import type { StoreOptions } from './store.js';

function storedMemo(store: () => Store, prefix: string): Memo {
  return {
    get(key) {
      const value = store()
        .sql<string>('SELECT value FROM memo WHERE key = ?')
        .pluck()
        .get(prefix + key);
      return value === undefined ? undefined : (JSON.parse(value) as unknown);
    },
    set: (key, value) =>
      void store()
        .sql('INSERT OR REPLACE INTO memo VALUES (?, ?)')
        .run(prefix + key, JSON.stringify(value)),
  };
}

/** Shared by all the runs of a store. Each answer is kept at once, so none that was paid for is lost with its step. */
export const memoOf = (store: () => Store, run?: Run): Memo => ({
  ...storedMemo(store, ''),
  unshared: run ? storedMemo(store, `${run.createdAt} ${run.name} `) : new Map<string, unknown>(),
});

export const hasMemo = (store: Store): boolean => store.sql('SELECT 1 FROM memo').get() !== undefined;

/** For a command that has no other use for the store: it is opened, or made, only if a reward turns to the memo. */
export async function withMemo<T>(options: StoreOptions, use: (memo: Memo) => Promise<T>): Promise<T> {
  let store: Store | undefined;
  try {
    return await use(memoOf(() => (store ??= new Store(options, 'write'))));
  } finally {
    store?.close();
  }
}

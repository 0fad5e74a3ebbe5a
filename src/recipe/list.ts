// `rlr list`: what ships with rlr.
import { describeBenches } from '../data/bench.js';
import { GENERATED } from '../data/generated.js';
import { BENCH_NAMES } from '../data/spec.js';
import { allParts } from '../parts/catalog.js';
import { UserError } from '../util/errors.js';
import { suggest } from '../util/suggest.js';
import { describeBuiltIns, isDemo } from './library.js';

/** The real ones, then the offline first run, then with `all` the other fixtures. */
function shown<T>(
  items: readonly T[],
  nameOf: (item: T) => string,
  isFixture: (name: string) => boolean,
  all: boolean,
) {
  const rank = (item: T): number => (nameOf(item) === 'lab' ? 1 : isFixture(nameOf(item)) ? 2 : 0);
  return items.filter((item) => all || rank(item) < 2).sort((a, b) => rank(a) - rank(b));
}

const LISTS = {
  recipes: (all: boolean) =>
    shown(describeBuiltIns('recipe'), ({ name }) => name, isDemo, all).map(({ name, title }) => ({ name, title })),
  methods: () =>
    describeBuiltIns('method').map(({ name, title, ...about }) => {
      const { demo = null, fidelity = null, paper = null, code = null, needs = null, differs = null } = about;
      return { name, title, demo, fidelity, paper, code, needs, differs };
    }),
  parts: () =>
    allParts().map(({ seam, type, summary, formula = null, source = null, options }) => {
      return { seam, type, summary, formula, source, options: options.properties };
    }),
  benches: (all: boolean) => {
    const names = shown(BENCH_NAMES, String, (name) => GENERATED.has(name.split(':')[0]!), all);
    return describeBenches(names).map(({ maxTokens, ...bench }) => ({ ...bench, max_tokens: maxTokens }));
  },
};

export type ListKind = keyof typeof LISTS;
export type Listings = { [Kind in ListKind]: ReturnType<(typeof LISTS)[Kind]> };

/** `all` adds the demo recipes and the generated benches. */
export function list<Kind extends ListKind>(kind: Kind, { all = false } = {}): Pick<Listings, Kind> {
  if (!Object.hasOwn(LISTS, kind))
    throw new UserError(`there is no list of "${kind}".${suggest(kind, Object.keys(LISTS))}`);
  return { [kind]: LISTS[kind](all) } as Pick<Listings, Kind>;
}

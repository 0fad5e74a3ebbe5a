// `rlr list`: what ships with rlr.
import { describeBenches } from '../data/bench.js';
import { allParts } from '../parts/catalog.js';
import { UserError } from '../util/errors.js';
import { suggest } from '../util/suggest.js';
import { describeBuiltIns } from './library.js';

const LISTS = {
  recipes: () => describeBuiltIns('recipe').map(({ name, title }) => ({ name, title })),
  methods: () =>
    describeBuiltIns('method').map(({ name, title, ...about }) => {
      const { demo = null, fidelity = null, paper = null, code = null, needs = null, differs = null } = about;
      return { name, title, demo, fidelity, paper, code, needs, differs };
    }),
  parts: () =>
    allParts().map(({ seam, type, summary, formula = null, source = null, options }) => {
      return { seam, type, summary, formula, source, options: options.properties };
    }),
  benches: () => describeBenches().map(({ maxTokens, ...bench }) => ({ ...bench, max_tokens: maxTokens })),
};

export type ListKind = keyof typeof LISTS;
export type Listings = { [Kind in ListKind]: ReturnType<(typeof LISTS)[Kind]> };

export function list<Kind extends ListKind>(kind: Kind): Pick<Listings, Kind> {
  if (!Object.hasOwn(LISTS, kind))
    throw new UserError(`there is no list of "${kind}".${suggest(kind, Object.keys(LISTS))}`);
  return { [kind]: LISTS[kind]() } as Pick<Listings, Kind>;
}

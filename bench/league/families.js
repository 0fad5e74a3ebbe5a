// The methods, grouped as docs/methods.md and docs/results.md show them.
import { readFileSync } from 'node:fs';
import { parse } from 'yaml';
import { describeBuiltIns } from '../../dist/recipe/library.js';
import { RECOMMENDED } from './terms.js';

export const readFamilies = () => parse(readFileSync(new URL('families.yaml', import.meta.url), 'utf8'));

/** Each family with its `members`, which are the overlays' descriptions. */
export function methodsByFamily() {
  const methods = describeBuiltIns('method').filter(({ name }) => name !== RECOMMENDED);
  const families = [...readFamilies(), { title: 'Others', methods: {} }];
  const familyOf = ({ name }) => families.find((family) => Object.hasOwn(family.methods, name)) ?? families.at(-1);
  return families
    .map((family) => ({ ...family, members: methods.filter((method) => familyOf(method) === family) }))
    .filter(({ members }) => members.length > 0);
}

// Answers a key of TRL's or verl's with ours.
import { isRecord } from '../../util/collections.js';
import { COUNTERPARTS, lackOf, VERL_ROOT } from './keys.js';

/** Under any other, such as one reward, a key of TRL's name is no key of TRL's. */
const SECTIONS = /^(|model|lora|dataset|rollout|algorithm|train|optimizer|eval)$/;

const pathsIn = (path: string, value: unknown): string[] => [
  path,
  ...Object.entries(isRecord(value) ? value : {}).flatMap(([key, inner]) => pathsIn(`${path}.${key}`, inner)),
];

/** For the unknown `key` in `section`: a sentence that starts with a space, or undefined if it is neither TRL's nor verl's. */
export function adviceOn(section: string, key: string, value: unknown): string | undefined {
  if (!SECTIONS.test(section)) return undefined;
  // PEFT's `r` is TRL's `lora_r`.
  const names = [`${section}_${key}`, ...(section === 'optimizer' && key === 'beta' ? [] : [key])];
  const paths = pathsIn(section ? `${section}.${key}` : key, value);
  for (const { ours, trl, verl, remark } of COUNTERPARTS) {
    const theirs = trl.find((one) => names.includes(one));
    const verls = verl.find((one) => paths.some((path) => one === path || one === VERL_ROOT + path));
    const whose = theirs ? `TRL's ${theirs}` : verls && `verl's ${verls}`;
    const more = theirs && !section ? ', or convert a whole config with `rlr init --from`' : '';
    if (whose) return ` ${whose} is "${ours}" here${remark ? `, ${remark}` : ''}. See docs/from-trl.md${more}.`;
  }
  const lacking = names.find(lackOf);
  return lacking && ` TRL's ${lacking} has no equivalent: ${lackOf(lacking)}.`;
}

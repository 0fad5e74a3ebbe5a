import { escapeMarkup } from '../../../data/judge-prompt.js';
import type { Tokenizer } from '../../../model/types.js';

/** How some model families mark roles without a token that they declare special. */
const ROLE_MARKS = ['<|', '<｜', '[INST]', '[/INST]', '<<SYS>>', '<</SYS>>'];

/** A model's completion, as a turn of another conversation. Pairs of tags such as `<think>` stay, and mark no role. */
export function asTurn(completion: string, { specialTexts }: Tokenizer): string {
  const isPaired = (special: string): boolean => {
    const name = /^<\/?(\w{2,})>$/.exec(special)?.[1];
    return name !== undefined && [`<${name}>`, `</${name}>`].every((tag) => specialTexts.includes(tag));
  };
  return escapeMarkup(
    completion,
    [],
    specialTexts.filter((special) => completion.includes(special) && !isPaired(special)),
  );
}

export const withoutSpecials = (text: string, { specialTexts }: Tokenizer): string =>
  specialTexts.reduce((rest, special) => rest.replaceAll(special, ''), text);

/** Unable to pass for this model's markup, or for a tag in `fences`. What merely looks like markup, as `[INFO]` does, stays. */
export const asText = (text: string, { specialTexts = [] }: Tokenizer, fences: readonly string[] = []): string =>
  escapeMarkup(text.replace(/\p{Surrogate}/gu, '\ufffd'), fences, [...ROLE_MARKS, ...specialTexts]);

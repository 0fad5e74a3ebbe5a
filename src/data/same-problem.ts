// The one rule for when a training problem is a held-out one, which training and later evaluation share.
import { gradeMath } from '../grade/math.js';
import { promptKey } from './chat.js';
import { goldOf, keysOf, stemOf, wholeText, wordingsOf } from './identity.js';
import { QuestionIndex, tokensOf } from './overlap.js';
import { ORIGIN } from './types.js';
import type { Problem } from './types.js';

/** A shorter question may stand in another's prompt by chance. */
const TELLING_TOKENS = 8;

interface Question<T> {
  text: string;
  gold: string | null;
  isStem: boolean;
  item: T;
}

const spaced = (text: string): string => ` ${tokensOf(text).join(' ')} `;

function mayAgree(one: string | null, other: string | null): boolean {
  if (one === null || other === null || promptKey(one) === promptKey(other)) return true;
  return gradeMath(`\\boxed{${one}}`, other, 'strict').correct;
}

/** `stem` is there where the row asks more than it, and is `generic` where other problems of its file have it too. */
function partsOf(problem: Problem) {
  const [wordings, stem] = [wordingsOf(problem), stemOf(problem)];
  if (stem === undefined || wordings.length === 0 || wordings.includes(stem)) return { wordings };
  return { wordings, stem, generic: problem[ORIGIN]?.traits?.generic.has(stem) };
}

function append<K, V>(lists: Map<K, V[]>, key: K, value: V): void {
  if (!lists.get(key)?.push(value)) lists.set(key, [value]);
}

/** Held-out problems, each with an item that stands for it. */
export class ProblemIndex<T> {
  private readonly byKey = new Map<number, T[]>();
  private readonly byText = new Map<string, Question<T>[]>();
  private readonly contained = new QuestionIndex<Question<T>>(TELLING_TOKENS);

  get isEmpty(): boolean {
    return this.byKey.size === 0;
  }

  addKeys(keys: Iterable<number>, item: T): void {
    for (const key of keys) append(this.byKey, key, item);
  }

  add(problem: Problem, item: T): void {
    const { wordings, stem, generic } = partsOf(problem);
    this.addKeys(keysOf(problem, wordings), item);
    for (const text of stem === undefined || generic ? wordings : [...wordings, stem]) {
      const question = { text, gold: goldOf(problem), isStem: text === stem, item };
      append(this.byText, text, question);
      this.contained.add(text, [], question);
    }
  }

  /** Those that share a key with a training problem, and then those of which only a part matches. */
  *sameAs(problem: Problem): Generator<T> {
    const { wordings, stem, generic } = partsOf(problem);
    for (const key of keysOf(problem, wordings)) yield* this.byKey.get(key) ?? [];
    const prompt = wholeText(problem.prompt);
    const alike = [...wordings, stem ?? ''].flatMap((text) => this.byText.get(text) ?? []);
    for (const { text, gold, isStem, item } of [...alike, ...this.contained.foundIn(prompt)]) {
      // Both rows add something of their own to one question, or the question is this file's instruction.
      if (stem !== undefined && (isStem || (generic && spaced(stem).includes(spaced(text))))) continue;
      // A worked example gives its answer away, whatever is asked after it.
      const isShown = () => !isStem && spaced(prompt).split(spaced(text))[1]?.replace(/^/, ' ').includes(spaced(gold!));
      if (mayAgree(goldOf(problem), gold) || isShown()) yield item;
    }
  }
}

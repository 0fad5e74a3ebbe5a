// Finds known questions inside prompts, whatever instructions surround them and however they are spaced or punctuated.

/** Questions that begin alike are told apart by their next token, once there are more than this many. */
const MOST_TO_TRY = 8;
const OPERATOR = /^[-+*/=<>^]$/;

export function tokensOf(text: string): string[] {
  const plain = text.normalize('NFKC').toLowerCase();
  return plain.match(/\p{L}+|\d+(?:\.\d+)?|[-+*/=<>^]/gu) ?? [];
}

interface Known<T> {
  tokens: string[];
  /** "Which of these is true?" is the same question only if its options are there too. */
  options: string[];
  item: T;
}

/** The questions that begin with the tokens on the way here, but for those that are further down. */
interface Node<T> {
  known: Known<T>[];
  next?: Map<string, Node<T>>;
}

function insert<T>(node: Node<T>, depth: number, question: Known<T>): void {
  for (; node.next && depth < question.tokens.length; depth++) {
    const token = question.tokens[depth]!;
    if (!node.next.has(token)) node.next.set(token, { known: [] });
    node = node.next.get(token)!;
  }
  node.known.push(question);
  if (node.next || node.known.length <= MOST_TO_TRY) return;
  node.next = new Map();
  for (const known of node.known.splice(0)) insert(node, depth, known);
}

export class QuestionIndex<T> {
  private readonly root: Required<Node<T>> = { known: [], next: new Map() };

  /** A question of fewer tokens is too short to tell from chance. */
  constructor(private readonly fewestTokens = 3) {}

  add(question: string, options: readonly string[], item: T): void {
    const tokens = tokensOf(question);
    if (tokens.length < this.fewestTokens) return;
    insert(this.root, 0, { tokens, options: options.map((option) => tokensOf(option).join(' ')), item });
  }

  foundIn(prompt: string): T[] {
    const text = this.root.next.size > 0 ? tokensOf(prompt) : [];
    const found: T[] = [];
    for (const [start, token] of text.entries()) {
      let node = this.root.next.get(token);
      for (let end = start + 1; node; node = node.next?.get(text[end++]!)) {
        for (const { tokens, options, item } of node.known) {
          if (!tokens.every((wanted, at) => text[start + at] === wanted)) continue;
          // "What is 2+2" is not the question of "What is 2+2+5", nor "2+2" that of "5+2+2".
          const [next = '', afterNext = ''] = text.slice(start + tokens.length);
          if (!/^\p{L}{2}/u.test(tokens.at(-1)!) && OPERATOR.test(next) && /^(\d|.$)/.test(afterNext)) continue;
          if (/^\d/.test(token) && OPERATOR.test(text[start - 1] ?? '') && /^\d/.test(text[start - 2] ?? '')) continue;
          if (options.every((option) => ` ${text.join(' ')} `.includes(` ${option}`))) found.push(item);
        }
      }
    }
    return found;
  }
}

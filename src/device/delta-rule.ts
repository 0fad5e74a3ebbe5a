// The gated delta rule (Yang et al. 2024, arXiv 2412.06464). Each value head has a state S, [keySize][valueSize]. For a token,
//
//   q = query / |query| / sqrt(keySize)    beta = sigmoid(b)
//   k = key / |key|                        log alpha = -exp(A) softplus(a + bias)
//
//   error = value - alpha S' k             S = alpha S + k (beta error)'          output = S' q
//
// Generation and training both run it token by token in float32, so they agree wherever a sequence is cut.
import { groupBy, range } from '../util/collections.js';
import { SPAN, SPAN_FIELDS } from './recurrent.js';
import type { ForestLayout, Parameter, Tensor } from './data.js';

/** Neighbouring value heads share a key head, and its query. */
export interface DeltaShape {
  keyHeads: number;
  valueHeads: number;
  keySize: number;
  valueSize: number;
}

export interface DeltaInputs<Matrix = Tensor, Held = Parameter> {
  shape: DeltaShape;
  /** A row is the query, key and value heads. */
  qkv: Matrix;
  /** A row is each value head's b, then its a. */
  gates: Matrix;
  /** One plain row: each value head's bias, then its A. */
  decay: Held;
  layout: ForestLayout;
}

/** Neither consumes an argument. */
export interface DeltaRule {
  /** A row of `states` has DELTA_STATE floats for each value head. Without them, it also gives the errors, in float32. */
  forward(inputs: DeltaInputs, states?: Tensor): { output: Tensor; errors?: Tensor };
  /** The rows of `dDecay` add up to the gradient of `decay`. */
  backward(inputs: DeltaInputs, errors: Tensor, dy: Tensor): { dQkv: Tensor; dGates: Tensor; dDecay: Tensor };
}

/** The largest head. Smaller ones are padded to it. */
export const DELTA_HEAD = 128;
export const DELTA_STATE = DELTA_HEAD ** 2;
/** What the backward passes leave for a token and a value head: du, dq, dk, and each row's share of d log alpha. */
export const DELTA_PARTIALS = 4 * DELTA_HEAD;

/**
 * A pass walks the tokens with a state or its gradient D. In `outputs` and `values` the columns are independent, and in `keys`
 * and `queries` the rows, so a head is divided among threads with no sums between them. With u = beta error and dv = beta du:
 *
 *   values    in reverse   D += q dy'       du = D' k       D = alpha (D - k dv')
 *   keys      in reverse   D += q dy'       dk = D u        D = alpha (D - k dv')
 *   queries   forward      S = alpha S      dk -= S dv      S += k u'     dq = S dy
 *
 * So no token's state is kept. Only d log alpha needs S and D together: it is their dot product. `queries` carries that on
 * from token to token, and takes it afresh from a D that `keys` saves every CHECKPOINT_TOKENS, before rounding can build up.
 * A token's effect on its own output cancels in that sum, and would drown a head that forgets fast. So `keys` leaves it out of
 * dk, and `queries` adds it to dq and dk last.
 */
const PASS = { outputs: 0, values: 1, keys: 2, queries: 3 };
const CHECKPOINT_TOKENS = 64;
/** Scratch holds a state for about this many tokens. A forest of shorter branches is run a few heads at a time. */
const TOKENS_PER_STATE = 32;
/** The floats that the backward pass holds for a token and a value head. */
export const DELTA_SCRATCH = DELTA_PARTIALS + DELTA_STATE / TOKENS_PER_STATE;

export type ScanLaunch = [pass: number, firstSpan: number, spanCount: number, firstHead: number, headCount: number];

export interface ScanPlan {
  /** Ordered so that a launch's spans are neighbours. Without a cache, `from` and `to` are slots of the scratch. */
  spans: Int32Array;
  /** For each span: its first checkpoint's slot, its first child and its next sibling, or -1. */
  links: Int32Array;
  launches: ScanLaunch[];
  scratchFloats: number;
}

export function planScans({ shape, qkv, layout }: DeltaInputs, kind: 'cached' | 'forward' | 'backward'): ScanPlan {
  const field = (span: number, name: keyof typeof SPAN): number => layout.spans[span * SPAN_FIELDS + SPAN[name]]!;
  const all = range(layout.spans.length / SPAN_FIELDS);
  // By height, not depth: the leaves hold most tokens, and so they all run at once. The longest start first.
  const heights = new Int32Array(all.length);
  for (const span of all.reverse()) {
    const parent = field(span, 'parent');
    if (parent >= 0) heights[parent] = Math.max(heights[parent]!, heights[span]! + 1);
  }
  all.sort((a, b) => heights[b]! - heights[a]! || field(b, 'count') - field(a, 'count'));

  const [spans, links] = [new Int32Array(layout.spans.length), new Int32Array(3 * all.length).fill(-1)];
  const places = new Map(all.map((span, place) => [span, place]));
  // The spans with children come first, and each leaves its state in the slot of its place.
  let slots = heights.filter((height) => height > 0).length;
  all.forEach((span, place) => {
    const parent = places.get(field(span, 'parent')) ?? -1;
    const rows = kind === 'cached' ? [field(span, 'from'), field(span, 'to')] : [parent, heights[span] ? place : -1];
    spans.set(
      [field(span, 'first'), field(span, 'count'), field(span, 'position'), parent, ...rows],
      place * SPAN_FIELDS,
    );
    if (kind !== 'backward') return;
    links[3 * place] = slots;
    slots += Math.ceil(field(span, 'count') / CHECKPOINT_TOKENS);
    if (parent >= 0) [links[3 * place + 2], links[3 * parent + 1]] = [links[3 * parent + 1]!, place];
  });

  const heads = shape.valueHeads;
  const fitting = kind === 'cached' ? heads : Math.floor((heads * Math.ceil(qkv.rows / TOKENS_PER_STATE)) / slots);
  const atOnce = Math.ceil(heads / Math.ceil(heads / Math.max(1, Math.min(heads, fitting))));
  const levels = [...groupBy(all, (span) => heights[span]).values()];
  const launches: ScanLaunch[] = [];
  for (let head = 0; head < heads; head += atOnce) {
    for (const pass of kind === 'backward' ? [PASS.values, PASS.keys, PASS.queries] : [PASS.outputs]) {
      for (const level of pass === PASS.values || pass === PASS.keys ? [...levels].reverse() : levels)
        launches.push([pass, places.get(level[0]!)!, level.length, head, Math.min(atOnce, heads - head)]);
    }
  }
  return { spans, links, launches, scratchFloats: Math.max(1, slots) * atOnce * DELTA_STATE };
}

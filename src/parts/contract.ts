// Holds a part of the user's own to its seam's interface, so that a wrong shape is named where it arises.
import { inspect } from 'node:util';
import type { ProblemList } from '../data/types.js';
import { isRecord } from '../util/collections.js';
import { UserError } from '../util/errors.js';
import type { PartContext } from './define.js';
import type { Completion, Group, Prompt, ScoredRollout, Seam, Slot } from './seams.js';
import { isReplay } from './shared/batch/replay.js';

/** Throws what was expected of a hook's `result`, unless it is that. `args` are the hook's own. */
type Check = (result: unknown, args: unknown[]) => unknown;

type Fields = Record<string, (value: unknown) => boolean>;

class Mismatch extends Error {
  constructor(
    readonly expected: string,
    readonly found: string,
  ) {
    super();
  }
}

const isList = (value: unknown): value is ArrayLike<unknown> => Array.isArray(value) || ArrayBuffer.isView(value);
const isNumber = (value: unknown): boolean => typeof value === 'number';
const isCount = (value: unknown): value is number => Number.isInteger(value) && (value as number) >= 0;
const isFunction = (value: unknown): boolean => typeof value === 'function';
const fieldOf = (value: unknown, key: string): unknown => (value as Record<string, unknown> | undefined)?.[key];

function describe(value: unknown): string {
  if (value instanceof Promise) return 'a promise';
  if (isList(value)) return `a list of ${value.length}`;
  if (isRecord(value)) return `{${Object.keys(value).slice(0, 8).join(', ')}}`;
  return value === undefined ? 'nothing' : inspect(value, { maxStringLength: 40 });
}

function expect(holds: boolean, expected: string, value: unknown): void {
  if (!holds) throw new Mismatch(expected, describe(value));
}

/** `fault` says what is wrong with an entry, if anything is. */
function listOf(
  result: unknown,
  expected: string,
  fault: (entry: unknown, at: number) => string | false,
  length?: number,
) {
  expect(isList(result) && (length ?? result.length) === result.length, expected, result);
  return Array.from(result as unknown[], (entry, at) => {
    const found = fault(entry, at);
    if (found) throw new Mismatch(expected, `a list with ${found} at index ${at}`);
    return entry;
  });
}

const unless = (holds: (value: unknown) => boolean) => (value: unknown) => !holds(value) && describe(value);

/** Names the first of the fields that is not as it should be. */
const lacking = (fields: Fields) => (value: unknown) => {
  if (!isRecord(value) || value instanceof Promise) return describe(value);
  const key = Object.keys(fields).find((one) => !fields[one]!(value[one]));
  return key !== undefined && `an object whose "${key}" is ${describe(value[key])}`;
};

const objectWith =
  (expected: string, fields: Fields): Check =>
  (result) => {
    const found = lacking(fields)(result);
    if (found) throw new Mismatch(expected, found);
    return result;
  };

/** `at` is the place of the groups among the hook's arguments. */
const perToken =
  (what: string, at: number): Check =>
  (result, args) => {
    const rollouts = (args[at] as Group[]).flat();
    const expected = `a list with an entry for each of the ${rollouts.length} rollouts of groups.flat(), each a list with ${what} for each token`;
    const fault = (own: unknown, index: number): string | false => {
      const { length } = rollouts[index]!.tokens;
      if (!isList(own) || own.length !== length) return `${describe(own)} for ${length} tokens`;
      const odd = Array.isArray(own) ? own.findIndex((value) => !isNumber(value)) : -1;
      return odd >= 0 && `${describe(own[odd])} for a token`;
    };
    // Later parts change them in place, so two rollouts must not share one.
    return listOf(result, expected, fault, rollouts.length).map((own) => Array.from(own as number[]));
  };

/** A copy of one of its rollouts stands for that rollout. */
const keep: Check = (result, [groups]) => {
  const given = new Map((groups as Group[]).flat().map((rollout) => [rollout.id, rollout]));
  const expected =
    'a list of groups, each a list of the rollouts that it was given or of replays from restoreRollout, each once';
  const seen = new Set<unknown>();
  const ownOf = (one: ScoredRollout) => {
    const own = given.get(one.id);
    return own?.origin === one.origin ? own : undefined;
  };
  const fault = (group: unknown): string | false => {
    if (!Array.isArray(group)) return describe(group);
    for (const one of group as ScoredRollout[]) {
      if (!isRecord(one) || !(ownOf(one) ?? isReplay(one))) return `a group that holds ${describe(one)}`;
      if (seen.size === seen.add(ownOf(one) ?? one).size) return `the rollout ${one.id} again`;
    }
    return false;
  };
  return (listOf(result, expected, fault) as Group[]).map((group) =>
    group.map((one) => Object.assign(ownOf(one) ?? one, one)),
  );
};

const ORIGINS: unknown[] = [undefined, 'try', 'probe', 'branch', 'retry', 'rewrite', 'reference', 'replay'];
const TOKENS = { tokens: isList, logProbs: isList, entropies: isList };

/** Slots or rollouts, each in the group of one of `asked`, under a number that none of `taken` has. */
function placed(
  result: unknown,
  expected: string,
  fields: Fields,
  asked: readonly Slot[],
  taken: readonly Slot[] = [],
) {
  const groups = new Set<unknown>(asked.map(({ group }) => group));
  const seen = new Set(taken.map(({ group, sample }) => `${group}/${sample}`));
  const shape = lacking({
    problem: isRecord,
    context: isList,
    group: (group) => groups.has(group),
    sample: isCount,
    ...fields,
  });
  return listOf(result, `${expected}, each with a sample number of its own in the group of a prompt`, (one) => {
    const key = [fieldOf(one, 'group'), fieldOf(one, 'sample')].join('/');
    const flag = ['probe', 'extra', 'superseded'].find((old) => fieldOf(one, old));
    if (flag) return `the flag "${flag}" in place of origin, trained and measured`;
    return shape(one) || (seen.size === seen.add(key).size && `sample ${key.split('/')[1]} again`);
  });
}

const slots: Check = (result, [given]) => {
  const fields = { seed: isNumber, prefix: (prefix: unknown) => prefix === undefined || !lacking(TOKENS)(prefix) };
  return placed(result, 'a list of slots, with any prefix from givenPrefix', fields, given as Slot[]);
};

/** The first argument is the prompts or the slots, or else what has been sampled. */
const rollouts: Check = (result, [given]) => {
  const fields = {
    ...TOKENS,
    text: (text: unknown) => typeof text === 'string',
    origin: (one: unknown) => ORIGINS.includes(one),
  };
  const [asked, taken] = Array.isArray(given) ? [given] : [fieldOf(given, 'prompts'), fieldOf(given, 'rollouts')];
  return placed(result, 'a list of new rollouts', fields, asked as Slot[], taken as Slot[]);
};

const problem = objectWith('a problem, with its prompt', {
  prompt: (prompt) => typeof prompt === 'string' || isList(prompt),
});

const number: Check = (result) => (expect(isNumber(result), 'a number', result), result);

/** A reward's scores are checked where they are mixed. */
const HOOKS: Partial<Record<Seam, Record<string, Check | undefined>>> = {
  sampler: {
    pick(result, [, problems]) {
      const { length } = problems as ProblemList;
      const expected = `a list of indices of problems, from 0 to ${length - 1}`;
      expect(fieldOf(result, 'length') !== 0, expected, result);
      return listOf(
        result,
        expected,
        unless((index) => isCount(index) && index < length),
      );
    },
    pose: problem,
  },
  rollout: {
    pose: problem,
    allocate(result, [prompts]) {
      const { length } = prompts as Prompt[];
      return listOf(result, `a number of rollouts for each of the ${length} prompts`, unless(isCount), length);
    },
    start: slots,
    generate: rollouts,
    continue: rollouts,
    rollOut: rollouts,
  },
  environment: { reset: objectWith('an episode, with a function "step"', { step: isFunction }) },
  reward: { score: undefined },
  mixer: {
    mix(result, [, completions]) {
      const { length } = completions as Completion[];
      const fault = lacking({ reward: (reward) => reward === null || isNumber(reward) });
      return listOf(result, `a {reward} for each of the ${length} completions`, fault, length);
    },
  },
  filter: { keep },
  shaper: { shape: perToken('a reward', 0) },
  advantage: { estimate: perToken('an advantage', 0) },
  modifier: {
    keep,
    modify: perToken('an advantage', 1),
    weigh(result, [, groups]) {
      const { length } = (groups as Group[]).flat();
      return listOf(result, `a number for each of the ${length} rollouts of groups.flat()`, unless(isNumber), length);
    },
  },
  loss: {
    prepare: objectWith('{touches, objective}, which are functions', { touches: isFunction, objective: isFunction }),
  },
  optimizer: { settings: objectWith("the optimizer's settings, with its lr", { lr: isNumber }) },
  controller: { value: number },
};
const GIVE_NUMBERS = ['shape', 'estimate', 'modify', 'weigh'];
const NOT_AWAITED = ['pose', 'mix', 'settings', 'value', 'objective'];

/** What a part must have besides a hook. */
const FIELDS: Partial<Record<Seam, Check>> = {
  algorithm: objectWith('a part with a "preset" of recipe keys', { preset: isRecord }),
  tool: objectWith('a part with a list of "functions"', { functions: isList }),
  controller: objectWith('a part with a "range" of two numbers', { range: isList }),
  loss: objectWith(`a part whose "scope" is 'token', 'sequence' or 'group'`, {
    scope: (scope) => ['token', 'sequence', 'group'].includes(scope as string),
  }),
  modifier: objectWith('a part that drops and replays in "keep"', {
    select: (hook) => hook === undefined,
    recompose: (hook) => hook === undefined,
  }),
};

/** Gives back `made`, which is what the part's `create` returned, with each hook's results checked from now on. */
export function checked<Made>(seam: Seam, name: string, made: Made, warn?: PartContext['warn']): Made {
  function verify(hook: string, check: Check, result: unknown, args: unknown[]): unknown {
    try {
      return check(result, args);
    } catch (error) {
      if (!(error instanceof Mismatch)) throw error;
      throw new UserError(
        `the ${seam} "${name}" must return ${error.expected} from ${hook}, but returned ${error.found}.`,
      );
    }
  }

  function guard(owner: unknown, hook: string, check: Check): unknown {
    const own = fieldOf(owner, hook) as (...args: unknown[]) => unknown;
    const settle = (result: unknown, args: unknown[]): unknown => {
      const valid = verify(hook, check, result, args);
      if (GIVE_NUMBERS.includes(hook) && (valid as number[]).flat().some((value) => !Number.isFinite(value)))
        warn?.(`The ${seam} "${name}" returned a number that is not finite, so the update may be dropped.`);
      return hook === 'prepare' ? guard(valid, 'objective', number) : valid;
    };
    (owner as Record<string, unknown>)[hook] = NOT_AWAITED.includes(hook)
      ? (...args: unknown[]) => settle(own.apply(owner, args), args)
      : async (...args: unknown[]) => settle(await own.apply(owner, args), args);
    return owner;
  }

  const hooks = Object.keys(HOOKS[seam] ?? {});
  const needed = seam === 'sampler' ? ['pick'] : hooks;
  const hasHook: Check = (part) => {
    const expected = `a part with the function ${needed.map((hook) => `"${hook}"`).join(' or ')}`;
    expect(needed.length === 0 || needed.some((hook) => isFunction(fieldOf(part, hook))), expected, part);
  };
  for (const check of [FIELDS[seam], hasHook]) if (check) verify('create', check, made, []);
  for (const [hook, check] of Object.entries(HOOKS[seam] ?? {}))
    if (check && fieldOf(made, hook)) guard(made, hook, check);
  return made;
}

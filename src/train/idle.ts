// Refuses what cannot act in a stage. It follows the parts' reads and writes backwards, from the update to the rewards.
import type { Reward, Setting, Signal } from '../parts/seams.js';
import { idleIfUniformGroupsAreDropped } from '../parts/shared/idle.js';
import { isDerived, outcomeOrder } from '../parts/shared/mixture/formulas.js';
import type { RewardSpec } from '../parts/shared/mixture/formulas.js';
import { forEachOption, locateNumber } from '../recipe/controllers.js';
import { originOf } from '../recipe/origins.js';
import type { Tree } from '../recipe/origins.js';
import { isOverride } from '../recipe/overrides.js';
import { presetOfAlgorithm, resolvePart } from '../recipe/resolve-part.js';
import { PART_SLOTS, slotOf } from '../recipe/schema.js';
import type { ControllerSpec, RlStage, Stage } from '../recipe/schema.js';
import { isRecord } from '../util/collections.js';
import { UserError } from '../util/errors.js';
import { canonicalJson } from '../util/hash.js';
import { suggest } from '../util/suggest.js';
import { refuseClashes } from './clashes.js';
import { nodesOf } from './flow.js';
import type { Node } from './flow.js';
import { checkDeclaredRanges } from './outcome-range.js';
import type { StagePlan } from './stage-plan.js';

/** The keys that change only what a reward pays into the mixture. */
const PAYING_KEYS = ['formula', 'when', 'clip', 'normalize'] as const;
/** What a user's part may read, if it declares nothing. */
const EVERYTHING: Signal[] = ['outcome', 'reward', 'token-rewards', 'advantages'];

/** The refusal of something that can do nothing. The run would work all the same. */
export class Idle extends UserError {}

/** Refuses the node, or its option `key`. `remedy` is for one who wants to keep the rest of the recipe. */
function refuse(
  { label, path, spec }: Pick<Node, 'label' | 'path' | 'spec'>,
  why: string,
  remedy: string,
  key?: string,
): never {
  const origin = originOf(spec, key ?? 'type');
  const advice = origin?.method
    ? `Leave out the method "${origin.method}", or ${remedy}`
    : remedy[0]!.toUpperCase() + remedy.slice(1);
  throw new Idle(`${key ? `${path}.${key}` : label} can do nothing here: ${why}. ${advice}`, origin);
}

/** Why the stage has no `signal` to read, if it has none. */
function lackOf(signal: Signal, nodes: readonly Node[], stage: Stage): string | undefined {
  const [kind, name] = signal.split(':') as [Signal | 'score', string?];
  const rewards = nodes.filter(({ seam }) => seam === 'reward');
  if (name !== undefined) {
    const reward = rewards.find(({ spec }) => spec.name === name);
    const names = rewards.map(({ spec }) => spec.name!);
    if (!reward) return `the reward "${name}", which this stage does not have.${suggest(name, names)}`;
    if (kind === 'score' || reward.writes.includes(kind)) return undefined;
    return `step scores, and the reward "${name}" gives none. For the rewards that do, see docs/credit.md.`;
  }
  if (nodes.some(({ writes }) => writes.includes(signal))) return undefined;
  if (signal === 'advantages') return `advantages, which a stage of type ${stage.type} does not have. Set type: rl.`;
  if (signal === 'checks')
    return 'the result of each test. Add the reward "tests". A part of your own that gives them declares `writes: [\'checks\']`.';
  if (signal === 'probes') return 'a probe of each prompt. Set rollout.greedy: true.';
  if (signal === 'subproblems') return 'rollout.type: subproblems.';
  if (signal === 'terms') return 'each reward apart, which this mixer does not give. Set mixer: sum.';
  return undefined;
}

/** The algorithm's own estimator. Every stage has one, whatever its losses read. */
async function presetEstimator({ algorithm }: RlStage): Promise<Tree> {
  const own = structuredClone((await presetOfAlgorithm(algorithm)).advantage) as Tree;
  await resolvePart('advantage', own, 'advantage', undefined);
  return own;
}

function optionsIn(tree: object): Map<string, unknown> {
  const found = new Map<string, unknown>();
  forEachOption(tree as Tree, (container, key, path) => isRecord(container[key]) || found.set(path, container[key]));
  return found;
}

/** Refuses an option of the algorithm that, against its default, changes nothing that the stage has. */
async function refuseIdleOptions(stage: RlStage): Promise<void> {
  // A controller may bring in a part that the algorithm's starting values leave out.
  if (stage.controllers.length > 0) return;
  const { algorithm } = stage;
  const expand = async (spec: Tree) => optionsIn(await presetOfAlgorithm(spec));
  const defaults: Tree = { type: algorithm.type };
  await resolvePart('algorithm', defaults, 'algorithm', undefined);
  const [own, staged] = [await expand(algorithm), optionsIn(stage)];
  for (const [key, value] of Object.entries(algorithm)) {
    // A method's option may be undone by a later layer.
    if (originOf(algorithm, key)?.method || canonicalJson([value]) === canonicalJson([defaults[key]])) continue;
    // A default that the other options rule out shows that this one matters.
    const usual = await expand({ ...algorithm, [key]: defaults[key] }).catch(() => undefined);
    if (!usual) continue;
    const changed = [...own.keys(), ...usual.keys()].filter((path) => own.get(path) !== usual.get(path));
    // A part that was removed was meant to go. One of another type in its place may not take the option.
    const isLost = (path: string): boolean =>
      own.has(path) && !staged.has(path) && staged.has(path.replace(/^(\w+\.[^.]+)\..*/, '$1.type'));
    if (!changed.every(isLost)) continue;
    const why = changed[0] ? `the stage has no ${changed[0]}` : "with the algorithm's other options, no part takes it";
    refuse({ label: '', path: 'algorithm', spec: algorithm }, why, `unset it: --set algorithm.${key}=null`, key);
  }
}

class Flow {
  /** What is read by a part that acts, at the point that the walk has reached. */
  private readonly needed = new Set<Signal>(['update']);
  /** Why advantages that are written at this point come to nothing. */
  private cause: string;
  private readonly rewards: (Node & { spec: RewardSpec })[];

  constructor(
    private readonly stage: RlStage,
    private readonly nodes: readonly Node[],
    private readonly setting: Setting,
  ) {
    const types = stage.losses.map(({ type }) => `"${type}"`);
    this.cause = `${types.length > 1 ? `none of the losses ${types.join(', ')} reads` : `the loss ${types[0]} reads no`} advantages`;
    this.rewards = nodes.filter(({ seam }) => seam === 'reward') as Flow['rewards'];
  }

  /** The keys of a part that controllers set, each with its controller. */
  private steering({ spec }: Node): { key: string; controller: Node }[] {
    return this.nodes.flatMap((controller) =>
      (controller.seam === 'controller' ? (controller.spec as ControllerSpec).sets : [])
        .map((path) => locateNumber(this.stage, path))
        .filter(({ part }) => part === spec)
        .map(({ keys }) => ({ key: keys[0]!, controller })),
    );
  }

  private steeredKeys(node: Node): string[] {
    return this.steering(node).map(({ key }) => key);
  }

  /** A controller acts only through the part that it steers, so what it reads counts as that part's. */
  private readsOf(node: Node): Signal[] {
    const scores = this.stage.rewards.map(({ name }): Signal => `score:${name}`);
    return [node, ...this.steering(node).map(({ controller }) => controller)]
      .flatMap(({ reads }) => reads)
      .flatMap((signal) => (signal === 'everything' ? [...EVERYTHING, ...scores] : signal));
  }

  private hasWeight(node: Node): boolean {
    return node.spec.weight !== 0 || this.steeredKeys(node).includes('weight');
  }

  private async refuseUnread(node: Node): Promise<void> {
    const { seam, path, spec, part } = node;
    const isSteered = this.steeredKeys(node).length > 0;
    if (seam === 'mixer') {
      if (spec.type !== PART_SLOTS.mixer.defaultType) refuse(node, this.unmixed(), 'do without it: --set mixer=sum');
    } else if (seam !== 'advantage') {
      refuse(node, this.cause, `remove it: --set ${path}.remove=true`);
    } else if (part.learners) {
      refuse(node, `${this.cause}, so its critic would be trained in vain`, 'choose an algorithm without one.');
    } else {
      const key = Object.keys(spec).find((one) => originOf(spec, one)?.method);
      // With groups of one, a recipe has to name an estimator that compares no rollouts.
      const isForced = this.stage.rollout.group === 1 && key === undefined;
      const preset = canonicalJson(await presetEstimator(this.stage));
      if (!isSteered && (isForced || preset === canonicalJson(spec))) return;
      refuse(
        node,
        this.cause,
        `keep the algorithm's own: --set 'advantage=${preset}'`,
        key === 'type' ? undefined : key,
      );
    }
  }

  private unmixed(): string {
    return `nothing reads the mixed reward, since ${this.cause}`;
  }

  async check(): Promise<void> {
    const { needed, stage } = this;
    const unread: Node[] = [];
    // Such keys as train.lr belong to no part.
    for (const { spec, reads } of this.nodes.filter(({ seam }) => seam === 'controller'))
      if ((spec as ControllerSpec).sets.some((path) => !slotOf(path.split('.')[0]!)))
        for (const signal of reads) needed.add(signal);
    for (const node of this.nodes.toReversed()) {
      if (['reward', 'mixer', 'controller'].includes(node.seam)) continue;
      if (!node.writes.some((signal) => needed.has(signal))) {
        unread.push(node);
        continue;
      }
      if (node.part.overwrites) {
        for (const signal of node.writes) needed.delete(signal);
        this.cause = `${node.label} replaces the advantages`;
      }
      for (const signal of this.readsOf(node)) needed.add(signal);
    }
    // Samplers and rollouts come before the mixer, and read what it gave earlier.
    const mixer = this.nodes.find(({ seam }) => seam === 'mixer')!;
    const isMixed = mixer.writes.some((signal) => needed.has(signal));
    for (const node of isMixed ? unread : [...unread, mixer]) await this.refuseUnread(node);

    const mains = this.mains();
    checkDeclaredRanges(stage, this.nodes, mains);
    const named = this.readsOf(mixer);
    const isNamed = (node: Node): boolean =>
      named.includes(`score:${node.spec.name}`) || (named.includes('outcome') && mains.includes(node));
    const paid = isMixed ? this.rewards.filter((node) => this.hasWeight(node) || isNamed(node)) : [];
    const read = this.readRewards(paid, mains);
    for (const node of this.rewards) this.checkReward(node, { paid, read, mains, isMixed });
    if (isMixed && paid.length === 0 && read.size === 0 && this.learnsFromRewardsAlone())
      refuse(mains[0]!, 'every reward has weight 0, so every advantage is 0', 'give one a weight.', 'weight');
    for (const node of this.nodes) {
      const idle = node.part.idle?.({ ...this.setting, paid: paid.map(({ spec }) => spec.name) });
      if (idle) refuse(node, idle.why, idle.remedy);
    }
  }

  private learnsFromRewardsAlone(): boolean {
    const { shapers, modifiers } = this.stage;
    const losses = this.nodes.filter(({ seam }) => seam === 'loss');
    return shapers.length + modifiers.length === 0 && losses.every(({ reads }) => reads.includes('advantages'));
  }

  /** The rewards that stand for `outcome`: one, or one for each part of a mix. */
  private mains(): Node[] {
    const order = outcomeOrder(this.stage.rewards);
    const specs = this.setting.task.parts?.map(({ name }) => order.find((one) => one.datasets?.includes(name) ?? true));
    return this.rewards.filter(({ spec }) => (specs ?? [order[0]]).includes(spec));
  }

  /** The rewards whose scores reach the update: by a part, by the mixer, or by the formula or gate of one that does. */
  private readRewards(paid: readonly Node[], mains: readonly Node[]): Set<Node> {
    const { rewards } = this;
    const behind = (signal: Signal): readonly Node[] =>
      signal === 'outcome'
        ? mains
        : rewards.filter(({ spec, writes }) =>
            signal === 'checks' ? writes.includes(signal) : spec.name === signal.split(':')[1],
          );
    const read = new Set([...paid, ...[...this.needed].flatMap(behind)]);
    // The set grows as it is walked.
    for (const node of read)
      for (const other of [...this.readsOf(node).flatMap(behind), ...rewards.filter((one) => this.gates(one, node))])
        read.add(other);
    return read;
  }

  private gates(upper: Node, lower: Node): boolean {
    const [a, b] = [upper.spec, lower.spec] as [RewardSpec, RewardSpec];
    const meet = !a.datasets || !b.datasets || a.datasets.some((name) => b.datasets!.includes(name));
    return meet && (a.priority ?? 0) > (b.priority ?? 0);
  }

  private checkReward(
    node: Flow['rewards'][number],
    { paid, read, mains, isMixed }: { paid: Node[]; read: Set<Node>; mains: Node[]; isMixed: boolean },
  ): void {
    const { spec, path } = node;
    const unset = (key: string): string => `unset it: --set ${path}.${key}=null`;
    const steered = this.steeredKeys(node);
    const paying = PAYING_KEYS.filter((key) => spec[key] !== undefined && !(key === 'formula' && isDerived(spec)));

    if (!isMixed && this.hasWeight(node)) {
      const watch = `only watch the reward: --set ${path}.weight=0`;
      if (!read.has(node) && !mains.includes(node)) refuse(node, this.unmixed(), watch);
      if (paying[0]) refuse(node, this.unmixed(), unset(paying[0]), paying[0]);
      if (steered.includes('weight') || spec.weight !== 1)
        refuse(node, this.unmixed(), `set it to 0, which leaves the score as it is: --set ${path}.weight=0`, 'weight');
    }
    if (!paid.includes(node)) {
      const why = isMixed ? 'the reward has weight 0' : this.unmixed();
      const unheard = `${why}, and no part reads its score`;
      if (spec.noise && !read.has(node)) refuse(node, unheard, unset('noise'), 'noise');
      if (steered[0] && !read.has(node) && steered[0] !== 'weight')
        refuse(node, `a controller sets it, but ${unheard}`, 'remove the controller.', steered[0]);
      // To watch what a reward would pay is a use, unless a method meant it to be paid and another layer's 0 undid that.
      const zero = originOf(spec, 'weight');
      const isUndone = (key: string): boolean => ![undefined, zero?.method].includes(originOf(spec, key)?.method);
      const undone = paying.find(isUndone);
      if (zero?.method && isUndone('type') && !read.has(node))
        refuse(
          node,
          `the method "${zero.method}" gives it weight 0, and no part reads its score`,
          `give it a weight: --set ${path}.weight=1`,
        );
      if (undone && !isOverride(zero))
        refuse(
          node,
          `it changes only what the reward pays, and ${why}`,
          `give it a weight: --set ${path}.weight=1`,
          undone,
        );
    }

    const gated = [...read].filter((other) => paid.includes(other) || (other.part as Reward).deferred);
    const isGate = gated.some((other) => this.gates(node, other));
    const isGated = gated.includes(node) && this.rewards.some((other) => this.gates(other, node));
    const ungated = isMixed ? 'no reward of a lower priority is paid, so there is none to gate' : this.unmixed();
    const remedy = (key: string): string => (isMixed ? `add another to rewards. To ${unset(key)}` : unset(key));
    if (spec.priority && !isGate && !isGated) refuse(node, ungated, remedy('priority'), 'priority');
    if (spec.threshold !== undefined && !this.rewards.some((other) => this.gates(node, other)))
      refuse(node, ungated, remedy('threshold'), 'threshold');
  }
}

/** Refuses a part that reads what the stage lacks, and whatever writes only what nothing reads. */
export async function refuseIdle({ steering: { stage }, rack }: StagePlan): Promise<void> {
  const nodes = await nodesOf(stage, rack);
  refuseClashes(nodes);
  for (const node of nodes) {
    const lack = node.reads.map((signal) => lackOf(signal, nodes, stage)).find(Boolean);
    if (lack) throw new UserError(`${node.label} needs ${lack}`, originOf(node.spec, 'type'));
  }
  if (stage.type !== 'rl') return;
  const lost = stage.needs?.all_wrong_groups && idleIfUniformGroupsAreDropped(rack.setting);
  if (lost) {
    const origin = originOf(stage.needs!, 'all_wrong_groups');
    const subject = origin?.method ? `the method "${origin.method}"` : 'this recipe';
    throw new Idle(`${subject} acts on groups with no right rollout, but ${lost.why}. To ${lost.remedy}`, origin);
  }
  await new Flow(stage, nodes, rack.setting).check();
  await refuseIdleOptions(stage);
}

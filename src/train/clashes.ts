// Refuses parts that cannot go together, by what they declare.
import type { RolloutStep } from '../parts/seams.js';
import { originOf } from '../recipe/origins.js';
import { UserError } from '../util/errors.js';
import type { Node } from './flow.js';

const HOOKS_THAT_ROLL_OUT = ['allocate', 'start', 'generate', 'continue', 'rollOut'] as const;

function decisionsOf({ seam, part }: Node): readonly string[] {
  const allocates = seam === 'rollout' && (part as RolloutStep).allocate !== undefined;
  return [...(part.decides ?? []), ...(allocates ? ['how many rollouts a prompt gets'] : [])];
}

function clashOf(earlier: Node, later: Node): string | undefined {
  const shared = decisionsOf(earlier).find((decision) => decisionsOf(later).includes(decision));
  if (shared) return `both decide ${shared}`;
  if (earlier.seam !== 'rollout' || later.seam !== 'rollout') return undefined;
  const has = ({ part }: Node, hooks: readonly (keyof RolloutStep)[]) =>
    hooks.some((hook) => (part as RolloutStep)[hook] !== undefined);
  const whole = [earlier, later].find((node) => has(node, ['rollOut']));
  if (whole && has(whole === later ? earlier : later, HOOKS_THAT_ROLL_OUT))
    return `"${whole.spec.name ?? whole.spec.type}" makes all the rollouts itself`;
}

function describe({ label, spec }: Node): string {
  const method = originOf(spec, 'type')?.method;
  return method ? `${label} (of the method "${method}")` : label;
}

export function refuseClashes(nodes: readonly Node[]): void {
  nodes.forEach((later, at) => {
    for (const earlier of nodes.slice(0, at)) {
      const why = clashOf(earlier, later);
      if (!why) continue;
      const problem = `${describe(earlier)} and ${describe(later)} cannot go together: ${why}. Leave one out.`;
      throw new UserError(problem, originOf(later.spec, 'type'));
    }
  });
}

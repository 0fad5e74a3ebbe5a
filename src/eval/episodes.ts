// Evaluating with a recipe's environment and tools.
import { hashPath } from '../inputs/content.js';
import type { LocalModel } from '../policy/local-model.js';
import type { Agent, AgentSpec } from '../parts/episode/agent.js';
import type { Part } from '../parts/part.js';
import { createPart } from '../parts/registry.js';
import { resolvePart } from '../recipe/resolve-part.js';
import type { Stage } from '../recipe/schema.js';
import { withSecrets } from '../recipe/secrets.js';
import { hashValue } from '../util/hash.js';
import { supervise } from '../util/reporter.js';
import type { EngineOptions } from './engine.js';
import { NamedModels } from './named-models.js';

export interface Surroundings {
  agent: Agent;
  /** A frozen model that the agent names. */
  model(name: string): Promise<LocalModel>;
  /** The names of the recipe's earlier stages. */
  stages: readonly string[];
}

export const agentSpecOf = (stage: Stage): AgentSpec | undefined =>
  stage.type === 'rl' && stage.environment ? { environment: stage.environment, tools: stage.tools } : undefined;

/** Changes with the parts' options, their files as they now stand, and their models' weights. */
export async function fingerprintOf(surroundings: Surroundings): Promise<string> {
  const { agent, stages } = surroundings;
  const { environment, tools = [] } = structuredClone(agent.spec);
  const files = await resolvePart('environment', environment, 'environment', undefined, stages);
  for (const tool of tools) files.push(...(await resolvePart('tool', tool, `tools.${tool.name}`, undefined, stages)));
  const weights = await Promise.all(agent.models.map(async (name) => (await surroundings.model(name)).weightsSha256()));
  return hashValue([environment, tools, await Promise.all(files.map((file) => hashPath(file))), weights]);
}

/** Outside training. `folderOf` finds the reference model and the results of the earlier stages. */
export async function withSurroundings<T>(
  recipe: (Stage & { stages: Stage[] }) | undefined,
  folderOf: (name: string) => string | undefined,
  options: EngineOptions,
  use: (surroundings?: Surroundings) => Promise<T>,
): Promise<T> {
  if (!recipe || !agentSpecOf(recipe)) return use();
  const { reporter } = supervise(options);
  const stages = recipe.stages.map(({ name }) => name);
  const models = new NamedModels(options, (name) => Promise.resolve(folderOf(name)));
  const parts: Part[] = [];
  try {
    const { Agent } = await import('../parts/episode/agent.js');
    const agent = await Agent.open(withSecrets(agentSpecOf(recipe)!), async (seam, spec) => {
      const part = await createPart(seam, spec, { seed: recipe.seed, warn: (message) => reporter.warn(message) });
      parts.push(part);
      return part;
    });
    return await use({ agent, stages, model: (name) => models.get(name) });
  } finally {
    for (const part of parts) await part.close?.();
    await models.dispose();
  }
}

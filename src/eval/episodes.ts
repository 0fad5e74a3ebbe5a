// Evaluating with a recipe's environment and tools.
import { randomUUID } from 'node:crypto';
import { asksUnknownServer, identifyFiles, stringsOf, withoutPaths } from '../inputs/named.js';
import type { NamedFiles } from '../inputs/named.js';
import type { LocalModel } from '../policy/local-model.js';
import type { Agent, AgentSpec } from '../parts/shared/episode/agent.js';
import type { Part } from '../parts/part.js';
import { createPart } from '../parts/registry.js';
import { resolvePart } from '../recipe/resolve-part.js';
import type { Recipe, Stage } from '../recipe/schema.js';
import { withSecrets } from '../recipe/secrets.js';
import { hashValue } from '../util/hash.js';
import { supervise } from '../util/reporter.js';
import type { EngineOptions } from './engine.js';
import { NamedModels } from './named-models.js';

export interface Surroundings {
  agent: Agent;
  /** A frozen model that the agent names. */
  model(name: string): Promise<LocalModel>;
  /** As they were when the agent was opened. */
  files: NamedFiles;
  /** In training, the run's own word: see `StageInputs`. */
  unshared?: string;
}

export const agentSpecOf = (stage: Stage): AgentSpec | undefined =>
  stage.type === 'rl' && stage.environment ? { environment: stage.environment, tools: stage.tools } : undefined;

/** The files that a recipe's environment and tools name, as they now stand. */
export async function agentFilesOf(recipe: Recipe): Promise<NamedFiles> {
  const spec = structuredClone(agentSpecOf(recipe)!);
  const stages = recipe.stages.map(({ name }) => name);
  const files = await resolvePart('environment', spec.environment, 'environment', undefined, stages);
  for (const tool of spec.tools ?? [])
    files.push(...(await resolvePart('tool', tool, `tools.${tool.name}`, undefined, stages)));
  return identifyFiles(spec, files);
}

/** Of a stage's files, those of its environment and tools, without the models. */
export function ownFilesOf({ agent, files }: Surroundings): NamedFiles {
  const texts = stringsOf(agent.spec);
  const isOwn = (key: string): boolean => texts.has(key) && !agent.models.includes(texts.get(key)!);
  return Object.fromEntries(Object.entries(files).filter(([key]) => isOwn(key)));
}

/** Changes with the parts' options, their files and their models' weights, and for each run if they ask an unknown server. */
export async function fingerprintOf(surroundings: Surroundings): Promise<string> {
  const { agent, unshared = randomUUID() } = surroundings;
  const weights = await Promise.all(
    agent.models.map(async (name) => [name, await (await surroundings.model(name)).weightsSha256()] as const),
  );
  const files = { ...ownFilesOf(surroundings), ...(await identifyFiles(agent.spec, [], new Map(weights))) };
  const scope = asksUnknownServer(agent.spec) ? unshared : null;
  return hashValue([withoutPaths(agent.spec, files), files, weights.map(([, sha256]) => sha256), scope]);
}

/** Outside training. `folderOf` finds the reference model and the results of the earlier stages. */
export async function withSurroundings<T>(
  recipe: Recipe | undefined,
  folderOf: (name: string) => string | undefined,
  options: EngineOptions,
  use: (surroundings?: Surroundings) => Promise<T>,
): Promise<T> {
  if (!recipe || !agentSpecOf(recipe)) return use();
  const { reporter } = supervise(options);
  const models = new NamedModels(options, (name) => Promise.resolve(folderOf(name)));
  const parts: Part[] = [];
  try {
    const { Agent } = await import('../parts/shared/episode/agent.js');
    const agent = await Agent.open(withSecrets(agentSpecOf(recipe)!), async (seam, spec) => {
      const part = await createPart(seam, spec, { seed: recipe.seed, warn: (message) => reporter.warn(message) });
      parts.push(part);
      return part;
    });
    return await use({ agent, files: await agentFilesOf(recipe), model: (name) => models.get(name) });
  } finally {
    for (const part of parts) await part.close?.();
    await models.dispose();
  }
}

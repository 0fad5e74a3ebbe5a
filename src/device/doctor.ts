// `rlr doctor`: what this machine offers, and what to fix.
import { cpus } from 'node:os';
import { formatBytes } from '../util/bytes.js';
import { messageOf } from '../util/errors.js';
import { VERSION } from '../util/version.js';
import { CpuDevice } from './cpu/cpu-device.js';
import { availableCores, availableMemory } from './cpu/machine.js';
import { addon } from './native.js';
import { findInstallation, LINK_ADVICE } from './tfjs/installation.js';
import { chooseCard, listCards, mismatch } from './nvidia.js';
import type { Card } from './nvidia.js';
import { probeTensorflow } from './tfjs/probe.js';
import type { Probe } from './tfjs/probe.js';

export interface Diagnosis {
  rlr: string;
  node: string;
  platform: string;
  processor: {
    model: string;
    cores: number;
    /** The one in use, and its number format under `mixed` precision. Null if the kernels do not load. */
    instruction_set: string | null;
    arithmetic: string | null;
    instruction_sets: string[];
  };
  /** In bytes, as is a card's. */
  memory: number;
  gpus: {
    name: string;
    driver: string | null;
    compute_capability: number | null;
    memory: number | null;
    free_memory: number | null;
    chosen: boolean;
  }[];
  /** Null without a native binding. */
  tensorflow: {
    binding: string;
    libtensorflow: string | null;
    preload: string | null;
    version: string | null;
    gpu: boolean;
    error: string | null;
  } | null;
  /** What `--device auto` takes. */
  device: 'cpu' | 'gpu';
  problems: Problem[];
}

interface Problem {
  problem: string;
  fix: string;
}

const RELINK = `Install a libtensorflow with CUDA that suits the card, and ${LINK_ADVICE}.`;

function examineProcessor(problems: Problem[]): Diagnosis['processor'] {
  const processor = { model: cpus()[0]?.model.trim() || 'unknown', cores: availableCores() };
  let sets: string[] = [];
  try {
    sets = addon().instructionSets.map(({ name }) => name);
    const [, set = null, arithmetic = null] = new CpuDevice('mixed').description.split(' ');
    if (set !== sets[0]) problems.push({ problem: `RLR_ISA holds rlr to ${set}, below ${sets[0]}.`, fix: 'Unset it.' });
    return { ...processor, instruction_set: set, arithmetic, instruction_sets: sets };
  } catch (error) {
    problems.push({ problem: messageOf(error), fix: sets.length > 0 ? 'Unset RLR_ISA.' : 'Rebuild the kernels.' });
    return { ...processor, instruction_set: null, arithmetic: null, instruction_sets: sets };
  }
}

function* gpuProblems(cards: readonly Card[], card: Card | undefined, probe: Probe | undefined): Generator<Problem> {
  if (probe?.error) yield { problem: `TensorFlow does not work: ${probe.error}.`, fix: RELINK };
  if (!card) {
    if (cards.length > 0) yield { problem: 'CUDA_VISIBLE_DEVICES hides every card.', fix: 'Unset it.' };
    return;
  }
  if (!probe) yield { problem: `The ${card.name} needs TensorFlow, which is not installed.`, fix: RELINK };
  if (probe?.version && !probe.gpu) {
    const cause = probe.log.length > 0 ? `It logged: ${probe.log.join(' | ')}` : 'It may have been built without CUDA.';
    yield { problem: `TensorFlow ${probe.version} cannot use the ${card.name}. ${cause}`, fix: RELINK };
  }
  const tooOld = probe?.version && mismatch(card, probe.version);
  if (tooOld) yield { problem: tooOld, fix: RELINK };
  const { totalBytes, freeBytes } = card;
  if (totalBytes === undefined) {
    yield { problem: "The driver does not tell the card's memory.", fix: 'Set train.memory in the recipe.' };
  } else if (freeBytes !== undefined && freeBytes < 0.8 * totalBytes) {
    const problem = `Only ${formatBytes(freeBytes)} of the card's ${formatBytes(totalBytes)} is free.`;
    yield { problem, fix: 'Stop what else uses it, or set train.memory below what is free.' };
  }
}

export function doctor(): Diagnosis {
  const problems: Problem[] = [];
  const processor = examineProcessor(problems);
  const cards = listCards();
  const card = chooseCard(cards);
  const installation = findInstallation();
  const probe = installation && probeTensorflow(installation);
  problems.push(...gpuProblems(cards, card, probe));
  return {
    rlr: VERSION,
    node: process.versions.node,
    platform: `${process.platform} ${process.arch}`,
    processor,
    memory: availableMemory(),
    gpus: cards.map((listed) => ({
      name: listed.name,
      driver: listed.driver ?? null,
      compute_capability: listed.capability ?? null,
      memory: listed.totalBytes ?? null,
      free_memory: listed.freeBytes ?? null,
      chosen: listed === card,
    })),
    tensorflow: probe
      ? {
          binding: installation.binding,
          libtensorflow: installation.libtensorflow ?? null,
          preload: installation.preload ?? null,
          version: probe.version ?? null,
          gpu: probe.gpu,
          error: probe.error ?? null,
        }
      : null,
    device: probe?.gpu ? 'gpu' : 'cpu',
    problems,
  };
}

// What it costs to branch off a rollout. Both sections take CPU time on one thread, which a busy machine affects least.
import { inNode, median, show, showUnder } from './support.js';

const ROLLOUTS = { promptTokens: 96, completionTokens: 256 };

export function probes() {
  const shape = { ...ROLLOUTS, group: 8, count: 16, cueTokens: 5, answerTokens: 3, turns: 3 };
  const turns = inNode('time-branches.js', { probes: shape });
  const seconds = (key) => `${median(turns.map((turn) => turn[key])).toFixed(2)} s`;
  show('scoring 8 rollouts of 256 tokens', seconds('plain'));
  show('16 forced answers on each, of 8 tokens with 3 scored', seconds('probing'));
  const ratios = turns.map(({ plain, probing }) => probing / plain);
  showUnder(`against scoring (turns: ${ratios.map((ratio) => ratio.toFixed(2)).join(', ')})`, median(ratios), 2, 'x');
}

export function tree() {
  const { first, second } = inNode('time-branches.js', {
    tree: { ...ROLLOUTS, group: 6, forks: 2, branches: 2 },
  });
  show('6 completions of 256 tokens, then 24 branches', `${first.toFixed(1)} s, then ${second.toFixed(1)} s`);
}

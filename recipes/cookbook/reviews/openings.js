// Writes openings.jsonl: requests for a review that do not say whether it should praise.
import { word, writeRows } from '../chance.js';

const REQUEST =
  '{Review|Give your honest verdict on|Say what was wrong or right with|Sum up your feelings about} ' +
  '{the|a} {long|cheap|old|strange|crowded|noisy|slow|small} ' +
  '{film|novel|play|concert|hotel|restaurant|museum|video game|train ride|lecture} in one sentence.';

const prompts = new Set();
while (prompts.size < 600) prompts.add(word(REQUEST));
writeRows(
  'openings.jsonl',
  [...prompts].map((prompt) => ({ prompt })),
);

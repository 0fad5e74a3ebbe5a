import { runFolders } from '../support/batch.js';

await runFolders('compare', 'recipe', 'report', 'score', 'store', 'eval', 'export', 'data', 'grade', 'rewards');

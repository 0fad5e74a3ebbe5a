import { runFolders } from '../support/batch.js';

await runFolders('train');

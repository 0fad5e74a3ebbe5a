// Alone, as it replaces parts and tasks for the whole process.
import { runFolders } from '../support/batch.js';

await runFolders('state');

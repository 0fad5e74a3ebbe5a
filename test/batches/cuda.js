// The emulator is chosen first, since each file begins with the environment as it is when the batch loads.
import '../cuda/support.js';
import { runFolders } from '../support/batch.js';

await runFolders('cuda');

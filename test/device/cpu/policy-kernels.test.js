import { addon } from '../../../dist/device/native.js';
import { policySuite } from '../policy-suite.js';

policySuite(addon());

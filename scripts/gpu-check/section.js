// Runs one section, in a process of its own.
import { attempt, section } from './report.js';
import { SECTIONS } from './sections.js';

await attempt('', async () => (await import(`./${SECTIONS[section.name].module}`)).default[section.name]());

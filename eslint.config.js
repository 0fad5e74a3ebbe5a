import js from '@eslint/js';
import { defineConfig } from 'eslint/config';
import globals from 'globals';
import typescript from 'typescript-eslint';
import { importCircles } from './scripts/import-circles.js';
import { importDirection } from './scripts/import-direction.js';

export default defineConfig(
  { ignores: ['dist/', 'native/build/', 'runs/', '.venv/', 'test/fixtures/'] },
  js.configs.recommended,
  { ignores: ['assets/**'], languageOptions: { globals: globals.node } },
  { files: ['assets/**/*.js', 'test/report/page.test.js'], languageOptions: { globals: globals.browser } },
  { files: ['test/**/*.ts'], extends: [typescript.configs.recommended] },
  {
    files: ['src/**/*.ts', 'src/**/*.cts'],
    extends: [typescript.configs.recommendedTypeChecked],
    languageOptions: { parserOptions: { projectService: true } },
  },
  {
    files: ['src/**/*.ts'],
    plugins: { rlr: { rules: { 'import-direction': importDirection, 'import-circles': importCircles } } },
    rules: { 'rlr/import-direction': 'error', 'rlr/import-circles': 'error' },
  },
);

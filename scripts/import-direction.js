// A rule for eslint: a folder of src/ may import only from the rows below its own. docs/architecture.md has the same rows.
import { dirname, join, relative, resolve, sep } from 'node:path';

export const LAYERS = [
  ['cli', 'lab'],
  ['export'],
  ['sweep', 'score', 'report', 'mpi', 'generate'],
  ['train'],
  ['eval', 'track'],
  ['store'],
  ['recipe'],
  ['parts'],
  ['data'],
  ['policy'],
  ['checkpoint', 'inference'],
  ['families'],
  ['nn'],
  ['code', 'grade', 'model', 'worker'],
  ['device', 'inputs'],
  ['util'],
];

const folderOf = (path) => relative(join(import.meta.dirname, '../src'), path).split(sep)[0];
const rowOf = (folder) => LAYERS.findIndex((row) => row.includes(folder));

export const importDirection = {
  create(context) {
    const own = folderOf(context.filename);
    if (own === 'index.ts') return {};
    if (rowOf(own) < 0) {
      const message = `Give src/${own} a row in scripts/import-direction.js.`;
      return { Program: (node) => context.report({ node, message }) };
    }
    return {
      'ImportDeclaration, ImportExpression, ExportNamedDeclaration, ExportAllDeclaration, TSImportType'(node) {
        const path = node.source?.value;
        if (typeof path !== 'string' || !path.startsWith('.')) return;
        const other = folderOf(resolve(dirname(context.filename), path));
        if (other === own || rowOf(other) > rowOf(own)) return;
        context.report({ node, message: `src/${own} may not import from ${other}: see docs/architecture.md.` });
      },
    };
  },
};

import { build } from 'esbuild';
import { standingIn } from './markers.mjs';

const FACES = ['http', 'mcp', 'binding', 'a2a'];

// Node 20 cannot import TypeScript.
const outfile = 'dist/guards/deployment.mjs';
await build({
  entryPoints: ['test/conformance/deployment.ts'],
  outfile,
  bundle: true,
  format: 'esm',
  platform: 'node',
  packages: 'external',
});
const { deploy } = await import(`../../${outfile}`);

/** The results of these rows in every column that can express them, with these files changed. */
export async function runRows(rows, files) {
  const deployment = await deploy([standingIn(files)]);
  try {
    const reports = [];
    for (const face of FACES) reports.push(await deployment.run(face, rows));
    return reports
      .flatMap(({ results }) => results)
      .filter(({ status }) => status !== 'inexpressible')
      .map(({ id, face, status, stage, detail }) => ({
        what: `${id} over ${face}`,
        // A broken control would fail whatever the row went on to check.
        verdict: status === 'holds' ? 'passes' : stage === 'promise' ? 'fails' : 'is broken',
        detail,
      }));
  } finally {
    await deployment.stop();
  }
}

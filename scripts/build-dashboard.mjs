// Builds the dashboard's static assets. `npm start` calls it, and so does wrangler before `dev` and `deploy`.
import { realpathSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { build } from 'esbuild';
import { replaceFile } from './replace-file.mjs';

export async function buildDashboard() {
  const { outputFiles } = await build({
    absWorkingDir: fileURLToPath(new URL('..', import.meta.url)),
    entryPoints: [
      { in: 'src/dashboard/main.tsx', out: 'dashboard' },
      { in: 'src/dashboard/styles/index.css', out: 'dashboard' },
      { in: 'src/dashboard/public/index.html', out: 'index' },
      { in: 'src/dashboard/public/icon.svg', out: 'icon' },
      { in: 'src/dashboard/public/_headers', out: '_headers' },
    ],
    loader: { '.html': 'copy', '.svg': 'copy', '': 'copy' },
    outdir: 'dist/dashboard',
    bundle: true,
    minify: true,
    format: 'esm',
    target: ['chrome123', 'firefox120', 'safari17.5'],
    logLevel: 'warning',
    write: false,
  });
  await Promise.all(outputFiles.map(({ path, text }) => replaceFile(path, text)));
}

if (process.argv[1] && realpathSync(process.argv[1]) === fileURLToPath(import.meta.url))
  await buildDashboard();

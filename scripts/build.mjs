// Builds what `npm start` runs: the Worker's bundle, the command line, the client and the dashboard.
import { readdir, readFile } from 'node:fs/promises';
import { resolve } from 'node:path';
import { build } from 'esbuild';
import { buildDashboard } from './build-dashboard.mjs';
import { replaceFile } from './replace-file.mjs';

/** Answers with the files that went into it. */
async function bundle(entry, outfile, options) {
  const { outputFiles, metafile } = await build({
    entryPoints: [entry],
    outfile,
    bundle: true,
    format: 'esm',
    target: 'es2023',
    logLevel: 'warning',
    write: false,
    metafile: true,
    ...options,
  });
  await replaceFile(outfile, outputFiles[0].text);
  return Object.keys(metafile.inputs);
}

/** A release holds copies of other people's code, so it carries their licences. */
async function licensesOf(files) {
  const folders = new Set(files.flatMap((file) => /^.*node_modules\/(?:@[^/]+\/)?[^/]+/.exec(file) ?? []));
  const notices = [...folders].sort().map(async (folder) => {
    const { name, version, license } = JSON.parse(await readFile(`${folder}/package.json`, 'utf8'));
    const file = (await readdir(folder)).find((each) => /^licen[cs]e/i.test(each));
    return `${name} ${version} (${license})\n\n${file ? await readFile(`${folder}/${file}`, 'utf8') : ''}`;
  });
  return [await readFile('LICENSE', 'utf8'), ...(await Promise.all(notices))].join('\n---\n\n');
}

/** What `[alias]` in wrangler.toml does for Wrangler's own bundle. */
const withoutLocales = {
  name: 'without-locales',
  setup: ({ onResolve }) =>
    onResolve({ filter: /^\.\.\/locales\/index\.js$/ }, () => ({ path: resolve('scripts/zod-locales.mjs') })),
};

const [inWorker] = await Promise.all([
  bundle('src/index.ts', 'dist/worker.js', {
    conditions: ['workerd', 'worker', 'browser'],
    external: ['cloudflare:*', 'node:*'],
    plugins: [withoutLocales],
    // Every new isolate scans all of it. Names stay, so a stack trace still reads.
    minifyWhitespace: true,
    lineLimit: 200,
  }),
  bundle('src/cli/main.ts', 'dist/cli.js', { platform: 'node', packages: 'external' }),
  bundle('src/client/index.ts', 'dist/client.js', { packages: 'external' }),
  buildDashboard(),
]);
// Beside what the Worker has, the dashboard bundles Preact.
await replaceFile('dist/worker.licenses.txt', await licensesOf([...inWorker, 'node_modules/preact']));

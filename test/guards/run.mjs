// Removes each guard in turn, and requires the rows and tests that are about it to fail.
//   npm run guards [-- NAME...]
import { runRows } from './by-rows.mjs';
import { runTests } from './by-tests.mjs';
import { withoutGuard } from './markers.mjs';
import { GUARDS } from './table.mjs';

const names = process.argv.slice(2);
const unknown = names.find((name) => !GUARDS.some((guard) => guard.name === name));
if (unknown !== undefined) {
  console.error(
    `There is no guard "${unknown}". The guards are ${GUARDS.map(({ name }) => name).join(', ')}.`,
  );
  process.exit(2);
}
const guards = GUARDS.filter(({ name }) => names.length === 0 || names.includes(name));

/** Prints how the rows and tests fared, and says whether all had the wanted verdict. */
async function judge(label, wanted, { rows = [], tests = [] }, files) {
  const results = [
    ...(rows.length > 0 ? await runRows(rows, files) : []),
    ...(tests.length > 0 ? runTests(tests, files) : []),
  ];
  const wrong = results.filter(({ verdict }) => verdict !== wanted);
  const example = wrong.length === 0 && results[0].detail ? `: ${results[0].detail.slice(0, 100)}` : '';
  console.log(
    `${wrong.length === 0 ? 'ok    ' : 'NOT OK'} ${label} (${results.length - wrong.length} of ${results.length})${example}`,
  );
  for (const { what, verdict, detail } of wrong)
    console.log(`         ${what} ${verdict}${detail ? `: ${detail}` : ''}`);
  return wrong.length === 0;
}

// Starting a run takes longer than most tests do, so each file runs once, whole.
const inPlace = {
  rows: [...new Set(guards.flatMap(({ rows = [] }) => rows))],
  tests: [...new Set(guards.flatMap(({ tests = [] }) => tests.map((test) => [test].flat()[0])))],
};
if (!(await judge('all pass with every guard in place', 'passes', inPlace, new Map()))) process.exit(1);

let caught = 0;
for (const guard of guards)
  if (await judge(`all fail without ${guard.name}`, 'fails', guard, withoutGuard(guard))) caught++;
console.log(`${caught} of ${guards.length} removals were caught.`);
process.exitCode = caught === guards.length ? 0 : 1;

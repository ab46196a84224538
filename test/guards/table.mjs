// Each guard is a piece of source that a promise rests on, under a `// guard: NAME` marker. With the guard taken out, all
// of its conformance `rows` and all of its `tests` must fail. `without` says how, where removing it is not enough: see
// markers.mjs. A test is a file, or a file and a pattern for the names of the tests in it to run.
import { readdirSync } from 'node:fs';

const AREAS = new URL('areas/', import.meta.url);
const areas = await Promise.all(readdirSync(AREAS).map((file) => import(new URL(file, AREAS).href)));

export const GUARDS = areas.flatMap((area) => area.default);

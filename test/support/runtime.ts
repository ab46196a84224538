// Runs before each test file inside workerd. The files share a runtime.
import { reset } from 'cloudflare:test';
import { afterAll } from 'vitest';
import './wrappers.ts';

// The alarms of one file's objects would otherwise run into the faults and clocks of the next.
afterAll(() => reset());

import { OPERATIONS_PER_SEED } from './simulator.mjs';

const SHOWN = 5;

/** What a failed seed prints: the first cases against each invariant, and how to see it happen again. */
export function failureOf(seed, violations, operations = OPERATIONS_PER_SEED) {
  const lines = [`Seed ${seed} failed.`];
  for (const name of new Set(violations.map(({ invariant }) => invariant))) {
    const cases = violations.filter(({ invariant }) => invariant === name);
    lines.push(`  Not true: ${name}`, ...cases.slice(0, SHOWN).map(({ evidence }) => `    ${evidence}`));
    if (cases.length > SHOWN) lines.push(`    and ${cases.length - SHOWN} more`);
  }
  const length = operations === OPERATIONS_PER_SEED ? '' : ` --length ${operations}`;
  return [...lines, `Replay it: npm run simulate -- --seed ${seed}${length} --history history.json`].join(
    '\n',
  );
}

const add = (counts, name, count = 1) => (counts[name] = (counts[name] ?? 0) + count);

/** What the runs did, so that a pass can be told from a run in which nothing happened. */
export class Totals {
  seeds = 0;
  operations = 0;
  /** Those that began while another was under way. */
  overlapping = 0;
  frames = 0;
  steps = 0;
  auditEvents = 0;
  faults = {};
  succeeded = {};
  refusals = {};
  finalStates = {};
  /** The errors of calls that had left for an upstream. */
  departed = {};

  add({ calls: earlier, frames, steps, faults, final, epilogue }) {
    const calls = [...earlier, ...(epilogue?.calls ?? [])];
    this.seeds++;
    this.operations += calls.length;
    this.frames += frames.length;
    this.steps += steps;
    this.auditEvents += final?.audit.length ?? 0;
    let busyUntilMs = 0;
    for (const { op, body, startMs, endMs } of calls) {
      if (body?.error) add(body.error.details?.departed ? this.departed : this.refusals, body.error.code);
      else add(this.succeeded, op);
      if (startMs < busyUntilMs) this.overlapping++;
      busyUntilMs = Math.max(busyUntilMs, endMs);
    }
    for (const [kind, count] of Object.entries(faults)) add(this.faults, kind, count);
    for (const { state } of final?.deliveries ?? []) add(this.finalStates, state);
  }

  toString() {
    const number = (count) => count.toLocaleString('en');
    const list = (counts) =>
      Object.entries(counts)
        .sort(([, a], [, b]) => b - a)
        .map(([name, count]) => `${name} ${number(count)}`)
        .join(', ');
    return Object.entries(this)
      .map(([name, value]) => `${name}: ${typeof value === 'number' ? number(value) : list(value)}`)
      .join('\n');
  }
}

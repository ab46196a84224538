// A sliding window in at most 62 slots, however much is charged to it.
import type { Quota } from '../contract/rules.ts';

/** What one use takes from every link that sets a limit. */
export interface Spend {
  uses: number;
  cost: number;
}

/** What was charged within one sixtieth of the window. It counts until a whole window after that has ended. */
export interface Slot extends Spend {
  freeMs: number;
}

/** When what is charged now stops counting. */
export function freeMsOf({ seconds }: Quota, nowMs: number): number {
  const slotMs = Math.max(1000, Math.floor((seconds * 1000) / 60));
  // guard: quota-frees-nothing-early
  return (Math.floor(nowMs / slotMs) + 1) * slotMs + seconds * 1000;
}

const counting = (slots: Slot[], nowMs: number): Slot[] => slots.filter(({ freeMs }) => freeMs > nowMs);

/** A negative charge gives back to the slot that it was taken from. */
export function charged(slots: Slot[], { freeMs, uses, cost }: Slot, nowMs: number): Slot[] {
  const before = slots.find((slot) => slot.freeMs === freeMs) ?? { uses: 0, cost: 0 };
  const others = slots.filter((slot) => slot.freeMs !== freeMs);
  return counting([...others, { freeMs, uses: before.uses + uses, cost: before.cost + cost }], nowMs);
}

/** It is negative after a quota has been lowered below what its window holds. */
export const leftIn = ({ uses = Infinity, budget = Infinity }: Quota, slots: Slot[], nowMs: number): Spend =>
  counting(slots, nowMs).reduce(
    (left, slot) => ({ uses: left.uses - slot.uses, cost: left.cost - slot.cost }),
    {
      uses,
      cost: budget,
    },
  );

/** How long until the spend fits: 0 if it does now, and Infinity if it is more than the whole quota. */
export function waitMs(quota: Quota, slots: Slot[], { uses, cost }: Spend, nowMs: number): number {
  const times = [nowMs, ...counting(slots, nowMs).map(({ freeMs }) => freeMs)].sort((a, b) => a - b);
  const fitsMs = times.find((atMs) => {
    const left = leftIn(quota, slots, atMs);
    return uses <= Math.max(0, left.uses) && cost <= Math.max(0, left.cost);
  });
  return (fitsMs ?? Infinity) - nowMs;
}

// Using a page with the keyboard alone, and looking at it at both widths.
import type { Locator, Page } from 'playwright-core';
import { expect } from 'vitest';
import { button, DESKTOP, overflowing, PHONE, photograph, settled } from './harness.ts';

const MOST_TABS = 300;

export const hasFocus = (target: Locator) => target.evaluate((element) => element === document.activeElement);

export async function tabTo(target: Locator) {
  for (let presses = 0; presses < MOST_TABS && !(await hasFocus(target)); presses++)
    await target.page().keyboard.press('Tab');
  expect(await hasFocus(target)).toBe(true);
}

export async function press(target: Locator, key = 'Enter') {
  await tabTo(target);
  await target.page().keyboard.press(key);
}

export async function type(field: Locator, text: string) {
  await tabTo(field);
  await field.fill(text);
}

export async function choose(select: Locator, value: string) {
  await press(select, 'Home');
  for (let left = await select.locator('option').count(); left > 0; left--)
    if ((await select.inputValue()) !== value) await select.page().keyboard.press('ArrowDown');
  expect(await select.inputValue()).toBe(value);
}

/** Types `2031-01-02T15:04:05` part by part, in the order of an American time field. */
export async function typeTime(field: Locator, time: string) {
  const [year, month, day, hour, ...rest] = time.split(/\D/);
  const { keyboard } = field.page();
  await tabTo(field);
  await keyboard.type(`${month}${day}${year}`);
  // A year may have six digits, unless the field has a maximum.
  if (!(await field.getAttribute('max'))) await keyboard.press('Tab');
  const [onClock, half] = [String(Number(hour) % 12 || 12).padStart(2, '0'), Number(hour) < 12 ? 'A' : 'P'];
  await keyboard.type(`${onClock}${rest.join('')}${half}`);
}

/** Presses the button of this name, and waits for its dialog's preview. */
export async function open(scope: Page | Locator, name: string) {
  const opener = button(scope, name).first();
  const dialog = opener.page().getByRole('dialog');
  await press(opener);
  await dialog.waitFor();
  await settled(opener.page());
  return dialog;
}

export async function close(dialog: Locator, name = 'Close') {
  await press(button(dialog, name));
  await dialog.page().locator('dialog').waitFor({ state: 'detached' });
}

/** What is on the page fits a desktop and a phone. With SCREENSHOTS it also saves a picture of each. */
export async function inspect(page: Page, name: string) {
  const before = page.viewportSize()!;
  const isWholePage = (await page.locator('dialog').count()) === 0;
  for (const [width, { viewport }] of Object.entries({ desktop: DESKTOP, phone: PHONE })) {
    await page.setViewportSize(viewport);
    await settled(page);
    // A dialog scrolls by itself, so a new width may have moved what is in hand out of sight.
    if (!isWholePage) await page.evaluate(() => document.activeElement?.scrollIntoView({ block: 'center' }));
    await photograph(page, `${width}-${name}`, isWholePage);
    expect.soft(await overflowing(page), `${name} on a ${width}`).toEqual([]);
  }
  await page.setViewportSize(before);
}

// Real Chromium against the real local server. Every test also fails if its page breaks the content
// security policy, throws, opens a prompt, or asks anything of another origin.
import { existsSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { type Browser, type BrowserContextOptions, chromium, type Locator, type Page } from 'playwright-core';
import { afterAll, afterEach, beforeAll, expect } from 'vitest';
import { serve } from '../support/server.ts';

export type Server = Awaited<ReturnType<typeof serve>>;
export type Owner = Awaited<ReturnType<Server['workspace']>>;

export const DESKTOP = { viewport: { width: 1280, height: 800 } };
export const PHONE = { viewport: { width: 360, height: 740 }, hasTouch: true };

const OFFLINE = [
  '--disable-gpu',
  '--disable-quic',
  '--disable-background-networking',
  '--disable-component-update',
  '--disable-sync',
  '--no-first-run',
  '--no-proxy-server',
  '--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1',
];

function findChromium() {
  const folders = (process.env.PATH ?? '').split(delimiter);
  const candidates = ['chromium', 'chromium-browser', 'google-chrome'].flatMap((name) =>
    folders.map((folder) => join(folder, name)),
  );
  const path = process.env.CHROMIUM_PATH ?? candidates.find((candidate) => existsSync(candidate));
  if (!path) throw new Error('Chromium is not on the PATH. Install it, or set CHROMIUM_PATH.');
  return path;
}

/** Starts a server and a browser for the tests of one file. */
export function useBrowser() {
  let browser: Browser;
  const rig = {
    server: undefined as unknown as Server,
    /** What the pages did that they must not. A test that provokes one takes it out. */
    faults: [] as string[],

    async visit(hash: string, options: BrowserContextOptions = process.env.PHONE ? PHONE : DESKTOP) {
      const page = await (await browser.newContext(options)).newPage();
      page.setDefaultTimeout(60_000);
      page.on('pageerror', (error) => rig.faults.push(`threw ${error.stack}`));
      page.on('dialog', (prompt) => void prompt.dismiss().finally(() => rig.faults.push('opened a prompt')));
      page.on('request', (request) => {
        if (new URL(request.url()).origin !== rig.server.url) rig.faults.push(`asked for ${request.url()}`);
      });
      await page.exposeFunction('reportViolation', (directive: string) =>
        rig.faults.push(`broke ${directive}`),
      );
      await page.addInitScript(
        `addEventListener('securitypolicyviolation', (event) => reportViolation(event.effectiveDirective))`,
      );
      await page.goto(`${rig.server.url}/${hash}`);
      return page;
    },

    /** Signs in by link, then goes to a page. */
    async open(owner: Owner, path = '', options?: BrowserContextOptions) {
      const page = await rig.visit(`#key=${owner.token}`, options);
      await page.getByRole('navigation').waitFor();
      await go(page, path);
      return page;
    },
  };
  beforeAll(async () => {
    rig.server = await serve();
    browser = await chromium.launch({ executablePath: findChromium(), args: OFFLINE });
  });
  afterEach(async () => {
    await Promise.all(browser.contexts().map((context) => context.close()));
    expect(rig.faults.splice(0)).toEqual([]);
  });
  afterAll(() => Promise.all([browser?.close(), rig.server?.stop()]));
  return rig;
}

/** Waits until the page has drawn all that it asked for. */
export async function settled(page: Page) {
  await page.evaluate(() => new Promise((resolve) => requestAnimationFrame(() => setTimeout(resolve))));
  await expect.poll(() => page.locator('.loading').count()).toBe(0);
}

export async function go(page: Page, path: string) {
  await page.evaluate((hash) => void (location.hash = hash), `#/${path}`);
  await settled(page);
}

const wordsOf = async (locator: Locator) => (await locator.allInnerTexts()).join(' ').replace(/\s+/g, ' ');

/** An expectation about what a person reads there, which waits for it to hold. */
export const expectText = (locator: Locator) => expect.poll(() => wordsOf(locator));

export const button = (scope: Page | Locator, name: string) =>
  scope.getByRole('button', { name, exact: true });
export const row = (scope: Page | Locator, hasText: string | RegExp) =>
  scope.locator('tbody tr', { hasText });
export const panel = (page: Page, name: string | RegExp) => page.getByRole('region', { name, exact: true });

/** Presses a button that opens a dialog, and waits for the dialog's preview. */
export async function openDialog(page: Page, opener: Locator) {
  await opener.click();
  await page.getByRole('dialog').waitFor();
  await settled(page);
  return page.getByRole('dialog');
}

/** The next POST to this path reaches the service and takes effect, and the page gets no answer. */
export const loseNextAnswer = (page: Page, path: string) =>
  page.evaluate((path) => {
    const original = fetch;
    window.fetch = async (url, init) => {
      const response = await original(url, init);
      if (init?.method !== 'POST' || !response.url.endsWith(path)) return response;
      window.fetch = original;
      throw new TypeError('Failed to fetch');
    };
  }, path);

/** Whatever makes the page, a table or a dialog scroll sideways. Only the map may. */
export const overflowing = (page: Page) =>
  page
    .locator('html, .panel, .table, dialog')
    .evaluateAll((all) =>
      all.filter((one) => one.scrollWidth > one.clientWidth).map((one) => one.outerHTML.slice(0, 80)),
    );

/** Saves a picture if SCREENSHOTS names a folder. */
export async function photograph(page: Page, name: string, fullPage = true) {
  if (process.env.SCREENSHOTS)
    await page.screenshot({ path: join(process.env.SCREENSHOTS, `${name}.png`), fullPage });
}

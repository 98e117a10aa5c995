import { existsSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { type BrowserContextOptions, chromium, type Page } from 'playwright-core';
import { onTestFinished } from 'vitest';

const NAMES = ['chromium', 'chromium-browser', 'google-chrome', 'google-chrome-stable'];
const QUIET_FLAGS = [
  '--disable-gpu',
  '--disable-quic',
  '--no-first-run',
  '--disable-background-networking',
  '--disable-component-update',
  '--disable-sync',
];

function findChromium() {
  const folders = (process.env.PATH ?? '').split(delimiter);
  const found = NAMES.flatMap((name) => folders.map((folder) => join(folder, name))).find((path) => existsSync(path));
  if (!found) throw new Error('The browser tests need Chromium on PATH. Run `npm test`, which installs it.');
  return found;
}

/**
 * A page in a fresh Chromium, whose virtual authenticator verifies its user at once. It closes when the test ends.
 * `problems` collects uncaught errors and violations of the CSP.
 */
export async function openBrowser(options: BrowserContextOptions = {}) {
  const browser = await chromium.launch({ executablePath: findChromium(), args: QUIET_FLAGS });
  onTestFinished(() => browser.close());
  const context = await browser.newContext(options);
  context.setDefaultTimeout(60_000);
  const page = await context.newPage();

  const problems: string[] = [];
  page.on('pageerror', (error) => problems.push(error.message));
  page.on('console', (message) => {
    if (/Content.Security.Policy/i.test(message.text())) problems.push(message.text());
  });

  const devtools = await context.newCDPSession(page);
  await devtools.send('WebAuthn.enable');
  const { authenticatorId } = await devtools.send('WebAuthn.addVirtualAuthenticator', {
    options: {
      protocol: 'ctap2',
      transport: 'internal',
      hasResidentKey: true,
      hasUserVerification: true,
      isUserVerified: true,
      automaticPresenceSimulation: true,
    },
  });
  /** While this is off, a passkey prompt fails as it does when the user dismisses it. */
  const setUserVerified = (isUserVerified: boolean) =>
    devtools.send('WebAuthn.setUserVerified', { authenticatorId, isUserVerified });

  return { page, problems, setUserVerified, close: () => browser.close() };
}

/** Opens a one-time link, creates a passkey, and ends signed in on the first page. */
export async function enrol(page: Page, link: string) {
  await page.goto(link);
  await page.getByRole('button', { name: 'Create a passkey' }).click();
  await page.getByRole('button', { name: 'Sign out' }).waitFor();
}

/** Approves a review on its page. `url` is the web app's origin. The push follows on its own. */
export async function approveWithPasskey(page: Page, url: string, decisionId: string) {
  await page.goto(new URL(`/decisions/${decisionId}`, url).href);
  await page.getByRole('button', { name: 'Approve with passkey' }).click();
  await page.getByText('Approved.', { exact: true }).waitFor();
}

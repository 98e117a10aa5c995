import { readFileSync, writeFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { ConfigFile } from '../config/config-file.ts';
import { Answers } from '../decisions/answers.ts';
import { openStore } from '../store/store.fixture.ts';
import { createLedger } from '../tasks/ledger.ts';
import { ConfirmedConfig } from './confirmed-config.ts';
import { PolicyChanges } from './policy-changes.ts';

const CLI = { actor: 'cli:default', via: 'cli' };
const ROUTE = { 'packages.corp.test:443': '127.0.0.1:8443' };

function setUp(first = { repositories: [{ name: 'app', url: '/app', workflow: 'published' }] }) {
  const { home, store, events, redactor } = openStore();
  writeFileSync(home.config, JSON.stringify(first));
  const ledger = createLedger({ store, events, redactor, timeoutHours: () => 24 });
  const restart = () => new ConfirmedConfig(new ConfigFile(home.config), store, events);
  const config = restart();
  const changes = new PolicyChanges(ledger, config);
  const answers = new Answers(ledger, { change: (row, answer) => changes.applyAnswer(row, answer) });
  const edit = (change) => {
    const file = JSON.parse(readFileSync(home.config, 'utf8'));
    change(file.repositories[0], file);
    writeFileSync(home.config, JSON.stringify(file));
  };
  const open = () => changes.sync() ?? ledger.decisions.openOf(null);
  return { home, events, config, changes, answers, restart, edit, open, app: () => config.current().repositories[0] };
}

test('the config at the first start counts as confirmed', () => {
  const { config, open, app } = setUp({
    egress: { routes: ROUTE },
    repositories: [{ name: 'app', url: '/app', policy: { commit: 'ask' } }],
  });
  expect([config.current().egress.routes, app().policy, open()]).toEqual([ROUTE, { commit: 'ask' }, []]);
});

test('a later edit to policy is not in force, even after a restart, while the rest of the file is', () => {
  const { config, restart, edit, open } = setUp();
  edit((app, file) => {
    Object.assign(app, {
      workflow: 'prototype',
      integration_branch: 'develop',
      policy: { open_pr: 'ask' },
      check: 'make',
    });
    file.egress = { routes: ROUTE };
  });
  for (const { repositories, egress } of [config.current(), restart().current()]) {
    expect(repositories[0]).toMatchObject({ workflow: 'published', integration_branch: undefined, check: 'make' });
    expect([repositories[0].policy, egress.routes]).toEqual([{}, {}]);
  }
  expect(open().map(({ subject }) => subject.changes.map(({ key }) => key))).toEqual([
    ['egress.routes.packages.corp.test:443'],
    ['integration_branch', 'policy.open_pr', 'workflow'],
  ]);
});

test('approving its Decision puts a change in force and audits it, but a web session alone cannot', () => {
  const { events, answers, edit, open, app } = setUp();
  edit((entry) => delete entry.workflow);
  const [{ id }] = open();
  expect(() => answers.answer(id, { option: 'approve' }, { actor: 'web:1', via: 'web' })).toThrow(/passkey/);
  expect(app().workflow).toBe('published');

  answers.answer(id, { option: 'approve' }, CLI);
  expect([app().workflow, open()]).toEqual(['integration', []]);
  expect(events.page({ limit: 1 })).toMatchObject([
    {
      type: 'policy.changed',
      actor: 'cli:default',
      data: { repository: 'app', key: 'workflow', from: 'published', to: 'integration' },
    },
  ]);
});

test('what is confirmed is what was shown: a further edit voids the Decision and the list', () => {
  const { changes, answers, edit, open, app } = setUp();
  edit((entry) => Object.assign(entry, { workflow: 'integration' }));
  const [[{ id }], shown] = [open(), changes.pending()];
  edit((entry) => Object.assign(entry, { workflow: 'prototype', integration_branch: 'develop' }));

  expect(() => answers.answer(id, { option: 'approve' }, CLI)).toThrow(/has changed since/);
  expect(() => changes.confirm(shown, 'cli:default')).toThrow(/has changed since/);
  expect(app().workflow).toBe('published');
  expect([open().length, answers.get(id).status]).toEqual([1, 'superseded']);
});

test('a rejected change is not asked again, and can still be confirmed at the CLI', () => {
  const { changes, answers, edit, open, app } = setUp();
  edit((entry) => Object.assign(entry, { workflow: 'integration' }));
  answers.answer(open()[0].id, { option: 'reject' }, CLI);
  expect([open(), app().workflow]).toEqual([[], 'published']);
  changes.confirm(changes.pending(), 'cli:default');
  expect(app().workflow).toBe('integration');
});

test('a command confirms what it writes, and no edit that was already waiting', () => {
  const { config, edit, app } = setUp();
  edit((entry) => Object.assign(entry, { policy: { commit: 'forbid' } }));
  config.saveRepository({ name: 'app', url: '/app', workflow: 'integration' }, 'cli:default');
  config.saveRepository({ name: 'new', url: '/new', workflow: 'published' }, 'cli:default');
  expect([app().workflow, config.current().repositories[1].workflow]).toEqual(['integration', 'published']);
  expect(config.pending()).toMatchObject([{ key: 'policy.commit' }]);
});

test('taking a repository out of the file and back in does not reset its policy', () => {
  const { edit, open, app } = setUp();
  edit((_, file) => file.repositories.pop());
  expect(open()).toEqual([]);
  edit((_, file) => file.repositories.push({ name: 'app', url: '/app' }));
  expect([open().length, app().workflow]).toEqual([1, 'published']);
});

test('a repository written in by hand is usable at once only with the default policy', () => {
  const { config, edit } = setUp();
  edit((_, file) =>
    file.repositories.push({ name: 'plain', url: '/a' }, { name: 'strict', url: '/b', workflow: 'published' }),
  );
  expect(['app', 'plain', 'strict'].map((name) => config.isSettled(name))).toEqual([true, true, false]);
});

test('a broken file leaves the inbox as it is', () => {
  const { home, edit, open } = setUp();
  edit((entry) => delete entry.workflow);
  const before = open();
  writeFileSync(home.config, '{');
  expect(open()).toEqual(before);
});

test('a new name for the same remote keeps its confirmed policy', () => {
  const { config, edit, open, app } = setUp();
  edit((entry) => Object.assign(entry, { name: 'renamed', workflow: 'integration' }));
  expect([open().length, app().workflow, config.isSettled('renamed')]).toEqual([1, 'published', false]);
  edit((entry) => Object.assign(entry, { workflow: 'published' }));
  expect([open(), config.isSettled('renamed')]).toEqual([[], true]);
});

test('an edit that was rejected, undone and made again is asked again, and never expires', () => {
  const { answers, edit, open } = setUp();
  const setWorkflow = (workflow) => edit((entry) => Object.assign(entry, { workflow })) ?? open();
  answers.answer(setWorkflow('integration')[0].id, { option: 'reject' }, CLI);
  expect(setWorkflow('published')).toEqual([]);
  expect(setWorkflow('integration')).toMatchObject([{ expiresAt: null }]);
});

test('confirming at the CLI answers the Decision', () => {
  const { changes, answers, edit, open } = setUp();
  edit((entry) => delete entry.workflow);
  const [{ id }] = open();
  changes.confirm(changes.pending(), 'cli:default');
  expect(answers.get(id)).toMatchObject({ status: 'answered', answer: { option: 'approve', by: 'cli:default' } });
});

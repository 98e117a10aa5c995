import { writeFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { openEgress } from './egress.fixture.ts';

test('allowing a host by hand releases its connections, overrides a denial and is audited', async () => {
  const world = openEgress();
  const { connect } = world.agentOf(world.addTask('task1'));
  const held = connect('packages.test');
  expect(world.egress.allow('Packages.Test', { task: 'ta' }, 'cli:me')).toMatchObject({
    host: 'packages.test',
    scope: 'task',
    task: 'task1',
    by: 'cli:me',
  });
  expect(await held).toMatchObject({ allowed: true });
  expect(world.open('task1')).toEqual([]);
  expect(world.audited()).toMatchObject([{ type: 'egress.allowed', tier: 'audit', actor: 'cli:me' }]);

  connect('no.test');
  world.answer('task1', 'no.test', 'reject');
  world.egress.allow('no.test', { task: 'task1' }, 'cli:me');
  expect(await connect('no.test')).toMatchObject({ allowed: true });
});

test.each([
  ['*.corp.test', { repository: 'app' }, /Only egress.allow in the config/],
  ['https://corp.test/', { repository: 'app' }, /no scheme/],
  ['127.0.0.1', { repository: 'app' }, /not a host name/],
  ['corp.test', {}, /--repo is needed/],
  ['corp.test', { repository: 'nope' }, /no repository "nope"/],
  ['corp.test', { repository: 'other', task: 't1' }, /belongs to app/],
  ['corp.test', { task: 'ended' }, /has ended/],
])('%s cannot be allowed for %j', (host, scope, message) => {
  const world = openEgress();
  world.addTask('t1');
  world.addTask('ended', { step: 'none' });
  expect(() => world.egress.allow(host, scope, 'cli:me')).toThrow(message);
  expect(world.egress.hosts()).toEqual([]);
});

test('a revocation closes the tunnels in its scope, and the host is asked about again', async () => {
  const world = openEgress();
  const app = world.agentOf(world.addTask('t1'));
  const other = world.agentOf(world.addTask('t2', { repository: 'other' }));
  for (const scope of [{ repository: 'app' }, { task: 't1' }, { repository: 'other' }]) {
    world.egress.allow('packages.test', scope, 'cli:me');
  }
  const command = world.sandbox({}).connect('packages.test');
  world.answer(null, 'packages.test', 'approve');
  const tunnels = await Promise.all([app.connect('packages.test'), other.connect('packages.test'), command]);
  const closed = () => tunnels.map(({ revoked }) => revoked.aborted);

  expect(world.egress.revoke('packages.test', { repository: 'app' }, 'cli:me')).toHaveLength(2);
  expect(closed()).toEqual([true, false, false]);
  world.egress.revoke('packages.test', {}, 'cli:me');
  expect(closed()).toEqual([true, true, true]);
  app.connect('packages.test');
  expect(world.asked('t1')).toEqual(['packages.test']);
  expect(world.audited().filter(({ type }) => type === 'egress.revoked')).toHaveLength(4);
  expect(() => world.egress.revoke('packages.test', {}, 'cli:me')).toThrow(/no answer about/);
});

test('what the config allows can only be revoked there', () => {
  const world = openEgress();
  world.configure(['*.corp.test']);
  for (const host of ['*.corp.test', 'a.corp.test']) {
    expect(() => world.egress.revoke(host, {}, 'cli:me')).toThrow(/"\*.corp.test". Take it out of egress.allow/);
  }
});

test('a broken config does not stand in the way of a revocation', () => {
  const world = openEgress();
  world.egress.allow('packages.test', { repository: 'app' }, 'cli:me');
  writeFileSync(world.home.config, '{ broken');
  expect(world.egress.revoke('packages.test', {}, 'cli:me')).toMatchObject([{ host: 'packages.test' }]);
});

test('the list holds what applies in a scope, and a forgotten repository leaves nothing', () => {
  const world = openEgress();
  const { egress } = world;
  world.configure(['config.test']);
  egress.allow('app.test', { repository: 'app' }, 'cli:me');
  egress.allow('other.test', { repository: 'other' }, 'cli:me');
  for (const id of ['t1', 't2']) egress.allow(`${id}.test`, { task: world.addTask(id) }, 'cli:me');
  world.ledger.tasks.update('t2', { step: 'none' });
  const names = (scope) => egress.hosts(scope).map(({ host }) => host.replace('.test', ''));
  expect(names({})).toEqual(['config', 'app', 'other', 't1']);
  expect(names({ repository: 'other' })).toEqual(['config', 'other']);
  expect(names({ task: 't2' })).toEqual(['config', 'app', 't2']);
  egress.forget('app');
  expect(names({})).toEqual(['config', 'other']);
});

import { homedir } from 'node:os';
import { join } from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { findHome } from './home.ts';

test('WHR_HOME holds everything, and is made absolute', () => {
  const home = findHome({ WHR_HOME: '/srv/whr/', XDG_CONFIG_HOME: '/elsewhere' });
  for (const path of Object.values(home)) expect(path).toMatch(/^\/srv\/whr(\/\w|$)/);
  expect(findHome({ WHR_HOME: `${'../'.repeat(64)}srv/whr` })).toEqual(home);
});

test('otherwise the XDG folders serve, unless they are empty or relative', () => {
  expect(findHome({ XDG_CONFIG_HOME: '/c', XDG_STATE_HOME: '/s' })).toMatchObject({
    config: '/c/workharbor/config.json',
    database: '/s/workharbor/workharbor.db',
  });
  expect(findHome({ WHR_HOME: '', XDG_CONFIG_HOME: '', XDG_STATE_HOME: 'state' })).toMatchObject({
    config: join(homedir(), '.config/workharbor/config.json'),
    state: join(homedir(), '.local/state/workharbor'),
  });
});

test('a path with too many bytes for a socket is refused with the fix', () => {
  expect(findHome({ WHR_HOME: `/${'e'.repeat(50)}` }).state).toHaveLength(51);
  expect(() => findHome({ WHR_HOME: `/${'é'.repeat(50)}` })).toThrow(/too long.*Set WHR_HOME/);
});

test('an unknown home folder is an error of its own', () => {
  onTestFinished(() => void vi.unstubAllEnvs());
  vi.stubEnv('HOME', 'relative');
  expect(() => findHome({})).toThrow(/home folder is not known/);
});

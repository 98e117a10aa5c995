import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:https';
import { join } from 'node:path';

const MANIFEST = { name: 'greeting', version: '1.0.0' };

/**
 * An npm registry on loopback with one package, which answers to each of `hosts`. `/endless` is a download that never
 * ends. `egress` is the part of the config that leads to it.
 */
export async function startRegistry(folder, hosts) {
  const [keyFile, caFile] = [join(folder, 'registry.key'), join(folder, 'registry.pem')];
  const key = ['-newkey', 'ec', '-pkeyopt', 'ec_paramgen_curve:P-256', '-nodes', '-keyout', keyFile];
  const names = ['-subj', '/CN=Registry', '-addext', `subjectAltName=${hosts.map((host) => `DNS:${host}`).join(',')}`];
  execFileSync('openssl', ['req', '-x509', '-days', '2', ...key, ...names, '-out', caFile], { stdio: 'pipe' });
  mkdirSync(join(folder, 'package'));
  writeFileSync(join(folder, 'package/package.json'), JSON.stringify(MANIFEST));
  writeFileSync(join(folder, 'package/index.js'), "module.exports = 'Hello from the registry';\n");
  const tarball = execFileSync('tar', ['-czf', '-', '-C', folder, 'package']);

  const requests = [];
  const server = createServer(
    { key: readFileSync(keyFile), cert: readFileSync(caFile) },
    ({ url, headers }, response) => {
      requests.push(headers.host + url);
      const versions = { '1.0.0': { ...MANIFEST, dist: { tarball: `https://${headers.host}/greeting.tgz` } } };
      if (url === '/greeting')
        response.end(JSON.stringify({ ...MANIFEST, 'dist-tags': { latest: '1.0.0' }, versions }));
      else if (url === '/greeting.tgz') response.end(tarball);
      else if (url === '/endless') response.write('More to come\n');
      else response.end(`Reached ${headers.host}\n`);
    },
  );
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const routes = Object.fromEntries(hosts.map((host) => [`${host}:443`, `127.0.0.1:${server.address().port}`]));
  return { requests, egress: { routes, ca_files: [caFile] }, close: () => server.close().closeAllConnections() };
}

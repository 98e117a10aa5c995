import { Refusal } from './refusal.ts';

const HANDSHAKE_RECORD = 22;
const CLIENT_HELLO = 1;
const SERVER_NAME_EXTENSION = 0;
const DNS_NAME = 0;
const RECORD_HEADER_BYTES = 5;
const MESSAGE_HEADER_BYTES = 4;

const notTls = () => new Refusal(400, 'A tunnel must start with a TLS ClientHello that names one server.');

/** The server name in a ClientHello, which may span records. `take` gives the next bytes of the stream. */
export async function readServerName(take: (bytes: number) => Promise<Buffer>): Promise<string> {
  const fragments: Buffer[] = [];
  let held = 0;
  let length: number | undefined;
  while (length === undefined || held < MESSAGE_HEADER_BYTES + length) {
    if ((await take(1))[0] !== HANDSHAKE_RECORD) throw notTls();
    const header = await take(RECORD_HEADER_BYTES - 1);
    const size = header.readUInt16BE(2);
    if (header[0] !== 3 || size === 0) throw notTls();
    fragments.push(await take(size));
    held += size;
    if (fragments[0]?.[0] !== CLIENT_HELLO) throw notTls();
    if (held >= MESSAGE_HEADER_BYTES) length ??= Buffer.concat(fragments).readUIntBE(1, 3);
  }
  // More in the same record could be a second hello.
  if (held > MESSAGE_HEADER_BYTES + length) throw notTls();
  return serverNameIn(new Fields(Buffer.concat(fragments).subarray(MESSAGE_HEADER_BYTES)));
}

function serverNameIn(hello: Fields): string {
  const [versionAndRandom, sessionId, cipherSuites, compressions] = [34, 1, 2, 1];
  hello.bytes(versionAndRandom);
  for (const lengthBytes of [sessionId, cipherSuites, compressions]) hello.vector(lengthBytes);

  const names: string[] = [];
  for (const extensions = hello.vector(2); !extensions.isEmpty(); ) {
    const [type, body] = [extensions.number(2), extensions.vector(2)];
    if (type !== SERVER_NAME_EXTENSION) continue;
    for (const list = body.vector(2); !list.isEmpty(); ) {
      if (list.number(1) !== DNS_NAME) throw notTls();
      names.push(list.bytes(list.number(2)).toString('latin1'));
    }
    if (!body.isEmpty()) throw notTls();
  }
  const [name] = names;
  if (name === undefined || names.length > 1 || !hello.isEmpty()) throw notTls();
  return name;
}

class Fields {
  #rest: Buffer;

  constructor(bytes: Buffer) {
    this.#rest = bytes;
  }

  isEmpty(): boolean {
    return this.#rest.length === 0;
  }

  bytes(count: number): Buffer {
    if (count > this.#rest.length) throw notTls();
    const taken = this.#rest.subarray(0, count);
    this.#rest = this.#rest.subarray(count);
    return taken;
  }

  number(bytes: number): number {
    return this.bytes(bytes).readUIntBE(0, bytes);
  }

  vector(lengthBytes: number): Fields {
    return new Fields(this.bytes(this.number(lengthBytes)));
  }
}

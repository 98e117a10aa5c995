import { once } from 'node:events';
import { createServer, type Socket } from 'node:net';
import { type Duplex, pipeline, type Writable } from 'node:stream';
import { MODEL_PORT } from '../lib/channel.ts';
import { encodeFrame, FRAME } from '../lib/frames.ts';
import { LIMITS } from '../lib/limits.ts';

/** Connections to the model port. One that opens while no supervisor is there waits for the next. */
export class Connections {
  readonly #unclaimed = new Map<number, Socket>();
  #nextId = 1;
  #listener: Writable | undefined;
  #listening: Promise<unknown> | undefined;

  listen(): Promise<unknown> {
    if (this.#listening) return this.#listening;
    const server = createServer({ noDelay: true }, (socket) => {
      const id = this.#nextId++;
      this.#unclaimed.set(id, socket);
      socket.on('error', () => {}).on('close', () => this.#unclaimed.delete(id));
      this.#announce(id);
    });
    server.maxConnections = LIMITS.connectionsPerSandbox;
    this.#listening = once(server.listen(MODEL_PORT, '127.0.0.1'), 'listening');
    return this.#listening;
  }

  announceTo(listener: Writable): void {
    this.#listener?.destroy();
    this.#listener = listener;
    for (const id of this.#unclaimed.keys()) this.#announce(id);
  }

  claim(id: number, stream: Duplex): void {
    const socket = this.#unclaimed.get(id);
    this.#unclaimed.delete(id);
    if (!socket) return void stream.destroy();
    pipeline(socket, stream, socket, () => socket.destroy());
    stream.on('close', () => socket.destroySoon());
  }

  #announce(id: number): void {
    if (this.#listener?.writable) this.#listener.write(encodeFrame(FRAME.connection, JSON.stringify({ id })));
  }
}

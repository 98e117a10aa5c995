import type { Socket } from 'node:net';
import { Duplex } from 'node:stream';

/**
 * Node's HTTP/2 stops reading while one of its writes is pending. Two such ends that both fill the socket would wait
 * for each other for ever, so this end's writes complete at once. Flow control bounds what piles up.
 */
export function neverBlocking(socket: Socket): Duplex {
  const link = new Duplex({
    read: () => socket.resume(),
    writev(chunks, done) {
      socket.cork();
      for (const { chunk } of chunks) socket.write(chunk);
      socket.uncork();
      done();
    },
    destroy(error, done) {
      socket.destroy();
      done(error);
    },
  });
  socket.on('data', (chunk) => link.push(chunk) || socket.pause());
  socket.on('error', () => {}).on('close', () => link.destroy());
  return link;
}

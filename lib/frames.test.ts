import fc from 'fast-check';
import { expect, test } from 'vitest';
import { encodeFrame, FRAME, readFrames } from './frames.ts';

async function read(chunks, maxBytes, frames = []) {
  for await (const frame of readFrames(chunks, maxBytes)) frames.push(frame);
  return frames;
}

test('frames survive any chunking', async () => {
  const payload = fc.uint8Array({ maxLength: 40 }).map((bytes) => Buffer.from(bytes));
  const frames = fc.array(fc.record({ type: fc.nat(255), payload }));
  const holds = async (sent, cuts) => {
    const bytes = Buffer.concat(sent.map((frame) => encodeFrame(frame.type, frame.payload)));
    const edges = [0, ...cuts.map((cut) => cut % (bytes.length + 1)).sort((a, b) => a - b)];
    expect(
      await read(
        edges.map((edge, index) => bytes.subarray(edge, edges[index + 1])),
        40,
      ),
    ).toEqual(sent);
    expect(
      await read(
        [...bytes].map((byte) => Buffer.of(byte)),
        40,
      ),
    ).toEqual(sent);
  };
  await fc.assert(fc.asyncProperty(frames, fc.array(fc.nat()), holds), { seed: 1 });
});

test('an oversized frame is refused at its header, after the frames before it', async () => {
  const header = encodeFrame(FRAME.stdout, 'eleven byte').subarray(0, 5);
  const frames = [];
  const chunk = Buffer.concat([encodeFrame(FRAME.stdout, 'ten bytes.'), header]);
  await expect(read([chunk], 10, frames)).rejects.toMatchObject({ code: 'too_large' });
  expect(frames.map(({ payload }) => payload.toString())).toEqual(['ten bytes.']);
});

test('a frame that the stream cuts short is never delivered', async () => {
  expect(await read([encodeFrame(FRAME.line, 'whole').subarray(0, -1)], 10)).toEqual([]);
});

// Frames that a device might send by mistake or on purpose.
import fc from 'fast-check';
import { Ack } from '../../../src/contract/inbox.ts';
import { LIMITS } from '../../../src/contract/limits.ts';

const oddValue = fc.oneof(
  fc.constantFrom('', '\0', '\ud800', '..', '__proto__', `'"; --`, 'x'.repeat(3000), -1, 0.5, 2 ** 53, 1e300),
  fc.jsonValue({ maxDepth: 2 }),
  // Leaves the field out.
  fc.constant(undefined),
);

/** Past a limit of size, depth or count, or just within one. */
export const hugeFrames = (ack: object) => [
  ' '.repeat(LIMITS.bodyBytes + 1),
  JSON.stringify('é'.repeat(LIMITS.bodyBytes / 2)),
  new Uint8Array(LIMITS.bodyBytes + 1),
  `{"type":"ack","acks":${'['.repeat(100_000)}${']'.repeat(100_000)}}`,
  JSON.stringify({ type: 'ack', acks: Array(LIMITS.batch + 1).fill(ack) }),
  JSON.stringify({ type: 'ack', acks: Array(200_000).fill({}) }),
  JSON.stringify({ type: 'ack', acks: [ack], ['x'.repeat(LIMITS.bodyBytes / 2)]: 1 }),
];

/** Noise, and sound acks of this message with a field or a few characters changed. */
export function anyFrame(message: { sessionId: string; messageId: string }) {
  const ack = fc.constantFrom(...Ack.shape.outcome.options).map((outcome) => ({ ...message, outcome }));
  const spoil = (sound: fc.Arbitrary<object>, ...fields: string[]) =>
    fc
      .tuple(sound, fc.constantFrom(...fields, '__proto__', 'unknown'), oddValue)
      .map(([value, field, odd]) => ({ ...value, [field]: odd }));
  const frameOf = (each: fc.Arbitrary<object>) =>
    fc.array(each, { minLength: 1, maxLength: 3 }).map((acks) => ({ type: 'ack', id: 'mine', acks }));
  const text = (value: fc.Arbitrary<unknown>) => value.map((each) => JSON.stringify(each));
  const noise = fc.string({ unit: 'binary', maxLength: 20 });

  return fc.oneof(
    fc.oneof(noise, fc.uint8Array(), fc.json()),
    text(spoil(frameOf(ack), 'type', 'acks', 'id')),
    text(frameOf(fc.oneof(ack, spoil(ack, ...Ack.keyof().options)))),
    fc
      .tuple(text(frameOf(ack)), fc.nat(200), fc.nat(3), fc.string({ maxLength: 2 }))
      .map(([frame, at, cut, added]) => frame.slice(0, at) + added + frame.slice(at + cut)),
  );
}

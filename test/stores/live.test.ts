import fc from 'fast-check';
import { expect, test } from 'vitest';
import { cutPieces, seal, unseal, withPiece } from '../../src/stores/postgres/live.js';

test('the sealed pieces of a reply fit a notification, and rebuild it however often they are sent', () => {
  const secret = Buffer.alloc(32, 7);
  const text = fc.tuple(fc.string({ unit: 'binary' }), fc.constantFrom('', '\u0001'.repeat(3000), '😀'.repeat(1300)));
  const change = fc.record({ text: text.map((parts) => parts.join('')), retracts: fc.boolean(), again: fc.boolean() });
  const property = fc.property(fc.array(change, { maxLength: 6 }), (changes) => {
    let sent = { seq: 1, thought: '', text: '' };
    let heard = sent;
    for (const { text, retracts, again } of changes) {
      const reply = { ...sent, text: (retracts ? '' : sent.text) + text };
      for (const piece of [...cutPieces(reply, sent), ...(again ? cutPieces(reply, undefined) : [])]) {
        const payload = seal({ type: 'piece', key: 'k'.repeat(20), ...piece }, secret);
        expect(Buffer.byteLength(payload)).toBeLessThan(8000);
        heard = withPiece(heard, unseal(payload, secret));
      }
      expect(heard).toEqual(reply);
      sent = reply;
    }
  });
  fc.assert(property, { seed: 1 });
});

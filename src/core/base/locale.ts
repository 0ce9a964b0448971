/**
 * The language to answer a message in. If the message is too short to tell ("ok", an order id), the language stays as
 * it was.
 */
export function detectLocale(message: string, soFar: Locale): Locale {
  // Pasted logs and code use Latin letters whatever the user's language. The user's own words come before or after
  // them.
  const text = message.length > 400 ? `${message.slice(0, 200)} ${message.slice(-200)}` : message;
  if (/[\u3040-\u30ff\uac00-\ud7af]/.test(text)) return 'en';
  const han = text.match(/[\u3400-\u9fff]/g)?.length ?? 0;
  const words = text.match(/[A-Za-z]{2,}/g)?.length ?? 0;
  if (han > 0) return han > words || han >= 10 ? 'zh' : 'en';
  return words < 3 ? soFar : 'en';
}

export type Locale = 'en' | 'zh';

// Details that the user's account adds to the reason for a stop.
import type { Locale } from '../base/locale.js';
import type { State } from '../log/state.js';

interface LimitDetails {
  instructionsHung: string;
  promptNotSent(tokens: number): string;
  messageTooLong(tokens: number, window: number): string;
}

const DETAILS: Record<Locale, LimitDetails> = {
  en: {
    instructionsHung: 'The instructions function did not return.',
    promptNotSent: (tokens) => `The next prompt, of about ${tokens} tokens, was not sent.`,
    messageTooLong: (tokens, window) =>
      `The message has about ${tokens} tokens and the window holds ${window}, so it was not sent. Send a shorter one, and the conversation goes on.`,
  },
  zh: {
    instructionsHung: 'instructions 函数没有返回。',
    promptNotSent: (tokens) => `下一次请求约有 ${tokens} 个 token，未发送。`,
    messageTooLong: (tokens, window) =>
      `这条消息约有 ${tokens} 个 token，而窗口只有 ${window} 个，因此未发送。发送一条较短的消息即可继续对话。`,
  },
};

export function limitDetails({ config, turn }: State): LimitDetails {
  return DETAILS[config.locale ?? turn.locale];
}

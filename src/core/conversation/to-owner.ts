// The sentences that a run's owner gets in place of texts that are for the developer.
import type { Locale } from '../base/locale.js';
import { SENTENCES } from '../wording/to-user.js';

export const CALL_FAILED: Record<Locale, string> = { en: 'This step did not succeed.', zh: '这一步没有成功。' };

/** The reasons for which the answer has no sentence of its own. */
const REASONS: Record<Locale, Record<string, string>> = {
  en: {
    complete: 'The request was completed.',
    approval: 'Waiting for approval.',
    question: 'Waiting for an answer.',
    job: 'Waiting for a job to finish.',
    superseded: 'A new message came before this one had been answered.',
    queued: 'The work is about to begin.',
    running: 'The work is in progress.',
  },
  zh: {
    complete: '请求已完成。',
    approval: '等待审批。',
    question: '等待回答。',
    job: '等待后台任务完成。',
    superseded: '这条消息尚未得到回答，就收到了新消息。',
    queued: '即将开始处理。',
    running: '正在处理。',
  },
};

export function reasonForOwner(code: string, locale: Locale): string {
  const { reasons, wentWrong, notCompleted, personTakesOver } = SENTENCES[locale];
  if (code === 'person') return personTakesOver;
  if (['model_error', 'store_error', 'crashed'].includes(code)) return wentWrong;
  return [REASONS[locale], reasons].find((table) => Object.hasOwn(table, code))?.[code] ?? notCompleted;
}

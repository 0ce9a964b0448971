/** A label at the start of a line, perhaps numbered or in bold, with either width of colon. */
const label = (words: string): string =>
  String.raw`^[ \t]*(?:\*\*)?(?:${words})(?: ?\d+)?(?:\*\*)?[:：](?:\*\*)?[ \t]*`;

// The labels of the Thought / Action / Observation form, in English and Chinese.
export const THOUGHT = new RegExp(label('Thought|思考'));
export const ACTION = new RegExp(label('Action|行动'));
export const INPUT = new RegExp(label('Action Input|行动输入'));
export const OBSERVATION = new RegExp(label('Observation|观察'));
export const FINAL_ANSWER = new RegExp(label('Final Answer|最终答案'));

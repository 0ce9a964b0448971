import type { ToolSpec } from '../core/contracts/model.js';
import { readJsonCalls } from './json-calls.js';
import { findUnquoted, parametersOf, type TextCall, toolNamed, typedValue } from './text-values.js';

const OPENING =
  /<(?:\w+:)?(?:tool_calls?|function_calls?)>|<function=|<invoke name=|<[|｜](?:tool[_▁]calls?[_▁](?:section_)?begin|python_tag|tool_call)[|｜]>|\[TOOL_CALLS\]/g;
/** Marks that hold calls, with nothing of their own to say. */
const WRAPPER =
  /^(?:\s|<\/?(?:\w+:)?(?:tool_calls|function_calls)>|<\/?\w+:tool_call>|<\/tool_call>|<[|｜](?:tool[_▁]calls[_▁](?:section_)?(?:begin|end)|eo[mt]_id|im_end)[|｜]>)*/;
const MADE_UP_RESULT = /^(?:<\/?(?:tool_response|tool_result|function_results)>|<｜tool▁output|Observation\b)/;

/** Each family's frame around one call. A closing tag is often eaten as a stop sequence, so the end will do. */
const FRAMES = [
  /^<(tool_call|function_call)>(?<body>.*?)(?:<\/\1>|$)/s, // Hermes, Qwen, GLM
  /^<function=(?<name>[\w.-]+)>(?<body>.*?)<\/function>/s, // Llama, Qwen Coder
  /^<invoke name="(?<name>[\w.-]+)">(?<body>.*?)<\/invoke>/s, // MiniMax
  /^<｜tool▁call▁begin｜>(?:function<｜tool▁sep｜>)?(?<name>[\w.-]+)(?:<｜tool▁sep｜>)?(?<body>.*?)<｜tool▁call▁end｜>/s, // DeepSeek
  /^<\|tool_call_begin\|>\s*(?:functions\.)?(?<name>[\w.-]+):\d+\s*<\|tool_call_argument_begin\|>(?<body>.*?)<\|tool_call_end\|>/s, // Kimi
  /^\[TOOL_CALLS\](?:(?<name>[\w.-]+)(?:\[ARGS\])?)?(?<body>.*?)(?=\[TOOL_CALLS\]|$)/s, // Mistral
  /^<\|tool_call\|>(?<body>.*?)(?:<\|\/tool_call\|>|(?=<\|tool_call\|>)|$)/s, // Granite, Phi
  /^<\|python_tag\|>(?<body>.*?)(?=<\|eo[mt]_id\|>|$)/s, // Llama
];
const PARAMETER =
  /<parameter(?:=| name=")([^">]+)"?>\n?((?:(?!<parameter[= ]).)*?)\n?<\/parameter>|<arg_key>([^<]*)<\/arg_key>\s*<arg_value>((?:(?!<arg_key>).)*?)<\/arg_value>/gs;

/** Calls in the markup of a model family's chat template, which a server failed to turn into native calls. */
export function findTaggedCalls(
  text: string,
  tools: readonly ToolSpec[],
): { text: string; calls: TextCall[] } | undefined {
  const start = findUnquoted(text, OPENING)?.index;
  if (start === undefined) return undefined;
  const before = text.slice(0, start).trim();
  const { calls, rest } = readFrames(text.slice(start), tools);
  if (calls.length === 0) return undefined;
  // Amid prose, it is an example unless it names a real tool and the reply then stops for the result.
  const awaitsResult = rest === '' || MADE_UP_RESULT.test(rest);
  const isMeant = calls.some((call) => toolNamed(call.tool, tools)) ? awaitsResult || !before : awaitsResult && !before;
  return isMeant ? { text: before, calls } : undefined;
}

function readFrames(text: string, tools: readonly ToolSpec[]): { calls: TextCall[]; rest: string } {
  const calls: TextCall[] = [];
  for (let rest = text; ; ) {
    rest = rest.replace(WRAPPER, '');
    const frame = FRAMES.map((pattern) => pattern.exec(rest)).find(Boolean);
    const { name, body = '' } = frame?.groups ?? {};
    const found = name ? [{ tool: name, args: readParameters(body, toolNamed(name, tools)) }] : readBody(body, tools);
    if (!frame || found.length === 0) return { calls, rest };
    calls.push(...found);
    rest = rest.slice(frame[0].length);
  }
}

function readBody(raw: string, tools: readonly ToolSpec[]): TextCall[] {
  const body = raw.trim().replace(/^```(?:json)?\s*|```$/g, '');
  if (body.startsWith('<function=')) return readFrames(body, tools).calls;
  const [, name, parameters = ''] = /^([\w.-]+)\s*(<arg_key>.*)?$/s.exec(body) ?? [];
  if (name) return [{ tool: name, args: readParameters(parameters, toolNamed(name, tools)) }];
  return readJsonCalls(body).calls;
}

function readParameters(body: string, tool: ToolSpec | undefined): unknown {
  const text = body.trim();
  if (!text.startsWith('<') || text.replace(PARAMETER, '').trim() !== '') return text;
  const schemas = parametersOf(tool);
  return Object.fromEntries(
    [...text.matchAll(PARAMETER)].map((match) => {
      const key = (match[1] ?? match[3] ?? '').trim();
      return [key, typedValue(match[2] ?? match[4] ?? '', schemas[key])];
    }),
  );
}

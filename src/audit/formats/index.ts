import type { Fields } from '../types.js';
import { claudeCode } from './claude-code.js';
import { codex } from './codex.js';
import type { Format } from './format.js';
import { geminiCli } from './gemini-cli.js';
import { haltwise } from './haltwise.js';
import { messages } from './messages.js';
import { otel } from './otel.js';
import { pi } from './pi.js';
import { langfuse, langsmith, mlflow } from './platforms.js';
import { adk, atif, sweAgent } from './trajectories.js';

const FORMATS: Format[] = [
  haltwise,
  codex,
  messages,
  claudeCode,
  pi,
  geminiCli,
  adk,
  atif,
  sweAgent,
  langfuse,
  langsmith,
  mlflow,
  otel,
];

export const KNOWN_FORMATS =
  'Haltwise logs and stores; the messages of OpenAI (chat and Responses), Anthropic, Gemini, Bedrock, the AI SDK, ' +
  'LangChain and Pydantic AI; Langfuse, LangSmith and MLflow exports; OpenTelemetry GenAI spans in OTLP JSON; the ' +
  'sessions of Claude Code, Codex CLI, Gemini CLI, Qwen Code, pi, ADK and AgentScope; ' +
  'SWE-agent and ATIF trajectories; and ReAct text';

export function detectFormat(record: Fields): Format | undefined {
  return FORMATS.find((format) => format.claims(record));
}

import type { Client, Tool as ListedTool } from '@modelcontextprotocol/client';
import { spellHidden } from '../core/base/hidden.js';
import { type JsonObject, stringify } from '../core/base/json.js';
import { type Tool, ToolError } from '../core/contracts/tool.js';
import { portableInput } from '../models/portable-schema.js';
import type { Server } from './config.js';
import type { Policy } from './policy.js';
import { resultText, resultValue } from './result.js';
import type { Sdk, Session } from './session.js';

export interface Remote {
  sdk: Sdk;
  server: Server;
  session: Session;
  connectMs: number;
}

const DEFAULT_TIMEOUT_MS = 60_000;
/** Each report of progress starts the time-out again, for this long in all. */
const LONGEST_CALL_MS = 3_600_000;
/** JSON-RPC's codes for a request that was turned away: unparsable, invalid, no such method, bad parameters. */
const REFUSALS: readonly unknown[] = [-32700, -32600, -32601, -32602];

/** How the official server libraries say that they refused the arguments, before the tool ran. */
const REFUSED_INPUT = /^(?:MCP error -32602: )?Input validation error/;

export function remoteTool(
  remote: Remote,
  listed: ListedTool,
  name: string,
  policy: Policy,
): Tool<JsonObject, JsonObject> {
  const { server, session } = remote;
  const { schema, restore } = portableInput(listed.inputSchema);
  const effect = policy.effect ?? (listed.annotations?.readOnlyHint === true ? 'read' : 'write');
  const approval = policy.approval ?? effect !== 'read';
  const timeout = policy.timeoutMs ?? DEFAULT_TIMEOUT_MS;
  const description = listed.description || listed.title || listed.name;
  const impact = (args: JsonObject): string =>
    spellHidden(`${server.name}: ${listed.name} ${stringify(restore(args))}`);
  // A result that misses its output schema is still the result of something that happened.
  const toolDefinition = { ...listed, outputSchema: undefined };
  // The client asks for progress only when something listens to it.
  const options = { timeout, toolDefinition, resetTimeoutOnProgress: true, onprogress: () => {} };

  return {
    description: name === listed.name ? description : `${description} (${listed.name} on ${server.name})`,
    input: schema,
    effect,
    repeatable: policy.repeatable,
    approval: approval && { impact, ...(approval === true ? {} : approval) },
    // A call may have to restart its server first.
    timeout: Math.max(timeout, LONGEST_CALL_MS) + remote.connectMs + 1000,
    async run(args, { signal }) {
      const client = await session.client(signal).catch((error: unknown) => {
        const message = `MCP server ${server.name} is not available: ${session.explain(error)}.`;
        throw new ToolError({ code: 'MCP_UNAVAILABLE', message, retryable: true });
      });
      const result = await client
        .callTool({ name: listed.name, arguments: restore(args) }, { ...options, signal })
        .catch((error: unknown) => {
          const { failure, mayHaveRun } = classify(error, remote, client);
          // Only a ToolError tells the runtime that nothing was changed.
          throw mayHaveRun && effect !== 'read' ? new Error(failure.message) : failure;
        });
      if (!result.isError) return resultValue(result, server.secrets.inResult) || '[The tool gave no output.]';
      const message = server.secrets.inError(resultText(result)) || 'The tool failed.';
      // A server answers `isError` whatever its tool threw, also after the tool has acted.
      if (effect !== 'read' && !REFUSED_INPUT.test(message)) throw new Error(message);
      throw new ToolError({ code: 'MCP_TOOL_ERROR', message });
    },
  };
}

function classify(error: unknown, remote: Remote, client: Client): { failure: ToolError; mayHaveRun: boolean } {
  const { sdk, server, session } = remote;
  const message = `MCP server ${server.name}: ${session.explain(error)}.`;
  const failure = (code: string, retryable: boolean): ToolError => new ToolError({ code, message, retryable });

  if (error instanceof sdk.ProtocolError) {
    return { failure: failure('MCP_ERROR', false), mayHaveRun: !REFUSALS.includes(error.code) };
  }
  if (error instanceof sdk.SdkHttpError) {
    // A server that has restarted answers our session id with 404, or often with 400.
    const forgotten = error.status === 404 || error.status === 400;
    if (forgotten) session.discard(client);
    const retryable = forgotten || error.status === 429 || error.status >= 500;
    return { failure: failure('MCP_ERROR', retryable), mayHaveRun: error.status >= 500 };
  }
  const { code, cause } = error as { code?: unknown; cause?: { code?: unknown } };
  if (code === sdk.SdkErrorCode.RequestTimeout) return { failure: failure('TIMEOUT', true), mayHaveRun: true };
  return { failure: failure('MCP_UNAVAILABLE', true), mayHaveRun: cause?.code !== 'ECONNREFUSED' };
}

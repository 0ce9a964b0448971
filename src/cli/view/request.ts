import { spellHidden } from '../../core/base/hidden.js';
import type { JsonObject } from '../../core/base/json.js';
import { plural } from '../../core/base/numbers.js';
import type { Pending } from '../../core/contracts/outcome.js';
import type { McpWait } from '../../mcp/types.js';
import { wrapExactly } from '../../terminal/layout.js';
import { dotted, localTime } from './figures.js';
import type { Look, Tone } from './look.js';
import { inline } from './safe.js';

export type ApprovalRequest = Extract<Pending, { kind: 'approval' }>;

export type Form = Exclude<McpWait, { kind: 'task' }>;

/** A job that waits for the user and not for a callback: an MCP server's form, or a link that it wants opened. */
export function findForm(request: Pending): Form | undefined {
  const info = request.kind === 'job' && request.again ? (request.info as McpWait | null) : undefined;
  return info?.kind === 'form' || info?.kind === 'link' ? info : undefined;
}

export function listFields(form: Form): [name: string, schema: JsonObject][] {
  return form.kind === 'form' ? Object.entries((form.schema.properties ?? {}) as Record<string, JsonObject>) : [];
}

function formLines(look: Look, id: string, form: Form): string[] {
  const fields = listFields(form).map(
    ([name, { title, description = title, ...rules }]) =>
      `${name}: ${dotted(description as string | undefined, JSON.stringify(rules))}`,
  );
  return [
    look.paint('yellow', inline(`Request ${id} of the server ${form.server}`)),
    ...quoted(look, [form.message, ...fields].join('\n')),
    // A link is not wrapped, so that it can be opened.
    ...(form.kind === 'link' ? [`  ${inline(spellHidden(form.url))}`] : []),
    ...(form.kind === 'form' && form.problem ? look.block('! ', inline(form.problem), 'red') : []),
  ];
}

/** What a person is asked, whole. */
export function requestLines(look: Look, request: Pending): string[] {
  if (request.kind === 'question') {
    return [look.paint('yellow', `Question ${inline(request.id)}`), ...quoted(look, request.question)];
  }
  if (request.kind === 'person')
    return [look.paint('yellow', `Hand-over ${request.id}`), ...quoted(look, request.reason)];
  const form = findForm(request);
  if (form) return formLines(look, request.id, form);
  const until = request.expiresAt === undefined ? '' : `, until ${localTime(request.expiresAt)}`;
  if (request.kind === 'job') {
    const info = request.info === null ? [] : quoted(look, JSON.stringify(request.info));
    return [look.paint('yellow', inline(`Job ${request.id} of ${request.tool} is under way${until}`)), ...info];
  }
  const title = inline(`Approval ${request.id} is needed for ${request.tool}${until}`);
  return [look.paint('yellow', title), ...impactLines(look, request), ...warningLines(look, request)];
}

export function warningLines(look: Look, { warnings = [] }: ApprovalRequest, indent = ''): string[] {
  return warnings.flatMap((warning) => look.block(`${indent}! `, inline(warning), 'red'));
}

/** A call as it will run after an approver's edit. */
export function editLines(look: Look, tool: string, args: JsonObject, indent = ''): string[] {
  return [
    look.paint('yellow', `${indent}Edited to:`),
    ...quoted(look, `${tool} ${JSON.stringify(args)}`, 'plain', indent),
  ];
}

/** Every row is behind a bar, so that none can pass for the command's own words. */
export function impactLines(
  look: Look,
  request: ApprovalRequest,
  indent = '',
  most = Number.POSITIVE_INFINITY,
): string[] {
  const { tool, args, impact } = request;
  const text = typeof impact === 'string' ? impact : JSON.stringify(impact ?? '', null, 2);
  const isDiff = /^--- .*\n\+\+\+ /.test(text);
  const [first, ...others] = Object.values(args);
  const isCommand =
    typeof first === 'string' && others.length === 0 && `${spellHidden(text)}\n`.startsWith(`${spellHidden(first)}\n`);
  const namesArguments = isDiff || isCommand || first === undefined;
  const call = `${tool} ${JSON.stringify(args)}`;
  const lines = (namesArguments || text === call ? text : `${call}\n${text}`).split('\n');
  const rows = lines
    .slice(0, most)
    .flatMap((line, place) => quoted(look, line, isDiff ? diffTone(line, place) : 'plain', indent));
  const more = lines.length - most;
  return more > 0 ? [...rows, look.paint('dim', `${indent}… ${plural(more, 'more line')}`)] : rows;
}

function quoted(look: Look, text: string, tone: Tone = 'plain', indent = ''): string[] {
  // A row that continues a line is marked, so that a long line cannot pass for several.
  const bar = (place: number): string => indent + look.paint('dim', place === 0 ? '│' : '┆');
  return spellHidden(text)
    .split('\n')
    .flatMap((line) =>
      wrapExactly(line, look.columns - indent.length - 2).map((row, place) => `${bar(place)} ${look.paint(tone, row)}`),
    );
}

function diffTone(line: string, place: number): Tone {
  if (place < 2) return 'bold';
  return ({ '+': 'green', '-': 'red', '@': 'cyan' } as const)[line[0] as '+' | '-' | '@'] ?? 'plain';
}

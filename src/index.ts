export { createAgent } from './agent/create-agent.js';
export type {
  AbortOptions,
  Agent,
  AgentOptions,
  AsToolOptions,
  CallOptions,
  EventInfo,
  FeedbackOptions,
  RunStream,
  SendOptions,
  Tools,
} from './agent/types.js';
export { type ErrorCode, HaltwiseError } from './core/base/errors.js';
export type { Json, JsonObject } from './core/base/json.js';
export type { AnswerOutcome, ConversationMessage, LiveChannel, LiveReply } from './core/contracts/conversation.js';
export type { ChildProgress, Delta, EventOf, RunEvent, StreamItem } from './core/contracts/events.js';
export type { Finding, Guard, GuardRun, TraceCall, TraceNote, TraceResult } from './core/contracts/guard.js';
export type { Budget, Duration, LimitOptions, Limits } from './core/contracts/limits.js';
export {
  type Content,
  type FileInput,
  type FilePart,
  type FileRef,
  type FoundTools,
  type InputPart,
  type Message,
  type Model,
  ModelError,
  type ModelErrorKind,
  type ModelReply,
  type ModelRequest,
  type ModelSettings,
  type Price,
  type Prompt,
  type ProviderCall,
  type TextPart,
  type ToolSpec,
} from './core/contracts/model.js';
export type {
  Aborter,
  Change,
  ChangeState,
  Doubt,
  DoubtCode,
  Evidence,
  Feedback,
  Goal,
  GoalState,
  Outcome,
  Pending,
  Progress,
  Reason,
  ReasonCode,
  RunStatus,
  Usage,
} from './core/contracts/outcome.js';
export type { Ending, Reader, ReaderCall, ReaderInput, Reading } from './core/contracts/reading.js';
export type {
  DriveOptions,
  GoalOption,
  OwnerOptions,
  Reply,
  ResumeOptions,
  RunOptions,
} from './core/contracts/requests.js';
export type { Stats, StatsPoint, StatsQuery } from './core/contracts/stats.js';
export type {
  InboxPage,
  InboxQuery,
  Lease,
  RunFilter,
  RunPage,
  RunQuery,
  RunSummary,
  Store,
} from './core/contracts/store.js';
export {
  type Approval,
  type CallInfo,
  type Effect,
  type Failure,
  type Handoff,
  handoff,
  type JobAddress,
  pending,
  type ResultState,
  type Schema,
  type Tool,
  type ToolCallInfo,
  ToolError,
  tool,
} from './core/contracts/tool.js';
export type { AccountSection, Proof, TurnOutcome, TurnSummary } from './core/contracts/turns.js';
export { turnsOf } from './core/outcome/turns.js';
export type { Check, CheckInfo, CheckResult } from './features/endings/check.js';
export type {
  FinishedCall,
  GuardrailDecision,
  HookAnswer,
  HookCall,
  HookDecision,
  HookMessage,
  Hooks,
} from './features/hooks/types.js';
export { type SuspendOptions, type Suspension, suspend } from './features/jobs/suspend.js';
export type { GuardOption } from './guards/watch.js';
export type { Endpoint, ModelOption } from './models/resolve.js';
export { textProtocol } from './models/text-protocol.js';
export { memoryStore } from './stores/memory.js';
export { exportRuns, importRuns } from './stores/transfer.js';

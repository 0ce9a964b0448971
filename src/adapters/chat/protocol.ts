import type { LiveReply } from '../../core/contracts/conversation.js';
import type { FileRef } from '../../core/contracts/model.js';
import type { Conversation } from '../../core/conversation/conversation.js';
import type { SubAgentProgress } from '../../core/conversation/visible.js';

/** Where a client can fetch a file of the run. */
export type FileUrl = (file: FileRef) => string;

/** Names the parts of a request that have no effect. It is called once the request has been stored. */
export type Unused = () => string[];

/** One stream to one client, in the words of a chat protocol. It remembers what it has sent. */
export interface Protocol<Chunk = object> {
  /** Brings the client up to the conversation as it is now. */
  show(conversation: Conversation, live?: LiveReply): Iterable<Chunk>;
  /** The same as `show`, if only the live reply has changed. Its cost does not grow with the reply. */
  showLive(conversation: Conversation, live: LiveReply): Iterable<Chunk>;
  showProgress(progress: SubAgentProgress): Chunk;
  /** Ends the stream, after a last `show`. */
  finish(conversation: Conversation): Iterable<Chunk>;
  /** Ends a stream that cannot go on. The run itself may still be going. */
  fail(error: { code: string; message: string }): Iterable<Chunk>;
}

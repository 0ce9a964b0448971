export type { Authenticate, Caller } from './access.js';
export { createHandler, type Handler } from './handler.js';
export type { HandlerOptions } from './options.js';
export { type ServeOptions, type Server, serve } from './serve.js';

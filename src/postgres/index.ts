export { type PostgresStore, type PostgresStoreOptions, postgresStore } from '../stores/postgres/store.js';
export { startWorker, type Worker, type WorkerOptions } from '../worker/start.js';

// `npm run example:support` sets the project up and starts the support chat.
import { prepareRun } from './prepare-run.mjs';

prepareRun();
await import('../examples/support/server.mjs');

// A real model on tasks that a program can grade, under Haltwise and under the AI SDK's agent.
import { messageOf } from '../../src/core/base/errors.js';
import { trial } from './command.js';

await trial(process.argv.slice(2), console.log).catch((error: unknown) => {
  console.error(messageOf(error));
  process.exitCode = 1;
});

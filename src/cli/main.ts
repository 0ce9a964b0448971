#!/usr/bin/env node
import { runProgram } from './program.js';

// An agent file may hold a timer or a connection that would keep the process alive.
process.exit(await runProgram(process.argv.slice(2)));

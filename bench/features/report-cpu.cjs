// Loaded before the command, to tell the benchmark how much CPU time the process took.
process.on('exit', () => require('node:fs').writeSync(3, JSON.stringify(process.cpuUsage())));

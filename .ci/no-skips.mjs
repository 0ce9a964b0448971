// A Vitest reporter. A test skips itself without a sandbox, a browser or a database, and in CI that is a failure.
const MAY_SKIP = /\/live\.test\.ts |\(not checked as root\)/;

export default class NoSkips {
  onTestRunEnd(modules) {
    const skipped = modules
      .flatMap((module) => [...module.children.allTests('skipped')])
      .map((test) => `${test.module.moduleId} > ${test.fullName}`)
      .filter((name) => !MAY_SKIP.test(name));
    if (skipped.length === 0) return;
    console.error(`These tests were skipped, and must run in CI:\n${skipped.join('\n')}`);
    process.exitCode = 1;
  }
}

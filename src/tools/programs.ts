import { existsSync } from 'node:fs';
import { delimiter, isAbsolute, join } from 'node:path';

export function pathFolders(): string[] {
  return (process.env.PATH ?? '').split(delimiter).filter((folder) => isAbsolute(folder));
}

/** A program on the PATH. npx puts the project's node_modules/.bin first, where a command could leave a false one. */
export function systemProgram(name: string): string | undefined {
  return pathFolders()
    .filter((folder) => !folder.includes('node_modules'))
    .map((folder) => join(folder, process.platform === 'win32' ? `${name}.exe` : name))
    .find((path) => existsSync(path));
}

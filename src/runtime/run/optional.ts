import { HaltwiseError } from '../../core/base/errors.js';

/** Loads an optional peer. `install` is what follows `npm install` in the error that a missing one gets. */
export async function importOptional<Module>(
  load: () => Promise<Module>,
  feature: string,
  install: string,
): Promise<Module> {
  try {
    return await load();
  } catch (error) {
    const code = (error as { code?: unknown }).code;
    if (code !== 'ERR_MODULE_NOT_FOUND' && code !== 'MODULE_NOT_FOUND') throw error;
    throw new HaltwiseError('CONFIG', `${feature} needs a package that is not installed. Run: npm install ${install}`, {
      cause: error,
    });
  }
}

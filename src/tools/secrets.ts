// Files that usually hold secrets. Their text reaches the model only if the user agrees.
import picomatch from 'picomatch';
import type { Tool } from '../core/contracts/tool.js';
import type { AllowList } from './allow.js';
import { inspect } from './files.js';
import { locate } from './paths.js';

const SECRET = [
  ...['.env', '.env[._-]*', '*.env', '.envrc', '.dev.vars', '.flaskenv', '*.tfvars', '*.tfstate'],
  ...['.npmrc', '.pypirc', '[._]netrc', '.pgpass', '.my.cnf', '.htpasswd', '.git-credentials'],
  ...['.aws/credentials', '.docker/config.json', '.kube/config', 'kubeconfig'],
  ...['?(.){secret,secrets,credentials}.{json,yml,yaml,toml,ini}', 'service?([_-])account*.json'],
  ...['id_{rsa,dsa,ecdsa,ed25519}', '*.pem', '*.key'],
];
/** Such as `.env.example`, which is committed to show what the real file needs. */
const TEMPLATE = /(?:^|[/._-])(?:example|sample|template|dist)(?:\.env)?$/i;

const isListed = picomatch(
  SECRET.map((glob) => `**/${glob}`),
  { dot: true, nocase: true },
);

/** Whether the model needs approval to see a file. `name` is relative to the working folder. */
export function isWithheld(name: string, allowed?: AllowList): boolean {
  // Windows ignores trailing dots and spaces.
  return isListed(name.replace(/[. ]+$/, '')) && !TEMPLATE.test(name) && !allowed?.reading(name);
}

/** The approval of a tool that shows the text of the file at `path`. */
export function secretsApproval<Args extends { path?: string }>(
  root: string,
  allowed: AllowList,
): Tool<Args>['approval'] {
  return {
    async when({ path = '.' }) {
      const place = await locate(root, path, 'read');
      // A link counts by its own name and by its target's.
      const withheld = [place.name, place.given].some((name) => isWithheld(name, allowed));
      return withheld && !allowed.reading(place.name) && (await inspect(place))?.isFile() === true;
    },
    async impact({ path = '.' }) {
      const { name } = await locate(root, path, 'read');
      return `${JSON.stringify(name)} may hold secrets. Its text would go to the model, and be kept in the run's log.`;
    },
  };
}

// OAuth for one user of one server: the link to sign in with, the tokens, and their refresh.
// Tokens go only to the token store and to the server. They are never in a run's log.

import { createHash, randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { mkdir, readFile, rename, rm, writeFile } from 'node:fs/promises';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';
import type {
  FetchLike,
  Tool as ListedTool,
  OAuthClientProvider,
  OAuthDiscoveryState,
  OAuthTokens,
  StoredOAuthClientInformation,
} from '@modelcontextprotocol/client';
import { HaltwiseError, rawMessage } from '../core/base/errors.js';
import type { JobAddress } from '../core/contracts/tool.js';
import { ToolError } from '../core/contracts/tool.js';
import type { OAuthSettings } from './config.js';
import { type Sdk, within } from './sdk.js';
import type { Secrets } from './secrets.js';
import type { McpOAuthOptions, McpTokenStore } from './types.js';

/** What a server's refusal says about the sign-in that it wants. */
interface Challenge {
  scope?: string;
  resourceMetadataUrl?: URL;
}

/** The server turned a request away, before running it, for want of a token or a scope. */
export class SignInNeeded extends Error {
  readonly challenge: Challenge;

  constructor(challenge: Challenge) {
    super('it needs a sign-in');
    this.challenge = challenge;
  }
}

/** One sign-in. It has `state` and `verifier` while it is under way, and `tokens` afterwards. */
interface Grant {
  redirectUrl: string;
  scope?: string;
  state?: string;
  verifier?: string;
  job?: JobAddress;
  client?: StoredOAuthClientInformation;
  discovery?: OAuthDiscoveryState;
  resource?: string;
  tokens?: OAuthTokens;
}

type Kind = 'client' | 'links' | 'tokens' | 'tools';

export interface AccountSetup extends Omit<McpOAuthOptions, 'store'> {
  sdk: Sdk;
  server: string;
  url: URL;
  settings: OAuthSettings;
  owner: string | undefined;
  store: McpTokenStore;
  secrets: Secrets;
}

const REQUEST_MS = 30_000;
const BROWSER_MS = 300_000;
/** Links that one user may have open at once, in as many runs. */
const MAX_OPEN_LINKS = 10;

/** It adds none of the entry's `headers`, which are for the MCP server and not for its authorization server. */
const fetchFn: FetchLike = (url, init) => fetch(url, { ...init, signal: AbortSignal.timeout(REQUEST_MS) });

export class Account {
  /** What the server has said since may be for this user alone. */
  hasUsedToken = false;
  readonly #setup: AccountSetup;
  #queue: Promise<unknown> = Promise.resolve();

  constructor(setup: AccountSetup) {
    this.#setup = setup;
    setup.secrets.add('secret', setup.settings.clientSecret ?? '');
  }

  /** Sends a request with the user's token, and again if a refresh gives a new one. */
  readonly fetch: FetchLike = async (url, init) => {
    const send = (token: string | undefined): Promise<Response> => {
      const headers = new Headers(init?.headers);
      this.hasUsedToken ||= Boolean(token);
      if (token) headers.set('authorization', `Bearer ${token}`);
      return fetch(url, { ...init, headers });
    };
    const token = (await this.#readGrant().catch(this.#fail))?.tokens?.access_token;
    let response = await send(token);
    if (response.status === 401) {
      await response.body?.cancel();
      const fresh = await this.#inTurn(() => this.#refresh(token)).catch(this.#fail);
      if (fresh) response = await send(fresh);
    }
    const { error, scope, resourceMetadataUrl } = this.#setup.sdk.extractWWWAuthenticateParams(response);
    if (response.status !== 401 && !(response.status === 403 && error === 'insufficient_scope')) return response;
    await response.body?.cancel();
    throw new SignInNeeded({ scope, resourceMetadataUrl });
  };

  /** Whether the person at this machine signs in, and not a user of the app. */
  get isLocal(): boolean {
    return this.#setup.show !== undefined && this.#setup.owner === undefined;
  }

  /** The link with which the user signs in. `job` is what waits for that. */
  createLink(challenge: Challenge, job?: JobAddress, redirectUrl = this.#setup.redirectUrl): Promise<string> {
    const { sdk, url, settings } = this.#setup;
    return this.#inTurn(async () => {
      if (!redirectUrl) throw new Error('give connectMcp the option oauth.redirectUrl');
      const held = await this.#readGrant();
      const scope = sdk.computeScopeUnion(settings.scope, held?.tokens?.scope ?? held?.scope, challenge.scope);
      const registered = await this.#read<Grant>('client');
      const client = settings.clientId
        ? { client_id: settings.clientId }
        : registered?.redirectUrl === redirectUrl && !hasExpired(registered.client)
          ? registered.client
          : undefined;
      const grant: Grant = { redirectUrl, scope, job, client, state: randomUUID() };
      let link = '';
      const provider = this.#provide(grant, (given) => {
        link = given.href;
      });
      await sdk.auth(provider, { ...challenge, scope, serverUrl: url, fetchFn });
      if (!isWebLink(link)) throw new Error('its authorization server gave no web address');
      if (grant.client !== client) await this.#write('client', { redirectUrl, client: grant.client });
      await this.#write('links', [...((await this.#read<Grant[]>('links')) ?? []), grant].slice(-MAX_OPEN_LINKS));
      return link;
    }).catch(this.#fail);
  }

  /** Exchanges the code that the browser brought back. Undefined if the link was not made for this user and server. */
  finish(query: URLSearchParams): Promise<{ job: JobAddress | undefined } | undefined> {
    const { sdk, url, server, secrets } = this.#setup;
    return this.#inTurn(async () => {
      const links = (await this.#read<Grant[]>('links')) ?? [];
      const grant = links.find(({ state }) => state === query.get('state'));
      if (!grant) return undefined;
      const authorizationCode = query.get('code');
      if (!authorizationCode) throw new Error('access was not given');
      secrets.add('code', authorizationCode);
      await sdk.auth(this.#provide(grant), {
        serverUrl: url,
        authorizationCode,
        iss: query.get('iss') ?? undefined,
        fetchFn,
      });
      const { state: _state, verifier: _verifier, job, ...kept } = grant;
      await this.#write('tokens', kept);
      await this.#write(
        'links',
        links.filter((other) => other !== grant),
      );
      return { job };
    }).catch((error: unknown) => {
      throw new HaltwiseError('BAD_REPLY', `The sign-in to ${server} failed: ${this.#explain(error)}. Sign in again.`);
    });
  }

  /** Shows the link, and waits on loopback for the browser to come back. */
  async signInLocally(challenge: Challenge, signal: AbortSignal): Promise<void> {
    const { server, settings, show } = this.#setup;
    const http = createServer().listen(settings.callbackPort ?? 0, '127.0.0.1');
    try {
      await once(http, 'listening');
      const redirectUrl = `http://127.0.0.1:${(http.address() as AddressInfo).port}/callback`;
      const link = await this.createLink(challenge, undefined, redirectUrl);
      const finished = new Promise<void>((resolve, reject) => {
        http.on('request', (request, response) => {
          response.setHeader('content-type', 'text/plain');
          this.finish(new URLSearchParams(request.url?.split('?')[1])).then(
            (found) =>
              found ? response.end('Signed in. You can close this page.', resolve) : response.writeHead(404).end(),
            (error: unknown) => response.writeHead(400).end('The sign-in failed.', () => reject(error)),
          );
        });
      });
      await within(BROWSER_MS, signal, Promise.all([finished, (async () => show?.(link, server))()]));
    } catch (error) {
      throw error instanceof ToolError ? error : this.#toFailure(error);
    } finally {
      http.close().closeAllConnections();
    }
  }

  /** A new process cannot list the tools once the sign-in has ended, and would lose the calls that are open. */
  async keepTools(tools: ListedTool[]): Promise<void> {
    if (this.hasUsedToken) await this.#inTurn(() => this.#write('tools', tools)).catch(() => {});
  }

  recallTools(): Promise<ListedTool[] | undefined> {
    this.hasUsedToken = true;
    return this.#read<ListedTool[]>('tools').catch(this.#fail);
  }

  signOut(): Promise<void> {
    return this.#inTurn(async () => {
      for (const kind of ['tokens', 'links', 'tools'] as const) await this.#setup.store.delete(this.#key(kind));
    });
  }

  /** A token in place of the refused one, or undefined if the user must sign in. */
  async #refresh(refused: string | undefined): Promise<string | undefined> {
    const { sdk } = this.#setup;
    const grant = await this.#readGrant();
    const { tokens, client, discovery, resource } = grant ?? {};
    // Another request, or another process, has refreshed it already.
    if (tokens?.access_token !== refused) return tokens?.access_token;
    if (!tokens?.refresh_token || !client || !discovery) return undefined;
    try {
      const fresh = await sdk.refreshAuthorization(discovery.authorizationServerUrl, {
        metadata: discovery.authorizationServerMetadata,
        clientInformation: this.#withSecret(client),
        refreshToken: tokens.refresh_token,
        resource,
        fetchFn,
      });
      this.#hide(fresh);
      await this.#write('tokens', { ...grant, tokens: { scope: tokens.scope, ...fresh } });
      return fresh.access_token;
    } catch (error) {
      const code = error instanceof sdk.OAuthError ? String(error.code) : '';
      // An authorization server that is down is no reason to ask the user.
      if (!/^(invalid_|unauthorized_|unsupported_|access_denied)/.test(code)) throw error;
      if (code === 'invalid_client') await this.#setup.store.delete(this.#key('client'));
      // A refresh token may be good only once, and another process may just have used it.
      const latest = (await this.#readGrant())?.tokens?.access_token;
      return latest === refused ? undefined : latest;
    }
  }

  /** The client's view of a sign-in, which it fills in. */
  #provide(grant: Grant, redirectToAuthorization: (link: URL) => void = () => {}): OAuthClientProvider {
    const save =
      <Field extends keyof Grant>(field: Field) =>
      (value: Grant[Field]): void => {
        grant[field] = value;
      };
    return {
      sdkLogger: {},
      redirectUrl: grant.redirectUrl,
      clientMetadataUrl: this.#setup.clientMetadataUrl,
      clientMetadata: {
        client_name: this.#setup.clientName ?? 'Haltwise',
        redirect_uris: [grant.redirectUrl],
        grant_types: ['authorization_code', 'refresh_token'],
        response_types: ['code'],
        token_endpoint_auth_method: 'none',
      },
      redirectToAuthorization,
      state: () => grant.state ?? '',
      clientInformation: () => grant.client && this.#withSecret(grant.client),
      saveClientInformation: (client) => {
        this.#setup.secrets.add('secret', client.client_secret ?? '');
        // The secret of the configuration is not copied to the store.
        grant.client = this.#setup.settings.clientId ? { ...client, client_secret: undefined } : client;
      },
      codeVerifier: () => grant.verifier ?? '',
      saveCodeVerifier: save('verifier'),
      discoveryState: () => grant.discovery,
      saveDiscoveryState: save('discovery'),
      saveResourceUrl: save('resource'),
      tokens: () => undefined,
      saveTokens: save('tokens'),
    };
  }

  #withSecret(client: StoredOAuthClientInformation): StoredOAuthClientInformation {
    const { settings, secrets } = this.#setup;
    secrets.add('secret', client.client_secret ?? '');
    return client.client_id === settings.clientId ? { ...client, client_secret: settings.clientSecret } : client;
  }

  async #readGrant(): Promise<Grant | undefined> {
    const grant = await this.#read<Grant>('tokens');
    if (grant?.tokens) this.#hide(grant.tokens);
    return grant;
  }

  #hide({ access_token, refresh_token, id_token }: OAuthTokens): void {
    for (const token of [access_token, refresh_token, id_token]) this.#setup.secrets.add('token', token ?? '');
  }

  /** The app's registration as a client is shared by its users. */
  #key(kind: Kind): string {
    const { url, server, owner } = this.#setup;
    const identity = JSON.stringify([server, url.href, kind === 'client' ? null : (owner ?? null)]);
    return `mcp-${kind}-${createHash('sha256').update(identity).digest('hex')}`;
  }

  async #read<Value>(kind: Kind): Promise<Value | undefined> {
    const text = await this.#setup.store.get(this.#key(kind));
    try {
      return text ? (JSON.parse(text) as Value) : undefined;
    } catch {
      // The parser's error would quote a token. A new sign-in replaces the damaged value.
      return undefined;
    }
  }

  async #write(kind: Kind, value: unknown): Promise<void> {
    try {
      await this.#setup.store.set(this.#key(kind), JSON.stringify(value));
    } catch (error) {
      // A database's error may quote the value.
      const { code, name } = Object(error) as { code?: unknown; name?: unknown };
      throw new Error(`the token store could not be written (${String(code ?? name)})`);
    }
  }

  #inTurn<Result>(work: () => Promise<Result>): Promise<Result> {
    const result = this.#queue.then(work);
    this.#queue = result.catch(() => {});
    return result;
  }

  #explain(error: unknown): string {
    return this.#setup.secrets
      .inError(rawMessage(error))
      .replace(/\s+/g, ' ')
      .slice(0, 300)
      .replace(/[. ]+$/, '');
  }

  #toFailure(error: unknown): ToolError {
    const message = `Cannot sign in to the MCP server ${this.#setup.server}: ${this.#explain(error)}.`;
    return new ToolError({ code: 'MCP_SIGN_IN', message, retryable: true });
  }

  readonly #fail = (error: unknown): never => {
    throw this.#toFailure(error);
  };
}

function hasExpired(client: StoredOAuthClientInformation | undefined): boolean {
  return Boolean(client?.client_secret_expires_at) && Number(client?.client_secret_expires_at) * 1000 < Date.now();
}

/** A page will show the link, so `javascript:` and the like are refused. */
export function isWebLink(link: string): boolean {
  return URL.canParse(link) && /^https?:$/.test(new URL(link).protocol);
}

/** Keeps each value in a file that only this user of the machine can read. */
export function createFolderStore(folder: string): McpTokenStore {
  return {
    get: (key) =>
      readFile(join(folder, key), 'utf8').catch((error: NodeJS.ErrnoException) => {
        if (error.code === 'ENOENT') return undefined;
        throw error;
      }),
    async set(key, value) {
      const isNew = await mkdir(folder, { recursive: true, mode: 0o700 });
      if (isNew) await writeFile(join(folder, '.gitignore'), '*\n', { mode: 0o600 });
      const draft = join(folder, `${key}.${randomUUID()}`);
      await writeFile(draft, value, { mode: 0o600 });
      await rename(draft, join(folder, key));
    },
    delete: (key) => rm(join(folder, key), { force: true }),
  };
}

// A TypeScript Worker that uses the ledger example's Rust actors, through their gateway and a service binding.

interface Env {
  ACTORS: { fetch(url: string, init: RequestInit): Promise<Response> };
  ACTOR_TOKEN: string;
}

/** An error of the gateway: `code` is for programs, such as `id_conflict`. */
class ActorError extends Error {
  status: number;
  code: string;

  constructor(status: number, body: { error: string; message: string }) {
    super(body.message);
    this.status = status;
    this.code = body.error;
  }
}

function actor(env: Env, className: string, name: string) {
  async function post<Reply>(route: string, message: unknown, id?: string | null): Promise<Reply> {
    // A service binding ignores the host.
    const response = await env.ACTORS.fetch(`https://actors/_actors/${className}/${encodeURIComponent(name)}/${route}`, {
      method: "POST",
      headers: { Authorization: `Bearer ${env.ACTOR_TOKEN}`, ...(id && { "Idempotency-Key": id }) },
      body: JSON.stringify(message),
    });
    if (!response.ok) throw new ActorError(response.status, await response.json());
    return response.json();
  }
  return {
    /** Returns once the message cannot be lost. With an id it is safe to repeat. */
    send: (kind: string, message?: unknown, id?: string | null) => post<{ repeat: boolean }>(`send/${kind}`, message, id),
    /** The same, then waits for the reply. */
    ask: <Reply>(kind: string, message?: unknown, id?: string | null) => post<Reply>(`send/${kind}?wait`, message, id),
    query: <Reply>(kind: string, query?: unknown) => post<Reply>(`query/${kind}`, query),
  };
}

/** The JSON form of Rust's `Result<u64, Refusal>`. */
type Outcome = { Ok: number } | { Err: unknown };

async function route(request: Request, env: Env): Promise<Response> {
  const { pathname, searchParams } = new URL(request.url);
  // An actor's name is exact, and the ledger keeps its own in lower case.
  const name = searchParams.get("account")?.trim().toLowerCase();
  if (!name || !/^[\w-]+$/.test(name)) {
    return Response.json({ message: "name the account with letters and digits: /balance?account=ada" }, { status: 400 });
  }
  const account = actor(env, "Account", name);
  const id = request.headers.get("Idempotency-Key");

  switch (`${request.method} ${pathname}`) {
    case "POST /open": {
      const outcome = await account.ask<Outcome>("Open", { deposit: 100 }, id);
      return "Ok" in outcome ? Response.json({ balance: outcome.Ok }) : Response.json({ refused: outcome.Err }, { status: 409 });
    }
    case "POST /close":
      return Response.json(await account.send("Close", null, id), { status: 202 });
    case "GET /balance": {
      const statement = await account.query<{ open: boolean; balance: number } | null>("GetStatement");
      if (!statement) return Response.json({ message: "there is no such account" }, { status: 404 });
      return Response.json({ open: statement.open, balance: statement.balance });
    }
    default:
      return Response.json({ message: "the routes are POST /open, POST /close and GET /balance" }, { status: 404 });
  }
}

export default {
  async fetch(request: Request, env: Env): Promise<Response> {
    try {
      return await route(request, env);
    } catch (error) {
      if (!(error instanceof ActorError)) throw error;
      // A refused token is this Worker's fault, not its caller's.
      return Response.json({ error: error.code, message: error.message }, { status: error.status === 401 ? 502 : error.status });
    }
  },
};

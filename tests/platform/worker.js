// Plain JavaScript objects for platform.test.mjs. `POST /{method}` calls that method on the object named "a".
import { DurableObject } from "cloudflare:workers";

const emit = (event, fields) => console.log(`EVENT ${JSON.stringify({ event, ...fields })}`);

function errorOf(action) {
  try {
    action();
    return null;
  } catch (error) {
    return error.message;
  }
}

export class Subject extends DurableObject {
  constructor(ctx, env) {
    super(ctx, env);
    this.storage = ctx.storage;
    this.storage.sql.exec("CREATE TABLE IF NOT EXISTS notes (text)");
    if (env.CONSTRUCTOR_ALARM) this.storage.setAlarm(Number(env.CONSTRUCTOR_ALARM));
  }

  note(text) {
    this.storage.sql.exec("INSERT INTO notes VALUES (?)", text);
  }

  /** Sets the alarm, whose handler will be the method `plan`. */
  async arm(plan, time) {
    this.storage.kv.put("plan", plan);
    await this.storage.setAlarm(time);
  }

  async alarm(info) {
    const { retryCount, isRetry, scheduledTime } = info;
    emit("alarm", { retryCount, isRetry, scheduledTime, visible: await this.storage.getAlarm() });
    await this[this.storage.kv.get("plan")](info);
  }

  nothing() {}

  failOnce({ isRetry }) {
    if (!isRetry) throw new Error("first try");
  }

  async linger() {
    await this.storage.sync();
    emit("lingering");
    await scheduler.wait(600_000);
  }

  chain({ scheduledTime }) {
    this.steps = (this.steps ?? 0) + 1;
    if (this.steps < 200) this.storage.setAlarm(Math.max(Date.now(), scheduledTime) + 1);
  }

  async overlap() {
    this.storage.kv.put("plan", "nothing");
    await this.storage.setAlarm(Date.now() + 1);
    await new Promise((resolve) => {
      this.release = resolve;
      emit("holding");
      setTimeout(resolve, 600_000);
    });
    emit("released");
  }

  letGo() {
    this.release();
  }

  rollBack() {
    return errorOf(() =>
      this.storage.transactionSync(() => {
        this.note("rolled back");
        this.storage.setAlarm(Date.now() + 3_600_000);
        throw new Error("undo");
      }),
    );
  }

  writeThenThrow() {
    this.note("kept");
    throw new Error("too late");
  }

  writeThenAbort() {
    this.note("aborted");
    this.ctx.abort("gone");
  }

  async writeThenSpin() {
    this.note("synced");
    await this.storage.sync();
    this.note("same turn");
    emit("spinning");
    for (;;);
  }

  run(query, ...params) {
    const cursor = this.storage.sql.exec(query, ...params);
    return { rows: cursor.toArray(), read: cursor.rowsRead, written: cursor.rowsWritten };
  }

  async deleteAll() {
    await this.storage.deleteAll();
  }
}

export class Plain {
  greet() {
    return "hello";
  }
}

export class Adopted {
  greet() {
    return "hello";
  }
}
Object.setPrototypeOf(Adopted, DurableObject);
Object.setPrototypeOf(Adopted.prototype, DurableObject.prototype);

export default {
  async fetch(request, env) {
    const { pathname, searchParams } = new URL(request.url);
    const stub = env[searchParams.get("binding") ?? "SUBJECT"].getByName("a");
    try {
      return Response.json({ ok: await stub[pathname.slice(1)](...(await request.json())) });
    } catch (error) {
      return Response.json({ error: error.message });
    }
  },
};

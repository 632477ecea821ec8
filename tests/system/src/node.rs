//! The actor whose handlers and hooks follow scripts. It runs on workerd and on the simulator.
use serde_json::{Value, json};
use worker::{Request, Response, Url};
use worker_actor::prelude::*;

use crate::mail::{Hasty, Once, Op, Pauses, Resets, Restarts, Script, Suspends, Timer};
use crate::settings::Settings;
use crate::steps::{Run, Step};

#[actor(messages(Op, Timer, Hasty, Once, Restarts, Resets, Suspends, Pauses), queries(Read))]
pub struct Node {
    settings: Settings,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Journal {
    pub seen: Vec<String>,
    pub count: u64,
    /// Every start but a mere `Woken`.
    pub starts: Vec<StartReason>,
}

impl Node {
    pub fn from_settings() -> Self {
        Self { settings: Settings::read() }
    }

    pub async fn attempt(&self, script: &Script, ctx: &Ctx<Self>) -> HandlerResult<Value> {
        let _span = (!script.label.is_empty()).then(|| Span::open(&script.label, ctx));
        Run::new(script, ctx).follow(&script.steps).await
    }

    pub async fn report(&self, script: &Script, failure: &Failure, ctx: &Ctx<Self>) -> HandlerResult<()> {
        emit(ctx, "failed", json!({ "label": script.label, "failure": failure }));
        let label = format!("{} failed {}", script.label, failure.attempt());
        Run::new(&Script { label, ..Script::default() }, ctx).follow(&script.on_failure).await.map(drop)
    }
}

impl Actor for Node {
    type State = Journal;
    const MIGRATIONS: &[&str] = &["CREATE TABLE entries (label TEXT, scheduled INTEGER)"];

    fn new(_: &Env) -> HandlerResult<Self> {
        Ok(Self::from_settings())
    }

    fn supervision() -> Supervision {
        Settings::read().supervision()
    }

    fn reset(old: &Journal) -> Journal {
        Journal { starts: old.starts.clone(), ..Journal::default() }
    }

    async fn started(&self, reason: StartReason, ctx: &Ctx<Self>) -> HandlerResult<()> {
        emit(ctx, "started", json!({ "reason": reason, "seen": ctx.state().seen }));
        if reason != StartReason::Woken {
            ctx.update(|journal| journal.starts.push(reason)).await;
        }
        let script = Script { label: "started".into(), ..Script::default() };
        Run::new(&script, ctx).follow(&self.settings.started).await.map(drop)
    }

    /// The body is a script, and the response says what the request was.
    async fn fetch(&self, mut request: Request, ctx: &Ctx<Self>) -> HandlerResult<Response> {
        let script: Script = serde_json::from_slice(&request.bytes().await?)?;
        self.attempt(&script, ctx).await?;
        let echo = json!({ "path": request.path(), "header": request.headers().get("x-test")? });
        Ok(Response::from_json(&echo)?.with_status(201))
    }

    /// An opening follows the steps in the URL's `steps`, and each message is a script.
    async fn socket(&self, event: SocketEvent, ctx: &Ctx<Self>) -> HandlerResult<()> {
        let (connection, script) = match event {
            SocketEvent::Opened(connection) => {
                emit(ctx, "opened", json!({ "connection": connection.id() }));
                let url = Url::parse(connection.url().unwrap_or_default())?;
                let steps = url.query_pairs().find(|(name, _)| name == "steps");
                let steps: Option<Vec<Step>> = steps.map(|(_, json)| serde_json::from_str(&json)).transpose()?;
                (connection, Script { steps: steps.unwrap_or_default(), ..Script::default() })
            }
            SocketEvent::Message(connection, message) => (connection, message.json()?),
            SocketEvent::Closed(connection, closing) => {
                let (code, reason, data) = (closing.code(), closing.reason(), connection.data::<Value>()?);
                emit(
                    ctx,
                    "closed",
                    json!({ "connection": connection.id(), "code": code, "reason": reason, "data": data }),
                );
                return Ok(());
            }
            _ => return Ok(()),
        };
        Run::new(&script, ctx).on(&connection).follow(&script.steps).await.map(drop)
    }
}

#[derive(Message, Serialize, Deserialize)]
#[message(reply = Reading)]
pub struct Read;

#[derive(Debug, Serialize, Deserialize)]
pub struct Reading {
    #[serde(flatten)]
    pub journal: Journal,
    pub rows: Vec<Entry>,
    pub exists: bool,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Entry {
    pub label: String,
    pub scheduled: u64,
}

impl Query<Read> for Node {
    fn query(_: Read, view: &View<Self>) -> HandlerResult<Reading> {
        let rows = view.sql().query("SELECT label, scheduled FROM entries ORDER BY rowid", ())?;
        Ok(Reading { journal: view.state().clone(), rows, exists: view.exists() })
    }
}

/// Logs an attempt's start and, however that comes, its end.
struct Span<'a>(&'a str, &'a Ctx<Node>);

impl<'a> Span<'a> {
    fn open(label: &'a str, ctx: &'a Ctx<Node>) -> Self {
        let delivery = ctx.delivery();
        let fields = json!({
            "label": label,
            "name": delivery.name().to_string(),
            "attempt": delivery.attempt(),
            "retry_count": delivery.retry_count(),
            "scheduled": delivery.scheduled_time(),
            "key": delivery.idempotency_key(),
        });
        emit(ctx, "start", fields);
        Self(label, ctx)
    }
}

impl Drop for Span<'_> {
    fn drop(&mut self) {
        let Self(label, ctx) = self;
        let name = ctx.delivery().name().to_string();
        emit(ctx, "end", json!({ "label": label, "name": name, "aborted": ctx.signal().is_aborted() }));
    }
}

/// Logs a line for the harness's `events`.
pub fn emit(ctx: &Ctx<Node>, event: &str, fields: Value) {
    let mut line = json!({ "event": event, "actor": ctx.addr().to_string(), "at": ctx.now() });
    line.as_object_mut().zip(fields.as_object()).into_iter().for_each(|(line, fields)| line.extend(fields.clone()));
    if cfg!(target_arch = "wasm32") {
        worker::console_log!("EVENT {line}");
    }
}

//! What a handler or a hook can be told to do. Durations are in milliseconds.
use std::{collections::HashMap, hint::black_box};

use serde_json::{Value, json};
use worker_actor::prelude::*;

use crate::deploy::{Add, Meter};
use crate::errors::Wrapper;
use crate::host;
use crate::mail::{Kind, Mail, Timer, typed};
use crate::node::Node;
use crate::plan::Move;
use crate::web;

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Script {
    /// Names the script in the log, the state and the table. An empty one logs nothing.
    pub label: String,
    steps: Vec<Step>,
    /// What the `failed` hook does.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub on_failure: Vec<Step>,
    /// What a `Job` does.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub plan: Vec<Move>,
    /// The actor that sent it.
    #[serde(skip_serializing_if = "Option::is_none")]
    from: Option<Addr<Node>>,
    tags: HashMap<String, u32>,
    cargo: Value,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Step {
    /// Takes these steps only on the first so many attempts, or runs of a hook.
    First(u32, Vec<Step>),

    /// Adds the label to the state's `seen`.
    Record,
    /// Adds one to the state's `count`, and replies with the sum.
    Count,
    ReadCount,
    /// Stores one more than `ReadCount` saw.
    WriteCount,
    Store(Cargo),
    /// Stores the `Settings` of each key of `Tenant`, as an object.
    SetTenants(Value),
    /// With `ctx.log`.
    Print(String),
    /// Logs the state's `seen`.
    Show,
    /// Adds the label to the actor's table.
    Insert,
    InsertText(String),
    /// Replies with the column `text` of a query.
    Select(String),
    Reply(Value),
    ReplyWith(Cargo),

    Send(Box<Mail>),
    Every(u64, Box<Mail>),
    /// The expression, the zone and the jitter.
    Cron(String, String, u64, Box<Mail>),
    Cancel(Box<Mail>),
    /// Sends this script again as a `Timer` for now, so many more times.
    Repeat(u32),
    /// The same, after a delay.
    RepeatAfter(u32, u64),
    Reset,
    Destroy,

    SendTo(Addr<Node>, Box<Mail>),
    /// Sends to the actor that sent this script.
    Answer(Box<Mail>),
    /// Answers with the same step, so many more times.
    Rally(u32),
    AddToMeter(Addr<Meter>, u64),

    /// Broadcasts the label.
    Broadcast,
    BroadcastNow,
    /// Sends the connection the state's `seen`.
    Snapshot,
    SetData(Value),
    /// Sends the connection its id and its data.
    SendData,
    Close(u16),

    /// With `ctx.sleep`.
    Sleep(u64),
    /// With the host's own timer, as I/O waits. It ignores the signal, as `Wait` and `Hang` do.
    Delay(u64),
    /// Calls the test's gate of this name with the label and the idempotency key. A gate answers once it is open.
    Wait(String),
    WaitOrAbort(String),
    /// Replies with the response.
    Http(Box<web::Call>),
    /// Waits until another handler has recorded this label.
    Await(String),
    AwaitSignal,
    Hang,

    Fail,
    FailForGood,
    FailInCommit,
    /// `?` on an I/O error.
    FailInside(Wrapper),
    /// `?` on a `CtxError`.
    RefuseInside(Wrapper),
    /// `?` on a `String`.
    FailWithText(String),
    Dismiss,
    RetryAfter(u64),
    Postpone(u64),
    Panic,
    PanicInCommit,

    // The rest is for workerd only.
    /// Awaits a spawned task, which panics.
    PanicInTask,
    /// Blocks the process, for the test to kill it.
    Spin,
    /// Blocks for so long. Only local workerd's clock moves meanwhile.
    Compute(u64),
    OverflowMemoryStack,
    OverflowCallStack,
    ExhaustMemory,
}

/// A value that is too bulky to write out in a test.
#[derive(Clone, Copy, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Cargo {
    Bytes(usize),
    Depth(usize),
}

impl Cargo {
    fn unpack(self) -> Value {
        match self {
            Self::Bytes(length) => "x".repeat(length).into(),
            Self::Depth(levels) => (0..levels).fold(json!(0), |inner, _| Value::Array(vec![inner])),
        }
    }
}

impl Script {
    pub fn new(label: &str, steps: impl Into<Vec<Step>>) -> Self {
        Self { label: label.into(), steps: steps.into(), ..Self::default() }
    }

    pub fn carrying(&self, cargo: Option<Cargo>) -> Self {
        Self { cargo: cargo.map_or(Value::Null, Cargo::unpack), ..self.clone() }
    }

    /// Logs "start", and then "end" if it returns or "dropped" if it does not.
    pub async fn attempt(&self, ctx: &Ctx<Node>) -> HandlerResult<Value> {
        let delivery = ctx.delivery();
        self.log(ctx, "start", || {
            json!({
                "attempt": delivery.attempt(),
                "is_retry": delivery.is_retry(),
                "retry_count": delivery.retry_count(),
                "failures": delivery.failures(),
                "scheduled": delivery.scheduled_time(),
                "key": delivery.idempotency_key(),
                "platform": delivery.platform().is_some(),
                "next_deploy": cfg!(feature = "next-deploy"),
            })
        });
        let mut run = Run::new(self, delivery.attempt(), ctx);
        run.last_event = Some("dropped");
        let outcome = run.follow(&self.steps).await;
        run.last_event = Some("end");
        outcome.map(|()| run.reply.take())
    }

    pub async fn report(&self, failure: &Failure, ctx: &Ctx<Node>) -> HandlerResult<()> {
        self.log(ctx, "failed", || json!({ "failure": failure, "failures": ctx.delivery().failures() }));
        let label = format!("{} failed {}", self.label, failure.attempt());
        Self::new(&label, self.on_failure.clone()).hook("failed", None, ctx).await
    }

    pub async fn hook(&self, hook: &str, connection: Option<&Connection>, ctx: &Ctx<Node>) -> HandlerResult<()> {
        let mut run = Run::new(self, host::next_run(hook), ctx);
        run.connection = connection;
        run.follow(&self.steps).await
    }

    fn log(&self, ctx: &Ctx<Node>, event: &str, fields: impl FnOnce() -> Value) {
        if !self.label.is_empty() {
            let mut fields = fields();
            fields["label"] = self.label.as_str().into();
            fields["name"] = ctx.delivery().name().to_string().into();
            emit(ctx, event, fields);
        }
    }
}

/// Logs a line for a test's `events`.
pub fn emit(ctx: &Ctx<Node>, event: &str, mut fields: Value) {
    fields["event"] = event.into();
    fields["actor"] = ctx.addr().to_string().into();
    fields["at"] = host::now().into();
    host::log(fields.to_string());
}

/// One run of a script.
struct Run<'a> {
    script: &'a Script,
    number: u32,
    ctx: &'a Ctx<Node>,
    connection: Option<&'a Connection>,
    count: u64,
    reply: Value,
    /// What it logs when it is dropped.
    last_event: Option<&'static str>,
}

impl Drop for Run<'_> {
    fn drop(&mut self) {
        if let Some(event) = self.last_event {
            self.script.log(self.ctx, event, || json!({ "aborted": self.ctx.signal().is_aborted() }));
        }
    }
}

impl<'a> Run<'a> {
    fn new(script: &'a Script, number: u32, ctx: &'a Ctx<Node>) -> Self {
        Self { script, number, ctx, connection: None, count: 0, reply: Value::Null, last_event: None }
    }

    async fn follow(&mut self, steps: &[Step]) -> HandlerResult<()> {
        for step in steps {
            self.take(step).await?;
        }
        Ok(())
    }

    async fn take(&mut self, step: &Step) -> HandlerResult<()> {
        let (ctx, label, number) = (self.ctx, self.script.label.as_str(), self.number);
        let ms = |ms: &u64| Duration::from_millis(*ms);
        let failure = || HandlerError::msg(format!("scripted failure in attempt {number}"));
        let caller = || [("label", label), ("key", ctx.delivery().idempotency_key())];
        match step {
            Step::First(runs, steps) if number <= *runs => Box::pin(self.follow(steps)).await?,
            Step::First(..) => {}

            Step::Record => ctx.update(|state| state.seen.push(label.into())).await,
            Step::Count => {
                ctx.update(|state| state.count += 1).await;
                self.reply = ctx.state().count.into();
            }
            Step::ReadCount => self.count = ctx.update(|state| state.count).await,
            Step::WriteCount => ctx.update(|state| state.count = self.count + 1).await,
            Step::Store(cargo) => ctx.update(|state| state.cargo = cargo.unpack()).await,
            Step::SetTenants(tenants) => ctx.update(|state| state.cargo = tenants.clone()).await,
            Step::Print(text) => ctx.log(text),
            Step::Show => self.script.log(ctx, "show", || json!({ "seen": ctx.state().seen })),
            Step::Insert => self.insert(label),
            Step::InsertText(text) => self.insert(text),
            Step::Select(query) => {
                self.reply = ctx.sql().query::<Value>(query, ())?.iter().map(|row| row["text"].clone()).collect();
            }
            Step::Reply(value) => self.reply = value.clone(),
            Step::ReplyWith(cargo) => self.reply = cargo.unpack(),

            Step::Send(mail) => typed!(mail, |message| match (mail.at, &mail.after) {
                (Some(at), _) => ctx.send_at(message, Timestamp::from_millis(at))?,
                (_, Some(delay)) => ctx.send_after(message, ms(delay))?,
                _ => ctx.send(message)?,
            }),
            Step::Every(period, mail) => typed!(mail, |message| ctx.schedule(message, Schedule::every(ms(period))))?,
            Step::Cron(expression, zone, jitter, mail) => {
                let schedule = Schedule::cron(expression, zone)?.jitter(ms(jitter));
                typed!(mail, |message| ctx.schedule(message, schedule))?;
            }
            Step::Cancel(mail) => ctx.cancel(mail.name()),
            Step::Repeat(0) | Step::RepeatAfter(0, _) | Step::Rally(0) => {}
            Step::Repeat(times) => ctx.send_at(self.again(Step::Repeat(times - 1)), ctx.now())?,
            Step::RepeatAfter(times, delay) => {
                ctx.send_after(self.again(Step::RepeatAfter(times - 1, *delay)), ms(delay))?;
            }
            Step::Reset => ctx.reset(),
            Step::Destroy => ctx.destroy(),

            Step::SendTo(receiver, mail) => self.send_to(receiver, Mail::clone(mail))?,
            Step::Answer(mail) => self.send_to(self.sender()?, Mail::clone(mail))?,
            Step::Rally(left) => {
                self.send_to(self.sender()?, Mail::new(Kind::Op, "", [Step::Count, Step::Rally(left - 1)]))?;
            }
            Step::AddToMeter(meter, kilometres) => ctx.send_to(meter, Add(*kilometres))?,

            Step::Broadcast => ctx.broadcast(&label)?,
            Step::BroadcastNow => ctx.broadcast_now(&format!("now: {label}"))?,
            Step::Snapshot => self.connection()?.send(&ctx.state().seen)?,
            Step::SetData(data) => self.connection()?.set_data(data)?,
            Step::SendData => {
                let connection = self.connection()?;
                connection.send(&json!({ "id": connection.id(), "data": connection.data::<Value>()? }))?;
            }
            Step::Close(code) => self.connection()?.close(*code, label),

            Step::Sleep(delay) => ctx.sleep(ms(delay)).await,
            Step::Delay(delay) => host::delay(*delay).await,
            Step::Wait(gate) => host::pass_gate(gate, &caller()).await?,
            Step::WaitOrAbort(gate) => {
                host::gate_call(gate, &caller())?.send_with_signal(&ctx.signal().abort_signal()).await?;
            }
            Step::Http(call) => self.reply = call.make(ctx).await?,
            Step::Await(awaited) => {
                emit(ctx, "awaiting", json!({ "label": awaited }));
                while !ctx.state().seen.contains(awaited) && !ctx.signal().is_aborted() {
                    ctx.sleep(ms(&20)).await;
                }
            }
            Step::AwaitSignal => ctx.signal().aborted().await,
            Step::Hang => std::future::pending().await,

            Step::Fail => return Err(failure()),
            Step::FailForGood => return Err(HandlerError::permanent("scripted refusal")),
            Step::FailInCommit => ctx.in_commit(|_| Err(HandlerError::permanent("scripted failure in the commit"))),
            Step::FailInside(wrapper) => wrapper.raise(Err(std::io::Error::other("scripted outage")))?,
            Step::RefuseInside(wrapper) => {
                wrapper.raise(ctx.send(Timer(label.into(), self.script.carrying(Some(Cargo::Depth(200))))))?;
            }
            Step::FailWithText(text) => Err(text.clone())?,
            Step::Dismiss => ctx.dismiss(),
            Step::RetryAfter(delay) => return Err(failure().retry_after(ms(delay))),
            Step::Postpone(delay) => return Err(HandlerError::postpone(ms(delay))),
            Step::Panic => {
                emit(ctx, "panic", json!({ "label": label }));
                panic!("scripted panic")
            }
            Step::PanicInCommit => ctx.in_commit(|_| panic!("scripted panic in the commit")),

            Step::PanicInTask => {
                worker::wasm_bindgen_futures::spawn_local(async { panic!("scripted panic in a task") });
                std::future::pending::<()>().await;
            }
            Step::Spin => {
                emit(ctx, "spinning", json!({}));
                while black_box(true) {}
            }
            Step::Compute(time) => {
                let until = host::now() + time;
                while host::now() < until {}
            }
            Step::OverflowMemoryStack => recurse_with_a_large_frame(),
            Step::OverflowCallStack => recurse_without_a_frame(),
            Step::ExhaustMemory => {
                // These cannot all fit in a 32-bit address space.
                black_box([(); 3].map(|()| Vec::<u8>::with_capacity(isize::MAX as usize)));
            }
        }
        Ok(())
    }

    fn insert(&self, text: &str) {
        let row = (text.to_owned(), self.ctx.delivery().scheduled_time());
        self.ctx.in_commit(move |tx| Ok(tx.execute("INSERT INTO entries VALUES (?, ?)", row).map(drop)?));
    }

    /// This script with its last step replaced.
    fn again(&self, last: Step) -> Timer {
        let mut script = self.script.clone();
        script.steps.pop();
        script.steps.push(last);
        Timer(script.label.clone(), script)
    }

    fn send_to(&self, receiver: &Addr<Node>, mut mail: Mail) -> Result<(), CtxError> {
        mail.script.from = Some(self.ctx.addr());
        typed!(mail, |message| self.ctx.send_to(receiver, message))
    }

    fn sender(&self) -> HandlerResult<&Addr<Node>> {
        self.script.from.as_ref().ok_or_else(|| HandlerError::permanent("no actor sent this"))
    }

    fn connection(&self) -> HandlerResult<&Connection> {
        self.connection.ok_or_else(|| HandlerError::permanent("only `socket` has a connection"))
    }
}

/// Runs out of the stack in Wasm's memory, which is a `RuntimeError`.
fn recurse_with_a_large_frame() {
    let frame = [0_u8; 16_384];
    if black_box(&frame)[0] == 0 {
        recurse_with_a_large_frame();
    }
    black_box(&frame);
}

/// Runs out of the engine's stack, which is a `RangeError`.
#[expect(unconditional_recursion)]
fn recurse_without_a_frame() {
    recurse_without_a_frame();
    recurse_without_a_frame();
}

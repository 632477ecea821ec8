//! What a script can tell a handler or a hook to do. Durations are in milliseconds.
use serde_json::{Value, json};
use worker::{Fetch, Url};
use worker_actor::{Accepts, prelude::*};

use crate::deploy::{Add, Meter};
use crate::mail::{Courier, Kind, Mail, Script};
use crate::node::{Node, emit};

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Step {
    /// Takes these steps only on the first so many attempts.
    First(u32, Vec<Step>),

    /// Adds the label to the state's `seen`.
    Record,
    /// Adds one to the state's `count`, and replies with the sum.
    Count,
    /// Adds the label to the actor's table.
    Insert,
    /// Replies with the attempt's number, its retry count and its idempotency key.
    Describe,
    /// Tells the test's mock the label and the idempotency key.
    CallOut,

    Send(Box<Mail>),
    Every(u64, Box<Mail>),
    Cancel(Box<Mail>),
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

    Sleep(u64),
    /// Waits until another handler has recorded this label.
    Await(String),
    AwaitSignal,
    Fail,
    FailForGood,
    FailInCommit,
    Postpone(u64),
    Panic,
}

/// One run of a script.
pub struct Run<'a> {
    script: &'a Script,
    ctx: &'a Ctx<Node>,
    connection: Option<&'a Connection>,
    reply: Value,
}

impl<'a> Run<'a> {
    pub fn new(script: &'a Script, ctx: &'a Ctx<Node>) -> Self {
        Self { script, ctx, connection: None, reply: Value::Null }
    }

    pub fn on(self, connection: &'a Connection) -> Self {
        Self { connection: Some(connection), ..self }
    }

    pub async fn follow(&mut self, steps: &[Step]) -> HandlerResult<Value> {
        for step in steps {
            self.take(step).await?;
        }
        Ok(self.reply.clone())
    }

    async fn take(&mut self, step: &Step) -> HandlerResult<()> {
        let (ctx, label, delivery) = (self.ctx, self.script.label.clone(), self.ctx.delivery());
        let ms = Duration::from_millis;
        let connection = self.connection.ok_or_else(|| HandlerError::permanent("only `socket` has a connection"));
        let sender = self.script.from.as_ref().ok_or_else(|| HandlerError::permanent("no actor sent this"));
        match step {
            Step::First(attempts, steps) if delivery.attempt() <= *attempts => {
                drop(Box::pin(self.follow(steps)).await?)
            }
            Step::First(..) => {}

            Step::Record => ctx.update(|journal| journal.seen.push(label)).await,
            Step::Count => {
                ctx.update(|journal| journal.count += 1).await;
                self.reply = ctx.state().count.into();
            }
            Step::Insert => {
                let row = (label, delivery.scheduled_time());
                ctx.in_commit(move |tx| Ok(tx.execute("INSERT INTO entries VALUES (?, ?)", row).map(drop)?));
            }
            Step::Describe => {
                self.reply = json!([delivery.attempt(), delivery.retry_count(), delivery.idempotency_key()])
            }
            Step::CallOut => {
                let query = [("label", label.as_str()), ("key", delivery.idempotency_key())];
                Fetch::Url(Url::parse_with_params("http://outside.invalid/", query)?).send().await?.bytes().await?;
            }

            Step::Send(mail) => mail.hand_to((ctx, Way::After(ms(mail.after.unwrap_or(0)))))?,
            Step::Every(period, mail) => mail.hand_to((ctx, Way::Every(ms(*period))))?,
            Step::Cancel(mail) => ctx.cancel(mail.name()),
            Step::Reset => ctx.reset(),
            Step::Destroy => ctx.destroy(),

            Step::SendTo(receiver, mail) => self.send_to(receiver, mail)?,
            Step::Answer(mail) => self.send_to(sender?, mail)?,
            Step::Rally(0) => {}
            Step::Rally(left) => {
                self.send_to(sender?, &Mail::new(Kind::Op, "", [Step::Count, Step::Rally(left - 1)]))?
            }
            Step::AddToMeter(meter, kilometres) => ctx.send_to(meter, Add(*kilometres))?,

            Step::Broadcast => ctx.broadcast(&label)?,
            Step::BroadcastNow => ctx.broadcast_now(&format!("now: {label}"))?,
            Step::Snapshot => connection?.send(&ctx.state().seen)?,
            Step::SetData(data) => connection?.set_data(data)?,
            Step::SendData => {
                let connection = connection?;
                connection.send(&json!({ "id": connection.id(), "data": connection.data::<Value>()? }))?;
            }
            Step::Close(code) => connection?.close(*code, &label),

            Step::Sleep(delay) => ctx.sleep(ms(*delay)).await,
            Step::Await(awaited) => {
                emit(ctx, "awaiting", json!({ "label": awaited }));
                while !ctx.state().seen.contains(awaited) && !ctx.signal().is_aborted() {
                    ctx.sleep(ms(20)).await;
                }
            }
            Step::AwaitSignal => ctx.signal().aborted().await,
            Step::Fail => return Err(HandlerError::msg("scripted failure")),
            Step::FailForGood => return Err(HandlerError::permanent("scripted refusal")),
            Step::FailInCommit => ctx.in_commit(|_| Err(HandlerError::permanent("scripted failure in the commit"))),
            Step::Postpone(delay) => return Err(HandlerError::postpone(ms(*delay))),
            Step::Panic => {
                emit(ctx, "panic", json!({ "label": label }));
                panic!("scripted panic")
            }
        }
        Ok(())
    }

    fn send_to(&self, receiver: &Addr<Node>, mail: &Mail) -> Result<(), CtxError> {
        let mut mail = mail.clone();
        mail.script.from = Some(self.ctx.addr());
        mail.hand_to((self.ctx, Way::To(receiver)))
    }
}

enum Way<'a> {
    After(Duration),
    Every(Duration),
    To(&'a Addr<Node>),
}

impl Courier for (&Ctx<Node>, Way<'_>) {
    type Output = Result<(), CtxError>;

    fn carry<M: Message>(self, message: M) -> Self::Output
    where
        Node: Accepts<M>,
    {
        match self {
            (ctx, Way::After(delay)) => ctx.send_after(message, delay),
            (ctx, Way::Every(period)) => ctx.schedule(message, Schedule::every(period)),
            (ctx, Way::To(receiver)) => ctx.send_to(receiver, message),
        }
    }
}

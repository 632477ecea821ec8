use std::{
    rc::Rc,
    sync::Arc,
    task::{Wake, Waker},
};

use futures::future::LocalBoxFuture;
use wasm_bindgen::JsValue;
use worker::{Env, js_sys::Date, wasm_bindgen_futures::JsFuture, web_sys};
use worker_mailbox::{Blame, Error, Millis, Result, Sql, Suspect, Trials, codec::BothForms};

use super::{
    link::link,
    shell::{self, Attachment, Shell},
    storage::Storage,
};
use crate::{
    supervisor::{Answer, Frame, Host, Peer, Ticket},
    wire::{Address, Link},
};

thread_local! {
    static TRIALS: Trials = Trials::default();
}

pub(super) struct Cloudflare {
    pub slot: u32,
    pub shell: Shell,
    pub storage: Rc<Storage>,
    pub env: Env,
}

struct SlotWaker(u32);

impl Wake for SlotWaker {
    fn wake(self: Arc<Self>) {
        shell::poll_soon(self.0);
    }
}

impl Blame for Cloudflare {
    fn blame(&self, suspect: Suspect) {
        match suspect {
            Suspect::Nobody => shell::blame(0, 0.0, 0, 0.0),
            Suspect::Start => shell::blame(1, 0.0, 0, 0.0),
            Suspect::Query => shell::blame(2, 0.0, 0, 0.0),
            Suspect::Attempt { seq } => shell::blame(3, seq as f64, 0, 0.0),
            Suspect::Backoff { seq } => shell::blame(5, seq.unwrap_or_default() as f64, seq.is_some().into(), 0.0),
            Suspect::Unstored { index, keys_used, arrived } => shell::blame(4, keys_used as f64, index, arrived as f64),
            Suspect::Hook => shell::blame(6, 0.0, 0, 0.0),
            Suspect::Setting { number } => shell::blame(7, 0.0, number, 0.0),
            Suspect::Policy { seq } => shell::blame(8, seq as f64, 0, 0.0),
            Suspect::Step { seq, step } => shell::blame(9, seq as f64, step, 0.0),
        }
    }
}

impl Host for Cloudflare {
    fn now(&self) -> Millis {
        Date::now() as Millis
    }

    fn sql(&self) -> Rc<dyn Sql> {
        self.storage.clone()
    }

    fn set_alarm(&self, time: Option<Millis>) -> Result<()> {
        self.shell.set_alarm(time.map(|time| time as f64)).map_or(Ok(()), |error| Err(Error::storage(error)))
    }

    fn alarm(&self) -> LocalBoxFuture<'static, Option<Millis>> {
        let reading = JsFuture::from(self.shell.get_alarm());
        Box::pin(async move { reading.await.ok()?.as_f64().map(|time| time as Millis) })
    }

    fn sync(&self) -> LocalBoxFuture<'static, ()> {
        let durable = JsFuture::from(self.shell.sync());
        Box::pin(async move {
            if durable.await.is_err() {
                // The runtime resets an object whose writes are lost, and nothing may run on them until it has.
                std::future::pending::<()>().await;
            }
        })
    }

    fn release_storage(&self) {
        self.shell.release_storage();
    }

    fn set_timer(&self, time: Option<Millis>) {
        self.shell.set_timer(time.map(|time| time as f64));
    }

    fn waker(&self) -> Waker {
        Arc::new(SlotWaker(self.slot)).into()
    }

    fn trials(&self) -> Trials {
        TRIALS.with(Trials::clone)
    }

    fn answer(&self, ticket: Ticket, answer: Answer) {
        match answer {
            Answer::Bytes(bytes) => self.shell.answer_bytes(ticket, &bytes),
            Answer::Done => self.shell.answer(ticket, JsValue::UNDEFINED),
            Answer::Response(response) => self.shell.answer(ticket, web_sys::Response::from(response).into()),
            Answer::HookFailed(text) => self.shell.refuse(ticket, "handler_failed", &text),
            Answer::Unavailable(text) => self.shell.refuse(ticket, "unavailable", &text),
        }
    }

    fn link(&self, binding: &str, address: &Address) -> Result<Rc<dyn Link>> {
        link(&self.env, None, binding, address)
    }

    fn transmit(&self, frame: &Frame) {
        match frame {
            Frame::Accept { to } => shell::accept(&self.shell, to),
            Frame::Send { to, text } => shell::send(&self.shell, Some(to), text),
            Frame::Attach { to, data } => shell::attach(&self.shell, to, &data.compact, data.readable.clone()),
            Frame::Close { to, code, reason } => shell::close(&self.shell, to, *code, reason),
            Frame::Broadcast(text) => shell::send(&self.shell, None, text),
            Frame::CloseAll => shell::close_all(&self.shell),
        }
    }

    fn peer(&self, id: &str) -> Option<Peer> {
        shell::attachment(&self.shell, id).map(|attachment| Peer { id: id.into(), ..peer(&attachment) })
    }

    fn log(&self, line: &str) {
        web_sys::console::error_1(&line.into());
    }

    fn print(&self, line: &str) {
        web_sys::console::log_1(&line.into());
    }
}

/// The reverse of [`Blame::blame`].
pub(super) fn suspect(who: u8, number: u64, index: u32, arrived: Millis) -> Suspect {
    match who {
        1 => Suspect::Start,
        2 => Suspect::Query,
        3 => Suspect::Attempt { seq: number },
        4 => Suspect::Unstored { index, keys_used: number, arrived },
        5 => Suspect::Backoff { seq: (index == 1).then_some(number) },
        6 => Suspect::Hook,
        7 => Suspect::Setting { number: index },
        8 => Suspect::Policy { seq: number },
        9 => Suspect::Step { seq: number, step: index },
        _ => Suspect::Nobody,
    }
}

pub(super) fn peer(attachment: &Attachment) -> Peer {
    let data = attachment.data().map(|compact| BothForms { compact, readable: attachment.readable() });
    Peer { id: attachment.id().unwrap_or_default(), data }
}

//! What waits to leave the object: frames until their transaction has committed, and answers until the alarm is set.

use worker_mailbox::{Error, ErrorKind, codec};

use super::{
    frame::Frame,
    host::{Answer, Host, Ticket},
};
use crate::wire::Reply;

#[derive(Default)]
pub(super) struct Output {
    frames: Vec<Frame>,
    answers: Vec<(Ticket, Answer)>,
}

impl Output {
    pub fn add_frames(&mut self, frames: impl IntoIterator<Item = Frame>) {
        self.frames.extend(frames);
    }

    pub fn take_frames(&mut self) -> Vec<Frame> {
        std::mem::take(&mut self.frames)
    }

    pub fn frame_count(&self) -> usize {
        self.frames.len()
    }

    /// Drops the frames of a transaction that was rolled back.
    pub fn keep_frames(&mut self, count: usize) {
        self.frames.truncate(count);
    }

    pub fn answer(&mut self, ticket: Ticket, answer: Answer) {
        self.answers.push((ticket, answer));
    }

    pub fn reply(&mut self, ticket: Ticket, reply: &Reply) {
        self.answer(ticket, Answer::Bytes(codec::pack(reply)));
    }

    pub fn refuse_request(&mut self, ticket: Ticket, text: impl Into<String>) {
        self.answer(ticket, Answer::Unavailable(text.into()));
    }

    /// Turns each reply into "outcome unknown", because the alarm could not be set.
    pub fn cast_doubt(&mut self, error: &Error) {
        let doubt = Reply::Refused(Error::new(ErrorKind::OutcomeUnknown, format!("the alarm cannot be set: {error}")));
        for (_, answer) in &mut self.answers {
            if let Answer::Bytes(bytes) = answer {
                *bytes = codec::pack(&doubt);
            }
        }
    }

    pub fn send_answers(&mut self, host: &dyn Host) {
        self.answers.drain(..).for_each(|(ticket, answer)| host.answer(ticket, answer));
    }
}

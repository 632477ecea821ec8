//! Scenarios that are written once, against `Client`, and have to end the same way on workerd and on the simulator.
mod failure;
mod mailbox;
#[cfg(all(test, not(target_arch = "wasm32")))]
mod on_simulator;
pub mod on_workerd;
mod system;

use serde_json::{Value, json};
use worker_actor::{admin::Overview, prelude::*};

use crate::mail::{Kind, Mail, Op};
use crate::node::{Node, Read, Reading};
use crate::steps::Step;

/// Milliseconds that no scenario outlasts.
const HOUR: u64 = 3_600_000;
const PATIENCE: Duration = Duration::from_secs(80);
const POLL: Duration = Duration::from_millis(25);

/// Calls the macro `$use` with every scenario, as `module::function`.
macro_rules! scenarios {
    ($use:ident) => {
        $use! {
            mailbox::m2_effects_commit_with_the_reply,
            mailbox::m2_a_failed_attempt_has_no_effect,
            mailbox::m3_a_retry_keeps_its_place,
            mailbox::m3_names_run_side_by_side,
            mailbox::m4_no_update_is_lost,
            mailbox::m5_a_repeated_id_runs_nothing,
            mailbox::m5_a_conflict_refuses_the_whole_batch,
            mailbox::m6_a_query_creates_nothing,
            mailbox::a1_an_alarm_replaces_the_pending_one,
            mailbox::a2_a_replacement_survives_the_running_attempt,
            mailbox::a4_delayed_messages_run_in_order_of_time,
            mailbox::a7_a_series_keeps_its_rate_until_cancelled,
            mailbox::a_message_past_the_limit_is_refused,
            failure::f1_retries_end_in_a_dead_letter_that_can_be_redriven,
            failure::f1_postponing_spends_no_attempt,
            failure::f2_a_timeout_voids_the_attempt,
            failure::f3_cancel_voids_what_runs_and_removes_what_waits,
            failure::f4_a_crash_spends_no_attempt_and_keeps_the_key,
            failure::f4_at_most_once_leaves_a_dead_letter_after_a_crash,
            failure::s4_failed_commits_after_each_attempt,
            failure::an_ask_past_its_deadline_still_runs,
            system::s1_restart_keeps_the_state_and_the_order,
            system::s1_reset_forgets_the_state_and_own_messages,
            system::s1_suspend_holds_messages_until_resumed,
            system::s1_a_timed_suspension_ends_by_itself,
            system::s2_too_many_restarts_suspend,
            system::s5_destroy_leaves_a_new_actor,
            system::b1_sends_arrive_once_and_in_order_over_a_destroy,
            system::b2_two_actors_answer_each_other,
        }
    };
}
use scenarios;

/// What the scenarios need of a host, besides clients.
pub trait Host {
    fn node(&self, name: &str) -> Result<Client<Node>, ClientError>;
    async fn sleep(&self, duration: Duration);
    /// The actor loses its memory and keeps its storage.
    async fn crash(&self, node: &Client<Node>) -> Verdict;
}

/// An error, not a panic, since a panic would take the other scenarios in the isolate with it.
type Verdict = HandlerResult<()>;

#[track_caller]
fn expect(actual: impl Serialize, expected: Value) -> Verdict {
    let (actual, place) = (json!(actual), std::panic::Location::caller());
    if actual == expected { Ok(()) } else { Err(HandlerError::msg(format!("{place}: got {actual}, not {expected}"))) }
}

/// A message whose id is its label.
fn mail(kind: Kind, label: &str, steps: impl Into<Vec<Step>>) -> Mail {
    Mail { id: Some(label.into()), ..Mail::new(kind, label, steps) }
}

fn op(label: &str, steps: impl Into<Vec<Step>>) -> Mail {
    mail(Kind::Op, label, steps)
}

fn after(delay: u64, mail: Mail) -> Mail {
    Mail { after: Some(delay), ..mail }
}

/// Puts it under the one name that all queued messages share.
fn queued(mail: Mail) -> Mail {
    Mail { key: "queue".into(), ..mail }
}

/// A scenario's actor.
pub struct Subject<'a, H> {
    host: &'a H,
    node: Client<Node>,
}

impl<'a, H: Host> Subject<'a, H> {
    fn new(host: &'a H, name: &str) -> Result<Self, ClientError> {
        Ok(Self { host, node: host.node(name)? })
    }

    fn peer(&self) -> Result<Self, ClientError> {
        Self::new(self.host, &format!("peer of {}", self.node.addr()))
    }

    /// Returns how many were repeats.
    async fn send(&self, mails: impl IntoIterator<Item = Mail>) -> Result<usize, ClientError> {
        Ok(self.node.send_all(mails.into_iter().map(|mail| mail.envelope())).await?.repeats())
    }

    async fn ask(&self, mail: Mail) -> Result<Value, ClientError> {
        mail.ask(&self.node, PATIENCE).await
    }

    async fn read(&self) -> Result<Reading, ClientError> {
        self.node.query(Read).await
    }

    async fn status(&self, id: &str) -> Result<Value, ClientError> {
        Ok(json!(self.node.status::<Op>(id).await?))
    }

    async fn until(&self, condition: impl Fn(&Overview) -> bool) -> HandlerResult<Overview> {
        let mut overview = self.node.admin().overview().await?;
        for _ in 0..PATIENCE.as_millis() / POLL.as_millis() {
            if condition(&overview) {
                return Ok(overview);
            }
            self.host.sleep(POLL).await;
            overview = self.node.admin().overview().await?;
        }
        Err(HandlerError::msg(format!("waited in vain, with {overview:?}")))
    }

    async fn until_running(&self) -> Verdict {
        self.until(|overview| overview.counts.running > 0).await.map(drop)
    }

    /// What it holds once nothing is pending or outgoing.
    async fn drained(&self) -> HandlerResult<Reading> {
        self.until(|overview| overview.counts.pending + overview.counts.outgoing == 0).await?;
        Ok(self.read().await?)
    }
}

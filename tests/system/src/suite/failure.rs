use serde_json::json;
use worker_actor::{admin::Target, prelude::*};

use super::{Host, Subject, Verdict, expect, mail, op, queued};
use crate::mail::Kind::{Hasty, Once};
use crate::steps::Step::*;

/// The cause and the attempt of the failure that `ask` ended with.
fn given_up<T>(answer: Result<T, ClientError>) -> Option<(Cause, u32)> {
    answer.err()?.failure().map(|failure| (failure.cause(), failure.attempt()))
}

pub async fn f1_retries_end_in_a_dead_letter_that_can_be_redriven(a: Subject<'_, impl Host>) -> Verdict {
    expect(given_up(a.ask(op("job", [Fail])).await), json!(["error", 3]))?;
    let first = a.node.admin().dead(None, 10).await?.items;
    expect(a.node.admin().redrive(Target::All).await?.count, json!(1))?;
    a.drained().await?;
    let second = a.node.admin().dead(None, 10).await?.items;
    let keys = [first, second].map(|items| Vec::from_iter(items.into_iter().map(|item| item.idempotency_key)));
    expect((keys[0].len(), &keys[0]), json!([1, keys[1]]))
}

pub async fn f1_postponing_spends_no_attempt(a: Subject<'_, impl Host>) -> Verdict {
    expect(&a.ask(op("job", [First(5, vec![Postpone(10)]), Describe])).await?[0], json!(6))
}

pub async fn f2_a_timeout_voids_the_attempt(a: Subject<'_, impl Host>) -> Verdict {
    expect(given_up(a.ask(mail(Hasty, "slow", [Count, AwaitSignal])).await), json!(["timeout", 3]))?;
    expect(a.ask(op("next", [Count])).await?, json!(1))
}

pub async fn f3_cancel_voids_what_runs_and_removes_what_waits(a: Subject<'_, impl Host>) -> Verdict {
    let mails = [op("running", [Record, AwaitSignal]), op("waiting", [Record])].map(queued);
    a.send(mails.clone()).await?;
    a.until_running().await?;
    a.node.cancel(mails[0].name()).await?;
    a.ask(queued(op("later", [Record]))).await?;
    for id in ["running", "waiting"] {
        expect(a.status(id).await?, json!({ "status": "cancelled" }))?;
    }
    expect((a.read().await?.journal.seen, a.node.admin().overview().await?.counts.dead), json!([["later"], 0]))
}

pub async fn f4_a_crash_spends_no_attempt_and_keeps_the_key(a: Subject<'_, impl Host>) -> Verdict {
    let job = op("job", [Count, First(1, vec![AwaitSignal]), Describe]);
    a.send([job.clone()]).await?;
    a.until_running().await?;
    let pending = a.node.admin().pending(None, 1).await?.items;
    a.host.crash(&a.node).await?;
    expect(a.ask(job).await?, json!([2, 0, pending.first().map(|item| &item.idempotency_key)]))?;
    expect(a.read().await?.journal, json!({ "seen": [], "count": 1, "starts": ["created"] }))
}

pub async fn f4_at_most_once_leaves_a_dead_letter_after_a_crash(a: Subject<'_, impl Host>) -> Verdict {
    let job = mail(Once, "job", [First(1, vec![AwaitSignal])]);
    a.send([job.clone()]).await?;
    a.until_running().await?;
    a.host.crash(&a.node).await?;
    expect(given_up(a.ask(job).await), json!(["interruption", 1]))
}

pub async fn s4_failed_commits_after_each_attempt(a: Subject<'_, impl Host>) -> Verdict {
    let mut job = op("job", [Record, First(2, vec![Fail])]);
    job.script.on_failure = vec![Sleep(80), Record];
    a.ask(job).await?;
    expect(a.read().await?.journal.seen, json!(["job failed 1", "job failed 2", "job"]))
}

pub async fn an_ask_past_its_deadline_still_runs(a: Subject<'_, impl Host>) -> Verdict {
    let answer = op("slow", [Await("go".into()), Record]).ask(&a.node, Duration::from_millis(50)).await;
    expect(answer.map_err(|error| error.kind()), json!({ "Err": "deadline" }))?;
    a.send([op("go", [Record])]).await?;
    expect(a.drained().await?.journal.seen, json!(["go", "slow"]))
}

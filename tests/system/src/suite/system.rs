use serde_json::json;
use worker_actor::admin::Condition;

use super::{HOUR, Host, Subject, Verdict, after, expect, mail, op, queued};
use crate::mail::Kind::{self, Pauses, Resets, Restarts, Suspends, Timer};
use crate::mail::{Mail, PAUSE};
use crate::steps::Step::*;

/// A message that is given up, between two that record.
fn giving_up(kind: Kind) -> [Mail; 3] {
    let own = after(HOUR, mail(Timer, "own", [Record]));
    [
        op("before", [Record, Insert, Send(own.into())]),
        mail(kind, "hopeless", [FailForGood]),
        op("behind", [Record, Insert]),
    ]
    .map(queued)
}

pub async fn s1_restart_keeps_the_state_and_the_order(a: Subject<'_, impl Host>) -> Verdict {
    a.send(giving_up(Restarts)).await?;
    a.until(|overview| overview.counts.pending == 1).await?;
    expect(
        a.read().await?.journal,
        json!({ "seen": ["before", "behind"], "count": 0, "starts": ["created", "restarted"] }),
    )
}

pub async fn s1_reset_forgets_the_state_and_own_messages(a: Subject<'_, impl Host>) -> Verdict {
    a.send(giving_up(Resets)).await?;
    let reading = a.drained().await?;
    expect(reading.journal, json!({ "seen": ["behind"], "count": 0, "starts": ["created", "reset"] }))?;
    expect(reading.rows.len(), json!(2))
}

pub async fn s1_suspend_holds_messages_until_resumed(a: Subject<'_, impl Host>) -> Verdict {
    a.send(giving_up(Suspends)).await?;
    let overview = a.until(|overview| overview.health.condition == Condition::Suspended).await?;
    expect((overview.health.until, overview.counts.pending), json!([null, 2]))?;
    a.node.admin().resume().await?;
    a.until(|overview| overview.counts.pending == 1).await?;
    expect(a.read().await?.journal.seen, json!(["before", "behind"]))
}

pub async fn s1_a_timed_suspension_ends_by_itself(a: Subject<'_, impl Host>) -> Verdict {
    // A message that is sent once the suspension is over has that time.
    a.send([mail(Pauses, "hopeless", [FailForGood]), op("behind", [Send(op("after", [Insert]).into())])].map(queued))
        .await?;
    let resumed = a.drained().await?.rows.first().map(|row| row.scheduled);
    let dead = a.node.admin().dead(None, 1).await?.items;
    let due = dead.first().and_then(|item| item.last_error.as_ref()).map(|failure| (failure.at() + PAUSE).as_millis());
    expect(resumed.zip(due).map(|(resumed, due)| resumed >= due), json!(true))
}

pub async fn s2_too_many_restarts_suspend(a: Subject<'_, impl Host>) -> Verdict {
    let hopeless = (0..4).map(|number| queued(mail(Restarts, &format!("hopeless {number}"), [FailForGood])));
    a.send(hopeless).await?;
    let overview = a.until(|overview| overview.health.condition == Condition::Suspended).await?;
    expect((overview.restarts.len(), overview.health.until.is_some()), json!([3, true]))?;
    a.node.admin().resume().await?;
    a.ask(op("healed", [])).await?;
    expect(a.read().await?.journal.starts, json!(["created", "restarted", "restarted", "restarted", "restarted"]))
}

pub async fn s5_destroy_leaves_a_new_actor(a: Subject<'_, impl Host>) -> Verdict {
    let job = || op("job", [Insert, Count, Send(after(HOUR, mail(Timer, "own", [])).into())]);
    a.ask(job()).await?;
    a.send([mail(Timer, "end", [Destroy])]).await?;
    expect(a.drained().await?, json!({ "seen": [], "count": 0, "starts": [], "rows": [], "exists": false }))?;
    expect(a.ask(job()).await?, json!(1))?;
    let reading = a.read().await?;
    expect((reading.journal.starts, reading.rows.len()), json!([["created"], 1]))
}

pub async fn b1_sends_arrive_once_and_in_order_over_a_destroy(a: Subject<'_, impl Host>) -> Verdict {
    let b = a.peer()?;
    let post = |label| SendTo(b.node.addr().clone(), queued(op(label, [Record])).into());
    a.ask(op("first life", [post("one"), post("two"), First(1, vec![Fail]), Destroy])).await?;
    a.drained().await?;
    a.ask(op("second life", [post("three")])).await?;
    a.drained().await?;
    expect(b.drained().await?.journal.seen, json!(["one", "two", "three"]))
}

pub async fn b2_two_actors_answer_each_other(a: Subject<'_, impl Host>) -> Verdict {
    let b = a.peer()?;
    a.send([op("serve", [SendTo(b.node.addr().clone(), op("", [Count, Rally(19)]).into())])]).await?;
    a.until(|overview| json!(overview.state)["count"] == 10).await?;
    expect((a.drained().await?.journal.count, b.drained().await?.journal.count), json!([10, 10]))
}

use serde_json::json;

use super::{HOUR, Host, Subject, Verdict, after, expect, mail, op, queued};
use crate::mail::Kind::Timer;
use crate::steps::Step::*;

pub async fn m2_effects_commit_with_the_reply(a: Subject<'_, impl Host>) -> Verdict {
    expect(a.ask(op("job", [Record, Insert, Count, Send(op("next", [Record]).into())])).await?, json!(1))?;
    let reading = a.drained().await?;
    expect(reading.journal, json!({ "seen": ["job", "next"], "count": 1, "starts": ["created"] }))?;
    expect(reading.rows.len(), json!(1))
}

pub async fn m2_a_failed_attempt_has_no_effect(a: Subject<'_, impl Host>) -> Verdict {
    let effects = |last| [Record, Insert, Send(op("next", [Record]).into()), last];
    a.send([op("fails", effects(Fail)), op("fails in its commit", effects(FailInCommit))]).await?;
    let reading = a.drained().await?;
    expect((reading.journal.seen, reading.rows), json!([[], []]))
}

pub async fn m3_a_retry_keeps_its_place(a: Subject<'_, impl Host>) -> Verdict {
    a.send([op("first", [First(2, vec![Fail]), Record]), op("second", [Record])].map(queued)).await?;
    expect(a.drained().await?.journal.seen, json!(["first", "second"]))
}

pub async fn m3_names_run_side_by_side(a: Subject<'_, impl Host>) -> Verdict {
    a.send([op("waits", [Await("passes".into()), Record]), op("behind", [Record])].map(queued)).await?;
    a.send([op("passes", [Record])]).await?;
    expect(a.drained().await?.journal.seen, json!(["passes", "waits", "behind"]))
}

pub async fn m4_no_update_is_lost(a: Subject<'_, impl Host>) -> Verdict {
    a.send((0..15).map(|number| op(&format!("writer {number}"), [Count, Sleep(5), Count]))).await?;
    expect(a.drained().await?.journal.count, json!(30))
}

pub async fn m5_a_repeated_id_runs_nothing(a: Subject<'_, impl Host>) -> Verdict {
    let job = || op("job", [Count]);
    expect((a.ask(job()).await?, a.ask(job()).await?, a.send([job()]).await?), json!([1, 1, 1]))?;
    expect(a.status("job").await?, json!({ "status": "completed", "detail": 1 }))?;
    expect(a.drained().await?.journal.count, json!(1))
}

pub async fn m5_a_conflict_refuses_the_whole_batch(a: Subject<'_, impl Host>) -> Verdict {
    a.ask(op("job", [Count])).await?;
    let refusal = a.send([op("innocent", [Record]), op("job", [Record])]).await.map_err(|error| error.kind());
    expect(refusal, json!({ "Err": "id_conflict" }))?;
    expect((a.status("innocent").await?, a.drained().await?.journal.seen), json!([{ "status": "not_found" }, []]))
}

pub async fn m6_a_query_creates_nothing(a: Subject<'_, impl Host>) -> Verdict {
    expect(a.read().await?, json!({ "seen": [], "count": 0, "starts": [], "rows": [], "exists": false }))?;
    expect(a.node.admin().health().await?.condition, json!("absent"))
}

pub async fn a1_an_alarm_replaces_the_pending_one(a: Subject<'_, impl Host>) -> Verdict {
    a.send([queued(after(HOUR, mail(Timer, "old", [Record])))]).await?;
    a.send([queued(after(20, mail(Timer, "new", [Record])))]).await?;
    expect((a.drained().await?.journal.seen, a.status("old").await?), json!([["new"], { "status": "replaced" }]))
}

pub async fn a2_a_replacement_survives_the_running_attempt(a: Subject<'_, impl Host>) -> Verdict {
    a.send([queued(mail(Timer, "running", [Await("go".into()), Record]))]).await?;
    a.until_running().await?;
    a.send([queued(mail(Timer, "replacement", [Record])), op("go", [Record])]).await?;
    expect(a.drained().await?.journal.seen, json!(["go", "running", "replacement"]))
}

pub async fn a4_delayed_messages_run_in_order_of_time(a: Subject<'_, impl Host>) -> Verdict {
    let delayed = |delay| queued(after(delay, op(&format!("after {delay}"), [Record])));
    a.send([HOUR, 600, 20, 300].map(delayed)).await?;
    a.until(|overview| overview.counts.pending == 1).await?;
    expect(a.read().await?.journal.seen, json!(["after 20", "after 300", "after 600"]))
}

pub async fn a7_a_series_keeps_its_rate_until_cancelled(a: Subject<'_, impl Host>) -> Verdict {
    let tick = mail(Timer, "tick", [Sleep(30), Insert, Count]);
    a.ask(op("declare", [Every(100, tick.clone().into())])).await?;
    a.until(|overview| json!(overview.state)["count"].as_u64() >= Some(3)).await?;
    a.node.cancel(tick.name()).await?;
    let runs = a.drained().await?.rows;
    let gaps: Vec<_> = runs.windows(2).map(|pair| pair[1].scheduled - pair[0].scheduled).collect();
    expect(gaps.iter().find(|gap| **gap == 0 || **gap % 100 != 0), json!(null))
}

pub async fn a_message_past_the_limit_is_refused(a: Subject<'_, impl Host>) -> Verdict {
    let refusal = a.send([op("huge", [Await("x".repeat(1_900_000))])]).await.map_err(|error| error.kind());
    expect((refusal, a.read().await?.exists), json!([{ "Err": "too_large" }, false]))
}

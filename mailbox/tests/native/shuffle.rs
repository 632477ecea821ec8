//! Seeded runs of arbitrary steps. The audit after each step checks the queues.

use std::collections::BTreeSet;

use fastrand::Rng;

use super::world::*;

fn any_message(w: &World, random: &mut Rng) -> NewMessage {
    let message = NewMessage { alarm: random.bool(), ..op(random.choice(["a", "a:k", "b"]).unwrap(), 0) };
    if random.bool() { at(w.now + random.u64(..40) - 10, message) } else { message }
}

/// Ends one running handler or hook in any way.
fn end_any(w: &mut World, random: &mut Rng) {
    let Some(task) = random.choice(w.tasks()) else { return };
    let faults = [transient(), permanent(), Fault::TimedOut, Fault::Cut, Fault::Interrupted("crash".into())];
    match (&task.failure, random.u8(..5)) {
        (Some(_), _) | (_, 1) => w.finish(&task),
        (_, 0) => w.end(&task, Ending::Unreadable("unknown".into())),
        _ => drop(w.fail_into_hook(&task, random.choice(faults).unwrap())),
    }
}

fn any_step(w: &mut World, random: &mut Rng, accepted: &mut BTreeSet<Key>) {
    let message = any_message(w, random);
    match random.u8(..20) {
        0..5 => drop(accepted.insert(w.send(message))),
        5 => w.effect(Effect::Send(message)),
        6 => w.effect(every(random.u64(20..22), message)),
        7..11 if w.next().is_some() => drop(w.start()),
        7..11 => drop(w.go_to(w.now + random.u64(..600))),
        11..15 => end_any(w, random),
        15 => w.go_to(w.now - random.u64(..20)).reopen(),
        16 if random.u8(..4) == 0 => {
            w.effect(random.choice([Effect::Reset, Effect::Destroy]).unwrap());
            w.started();
        }
        16 => drop(w.tick()),
        _ => {
            let places = random.choice(w.listed(&Lane::ALL)).into_iter().map(|item| item.place).collect();
            let selection = random.choice([Selection::All, Selection::Name(message.name), Selection::Places(places)]);
            let actions =
                [Action::Redrive, Action::Redrive, Action::RunNow, Action::RunNow, Action::Purge, Action::Cancel];
            w.operate(random.choice(actions).unwrap(), selection.unwrap());
        }
    }
}

#[test]
fn m1_whatever_happens_every_accepted_message_ends_without_further_traffic() {
    let seeds = std::env::var("MAILBOX_SEEDS").map_or(4, |seeds| seeds.parse().expect("MAILBOX_SEEDS is a number"));
    for seed in 0..seeds {
        println!("seed {seed}");
        let (mut w, mut random, mut unsettled) = (World::new(), Rng::with_seed(seed), BTreeSet::new());
        let note_settled = |w: &mut World, unsettled: &mut BTreeSet<Key>| {
            for notice in w.take_notices() {
                if let Notice::Settled { key, .. } = notice {
                    unsettled.remove(&key);
                }
            }
        };
        for _ in 0..150 {
            any_step(&mut w, &mut random, &mut unsettled);
            note_settled(&mut w, &mut unsettled);
        }
        while !w.tasks().is_empty() {
            end_any(&mut w, &mut random);
        }
        // Two wakes that start nothing recover what crashes left, unpark, and run the `failed` hooks that are owed.
        for _ in 0..2 {
            w.go_to(w.now + 300_000).next();
        }
        let series = w.listed(&[Lane::Series]).into_iter().map(|item| item.place).collect();
        w.operate(Action::Cancel, Selection::Places(series));
        while let Some(time) = w.alarm_time() {
            assert_ne!(w.wake_at(time.max(w.now)), [], "a wake found nothing to do");
        }
        note_settled(&mut w, &mut unsettled);
        assert_eq!((w.counts().pending, unsettled), (0, BTreeSet::new()));
    }
}

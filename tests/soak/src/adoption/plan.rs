//! What the old class has left, what goes wrong in `adopt`, and what callers do.

use std::collections::BTreeMap;

use fastrand::Rng;
use serde::{Deserialize, Serialize};
use worker_actor::testing::Fault;

use crate::faults;

/// Among them are SQL's wildcards, and two characters that UTF-8 and UTF-16 put in different orders.
const KEY_PARTS: [&str; 9] = ["a", "a", "A", ":", "%", "_", "é", "\u{ffff}", "\u{10ffff}"];

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Plan {
    pub seed: u64,
    #[serde(with = "faults")]
    pub faults: Vec<(Fault, f64)>,
    pub keys: BTreeMap<String, u32>,
    /// The rows of the old table, if there is one.
    pub rows: Option<Vec<u32>>,
    /// In milliseconds from the start, as are all spans here.
    pub alarm: Option<i64>,
    /// Code without `adopts` comes first, and stays until the old alarm has fired.
    pub first_lacks_adopts: bool,
    /// What `adopt` lists, and also asks for as a key.
    pub prefix: String,
    pub page_size: u32,
    /// How long each try of `adopt` waits before it reads.
    pub wait: u64,
    /// How its first tries end.
    pub setbacks: Vec<Setback>,
    /// Each act comes after a pause. After each round the faults stop, until all is quiet.
    pub rounds: Vec<Vec<(u64, Act)>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Setback {
    Fails,
    Panics,
    Hangs,
    Kills,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Act {
    Send,
    Ask,
    /// Another actor sends.
    Relay,
    Query,
    /// It is the only code that can panic in an object that has no mailbox.
    PanickingQuery,
    Inspect,
    /// Of the alarm that `adopt` sends in place of the old one.
    Cancel,
    /// Until the round's faults stop.
    Suspend,
    Restart,
    Reset,
    Destroy,
    Erase,
}

impl Plan {
    pub fn of(seed: u64) -> Self {
        use {Act::*, Setback::*};
        let random = &mut Rng::with_seed(seed);
        let mut faults = if random.u8(..5) == 0 { Vec::new() } else { faults::draw(random, true, true) };
        // An adoption is over in a few events, which the rare faults would seldom meet.
        faults.iter_mut().filter(|(_, chance)| *chance < 0.03).for_each(|(_, chance)| *chance *= 5.0);
        // A few seeds have more keys than `list` reads, or `destroy` deletes, at a time.
        let keys = if random.u8(..50) == 0 { 1_500 } else { pick(random, &[0, 0, 1, 5, 20]) };
        let alarm = random.bool().then(|| pick(random, &[-86_400_000, -1, 0, 1, 300, 20_000, 400_000]));
        let first = [Send, Send, Ask, Ask, Relay, Relay, Query, Query, Query, Inspect, Cancel, Suspend, Restart, Reset];
        let mut rounds = vec![acts(random, &first), acts(random, &first[..10]), acts(random, &first)];
        // In the first round it races with the adoption.
        let destroyed = &mut rounds[pick(random, &[0, 1, 1, 1])];
        destroyed.insert(random.usize(..=destroyed.len()), (pause(random), pick(random, &[Destroy, Destroy, Erase])));
        if !faults.is_empty() {
            rounds[pick(random, &[0, 2])].insert(0, (0, PanickingQuery));
        }
        Self {
            seed,
            faults,
            keys: (0..keys).map(|_| (key(random, 7), random.u32(..100))).collect(),
            rows: (random.u8(..3) == 0).then(|| (0..random.u32(..4)).collect()),
            alarm,
            first_lacks_adopts: alarm.is_some() && random.u8(..8) == 0,
            prefix: key(random, 2),
            page_size: if keys > 20 { 100 } else { random.u32(1..6) },
            wait: pick(random, &[0, 0, 1, 200, 5_000]),
            setbacks: (0..pick(random, &[0, 0, 1, 2, 4]))
                .map(|_| pick(random, &[Fails, Panics, Hangs, Kills]))
                .collect(),
            rounds,
        }
    }

    pub fn keys_asked_for(&self) -> impl Iterator<Item = &String> {
        self.keys.keys().take(20).chain([&self.prefix])
    }
}

fn acts(random: &mut Rng, choices: &[Act]) -> Vec<(u64, Act)> {
    (0..random.u8(..5)).map(|_| (pause(random), pick(random, choices))).collect()
}

fn pause(random: &mut Rng) -> u64 {
    pick(random, &[0, 0, 1, 5, 300, 3_000, 30_000])
}

fn key(random: &mut Rng, most_parts: u8) -> String {
    (0..random.u8(..=most_parts)).map(|_| pick(random, &KEY_PARTS)).collect()
}

fn pick<T: Copy>(random: &mut Rng, choices: &[T]) -> T {
    choices[random.usize(..choices.len())]
}

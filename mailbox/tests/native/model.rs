//! The store against a plain queue in memory, with sizes and counts that cross each of its limits both ways.

use std::collections::{BTreeMap, BTreeSet};

use fastrand::Rng;

use super::world::*;

const RETENTION: Millis = 3 * HOUR;
const RETRY: Millis = 1_000;

#[derive(Clone, Copy, Debug, PartialEq)]
enum State {
    Waits { until: Millis },
    Runs { is_replaced: bool },
    Dead,
}

struct Item {
    message: NewMessage,
    due: Millis,
    state: State,
    error: Option<String>,
    /// Crashes in a row. After two it runs alone.
    streak: u32,
}

#[derive(Default)]
struct Model {
    now: Millis,
    /// By due time and then arrival.
    items: Vec<Item>,
    results: BTreeMap<String, (Millis, Outcome)>,
    marks: BTreeMap<String, u64>,
}

impl Model {
    fn add(&mut self, message: NewMessage) {
        let is_rival = |item: &Item| message.alarm && item.message.alarm && item.message.name == message.name;
        for item in self.items.iter_mut().filter(|item| is_rival(item) && matches!(item.state, State::Runs { .. })) {
            item.state = State::Runs { is_replaced: true };
        }
        self.end_all(|item| is_rival(item) && matches!(item.state, State::Waits { .. }), &Outcome::Replaced);
        let due = if let When::At(time) = message.when { time } else { self.now };
        self.insert(Item { message, due, state: State::Waits { until: due }, error: None, streak: 0 });
    }

    fn insert(&mut self, item: Item) {
        self.items.insert(self.items.partition_point(|other| other.due <= item.due), item);
    }

    fn end_all(&mut self, ends: impl Fn(&Item) -> bool, outcome: &Outcome) {
        let ids = self.items.extract_if(.., |item| ends(item)).filter_map(|item| item.message.id);
        self.results.extend(ids.map(|id| (id, (self.now, outcome.clone()))));
    }

    fn find(&self, task: &Begun) -> Option<usize> {
        self.items.iter().position(|item| item.message.payload == *task.payload)
    }

    fn may_start(&self, index: usize) -> bool {
        let item = &self.items[index];
        let is_ahead = |other: &Item| other.state != State::Dead && other.message.name == item.message.name;
        matches!(item.state, State::Waits { until } if until <= self.now) && !self.items[..index].iter().any(is_ahead)
    }

    fn fail(&mut self, task: &Begun, error: String, is_permanent: bool) {
        let mut item = self.items.remove(self.find(task).unwrap());
        let index = self.items.iter().position(|other| other.due >= item.due).unwrap_or(self.items.len());
        let is_replaced = item.state == State::Runs { is_replaced: true };
        (item.error, item.streak) = (Some(error), 0);
        if is_replaced {
            self.results.extend(item.message.id.map(|id| (id, (self.now, Outcome::Replaced))));
        } else if is_permanent {
            self.insert(Item { state: State::Dead, due: self.now, ..item });
        } else {
            self.items.insert(index, Item { state: State::Waits { until: self.now + RETRY }, ..item });
        }
    }

    fn redrive(&mut self, name: &Name) {
        let is_dead = |item: &mut Item| item.state == State::Dead && item.message.name == *name;
        for item in Vec::from_iter(self.items.extract_if(.., is_dead)) {
            let message = NewMessage { alarm: false, ..item.message };
            self.insert(Item { message, due: self.now, state: State::Waits { until: self.now }, ..item });
        }
    }

    fn crash(&mut self) {
        self.end_all(|item| item.state == State::Runs { is_replaced: true }, &Outcome::Replaced);
        for item in self.items.iter_mut().filter(|item| matches!(item.state, State::Runs { .. })) {
            (item.state, item.error, item.streak) = (State::Waits { until: self.now }, None, item.streak + 1);
        }
    }

    fn running(&self) -> usize {
        self.items.iter().filter(|item| matches!(item.state, State::Runs { .. })).count()
    }
}

struct Trial {
    w: World,
    model: Model,
    random: Rng,
    sent: u32,
}

impl Trial {
    fn new(seed: u64) -> Self {
        let rules = Supervision::default().concurrency(1_000).retention(ms(RETENTION));
        let policy = Some(policy().max_attempts(1_000).max_interruptions(1_000));
        let mut w = World::of(Deploy { rules, policy, ..Deploy::default() });
        // An audit would use up the statement that is to fail.
        w.audits = false;
        Self { w, model: Model { now: T, ..Model::default() }, random: Rng::with_seed(seed), sent: 0 }
    }

    fn wait(&mut self, time: Millis) {
        self.model.now += time;
        self.w.go_to(self.model.now);
    }

    fn any_name(&mut self) -> Name {
        match self.random.u8(..10) {
            0 => name(&format!("long:{}", "k".repeat(self.random.choice([380, 600]).unwrap()))),
            1..4 => name("busy"),
            _ => name(&format!("a:{}", self.random.u8(..60))),
        }
    }

    /// Its payload is like no other's.
    fn any_message(&mut self) -> NewMessage {
        self.sent += 1;
        let mut message = sized(self.random.choice([9, 9, 9, 699, 700, 701, 3_000]).unwrap(), op("", 0));
        message.payload[5..9].copy_from_slice(&self.sent.to_be_bytes());
        (message.name, message.alarm) = (self.any_name(), self.random.u8(..4) == 0);
        message.id = self.random.bool().then(|| self.sent.to_string());
        if self.random.u8(..5) == 0 { at(self.model.now + self.random.u64(1..2_000), message) } else { message }
    }

    fn any_history(&mut self) -> History {
        if self.random.bool() { History::default() } else { repeated() }
    }

    /// Now and then storage fails in the middle of the step, which then returns nothing.
    fn risk<V>(&mut self, step: impl FnOnce(&mut World) -> Result<V>) -> Option<V> {
        if self.random.u8(..6) == 0 {
            self.w.disk.fail_in(self.random.u64(1..12));
        }
        let result = step(&mut self.w);
        self.w.disk.failing_call.set(None);
        result.inspect_err(|error| assert_eq!(error.text, "disk failure")).ok()
    }

    fn send(&mut self) {
        let messages = Vec::from_iter((0..self.random.u8(1..12)).map(|_| self.any_message()));
        let history = self.any_history();
        if self.risk(|w| w.try_call(messages.clone(), history, |_| None)).is_some() {
            messages.into_iter().for_each(|message| self.model.add(message));
        }
    }

    fn mail(&mut self) {
        let (sender, history) = (format!("A/{}", self.random.u8(..7)), self.any_history());
        let (mark, is_new) = (self.model.marks.get(&sender).copied(), self.random.bool());
        let seq = mark.map_or(0, |mark| mark + u64::from(is_new));
        let message = NewMessage { id: None, ..self.any_message() };
        let shipment = one_parcel(&sender, 0, seq, message.clone());
        if self.risk(|w| w.try_mail(shipment, history)).is_some() && mark != Some(seq) {
            self.model.marks.insert(sender, seq);
            self.model.add(message);
        }
    }

    fn start(&mut self) {
        self.wait(1);
        for _ in 0..self.random.u8(1..15) {
            if self.w.in_wake(World::try_begin).unwrap().is_none() {
                let model = &self.model;
                let waits_to_be_alone = model.running() > 0 && model.items.iter().any(|item| item.streak >= 2);
                let is_stuck = (0..model.items.len()).any(|index| model.may_start(index));
                return assert!(waits_to_be_alone || !is_stuck, "a message does not start");
            }
            self.follow_tasks();
        }
    }

    fn end(&mut self) {
        let Some(task) = self.random.choice(self.w.tasks()) else { return };
        let size = self.random.choice([1, 300, 679, 680, 2_000]).unwrap();
        if self.random.u8(..3) == 0 {
            let (text, permanent) = ("e".repeat(size.min(680)), self.random.bool());
            self.w.fail(&task, Fault::Error { text: text.clone(), permanent, retry_after: 0 });
            self.model.fail(&task, text, permanent);
        } else if self.risk(|w| w.try_end(&task, reply_of(size))).is_some() {
            self.model.end_all(|item| item.message.payload == *task.payload, &Outcome::Completed(vec![7; size]));
        } else {
            self.compare();
            self.reopen();
        }
    }

    fn operate(&mut self, action: Action, name: Option<Name>) {
        let selection = name.clone().map_or(Selection::All, Selection::Name);
        if self.risk(|w| w.try_steer(Command::Act(action, selection))).is_none() {
            return;
        }
        let is_picked = |item: &Item| name.as_ref().is_none_or(|name| item.message.name == *name);
        match action {
            Action::Cancel => {
                self.model.end_all(|item| is_picked(item) && item.state != State::Dead, &Outcome::Cancelled)
            }
            _ => self.model.redrive(&name.unwrap()),
        }
        self.follow_tasks();
        self.w.sweep_to_the_end();
    }

    /// Then waits until all that was cut off may start again.
    fn reopen(&mut self) {
        self.w.reopen();
        self.compare();
        self.w.started();
        self.model.crash();
        self.wait(HOUR);
    }

    /// Checks what has started, and lets what was cancelled or rolled back return.
    fn follow_tasks(&mut self) {
        for task in self.w.tasks() {
            match self.model.find(&task) {
                Some(index) if matches!(self.model.items[index].state, State::Runs { .. }) => {}
                Some(index) => {
                    assert!(self.model.may_start(index), "{} started out of turn", task.name);
                    self.model.items[index].state = State::Runs { is_replaced: false };
                }
                None => self.w.finish(&task),
            }
        }
    }

    fn step(&mut self, is_filling: bool) {
        let name = self.any_name();
        match self.random.u8(..40) {
            0 if !is_filling => self.reopen(),
            1 if !is_filling => self.operate(Action::Cancel, None),
            0..4 => self.operate(Action::Cancel, Some(name)),
            4..7 => self.operate(Action::Redrive, Some(name)),
            7..10 => {
                let time = self.random.u64(..1_500);
                self.wait(time);
            }
            10..15 => self.mail(),
            15..22 => self.start(),
            22..25 => self.send(),
            25..36 if is_filling => self.send(),
            _ => (0..self.random.u8(1..5)).for_each(|_| self.end()),
        }
        self.follow_tasks();
        self.compare();
    }

    fn compare(&mut self) {
        self.w.audit();
        let (mut listed, mut after) = (Vec::new(), None);
        loop {
            let (page, next) = self.w.list(&Lane::ALL, after.as_ref(), self.random.u64(1..30)).unwrap();
            listed.extend(page);
            after = next;
            if after.is_none() {
                break;
            }
        }
        assert!(listed.is_sorted_by_key(|item| &item.place));
        listed.sort_by_key(|item| (item.place.due, item.place.seq));
        assert_eq!(listed.len(), self.model.items.len());
        let mut expected = Vec::from_iter(&self.model.items);
        // Only within a name is there an order.
        expected.sort_by_key(|item| (&item.message.name, item.state == State::Dead));
        listed.sort_by_cached_key(|item| (item.place.name.clone(), item.place.lane == Lane::Dead));
        for (found, item) in listed.iter().zip(expected) {
            assert_eq!((&found.place.name, &found.payload), (&item.message.name, &item.message.payload));
            assert_eq!(found.started.is_some(), matches!(item.state, State::Runs { .. }));
            assert_eq!(found.place.lane == Lane::Dead, item.state == State::Dead);
            assert!(item.error.is_none() || found.record.failure.as_ref().map(|f| &f.text) == item.error.as_ref());
        }
        (0..5).for_each(|_| self.compare_any_status());
    }

    fn compare_any_status(&mut self) {
        let id = self.random.u32(..=self.sent).to_string();
        let item = self.model.items.iter().find(|item| item.message.id.as_ref() == Some(&id));
        let result = self.model.results.get(&id).filter(|(ended, _)| self.model.now < ended + RETENTION);
        match (item.map(|item| item.state), self.w.standing(&id).unwrap()) {
            (Some(State::Dead), Some(Standing::Ended(Outcome::Failed(_))))
            | (Some(State::Runs { .. }), Some(Standing::Pending { running: true, .. }))
            | (Some(State::Waits { .. }), Some(Standing::Pending { running: false, .. })) => {}
            (None, standing) => assert_eq!(standing, result.map(|(_, outcome)| Standing::Ended(outcome.clone()))),
            other => panic!("{id} is {other:?}"),
        }
    }
}

#[test]
fn the_store_behaves_as_a_plain_queue_wherever_it_keeps_things() {
    let seeds = std::env::var("MAILBOX_SEEDS").map_or(3, |seeds| seeds.parse().expect("MAILBOX_SEEDS is a number"));
    let mut crossings = BTreeSet::new();
    for seed in 0..seeds {
        println!("seed {seed}");
        let (mut trial, mut before) = (Trial::new(seed), [false; 5]);
        for step in 0..200 {
            trial.step(step % 100 < 25);
            let [messages, blobs, claims, senders] = trial.w.disk.spilled().map(|rows| rows > 0);
            let now = [trial.w.disk.residents() == 8, messages, blobs, claims, senders];
            crossings.extend((0..5).filter(|limit| now[*limit] != before[*limit]).map(|limit| (limit, now[limit])));
            before = now;
        }
    }
    let (up, down) = ((0..5).map(|limit| (limit, true)), [0, 3].map(|limit| (limit, false)));
    assert!(up.chain(down).all(|crossing| crossings.contains(&crossing)), "only {crossings:?} were crossed");
}

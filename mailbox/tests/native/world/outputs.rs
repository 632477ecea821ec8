//! Reading what has come of the inputs.

use super::*;

/// A deadline as [`World::deadline`] gives it.
pub fn due(time: Millis, why: Why) -> Option<Deadline> {
    Some(Deadline { time, why })
}

#[track_caller]
pub fn assert_refused<V>(result: Result<V>, kind: ErrorKind, words: &str) {
    let error = result.err().expect("it was not refused");
    assert!(error.kind == kind && error.text.contains(words), "expected {kind:?} with {words:?}, got {error:?}");
}

impl World {
    pub fn deadline(&self) -> Option<Deadline> {
        self.scheduler.next_wake().unwrap()
    }

    pub fn alarm_time(&self) -> Option<Millis> {
        self.deadline().map(|deadline| deadline.time)
    }

    /// What has happened since the last look, or since the boot.
    pub fn take_notices(&mut self) -> Vec<Notice> {
        std::mem::take(&mut self.notices)
    }

    /// Whom the scheduler has blamed since the last look, in order.
    pub fn take_blamed(&self) -> Vec<Suspect> {
        self.blamed.0.take()
    }

    /// The statements that `work` runs, and the rows that they return. The audits end, since they would count.
    pub fn reads(&mut self, work: impl FnOnce(&mut Self)) -> (u64, u64) {
        self.audits = false;
        let (calls, rows) = (self.disk.calls.get(), self.disk.native.rows_returned());
        work(self);
        (self.disk.calls.get() - calls, self.disk.native.rows_returned() - rows)
    }

    pub fn listed(&self, lanes: &[Lane]) -> Vec<Listed> {
        self.list(lanes, None, 1_000).unwrap().0
    }

    pub fn numbers(&self, lanes: &[Lane]) -> Vec<u32> {
        self.listed(lanes).iter().map(|item| codec::decode("number", &item.payload).unwrap()).collect()
    }

    #[track_caller]
    pub fn stored(&self, key: Key) -> Listed {
        self.listed(&Lane::ALL).into_iter().find(|item| item.record.key == key).expect("it is not stored")
    }

    pub fn outcome(&self, id: &str) -> Option<Outcome> {
        match self.standing(id).unwrap()? {
            Standing::Ended(outcome) => Some(outcome),
            pending => panic!("{id} is still {pending:?}"),
        }
    }

    /// Memory agrees with storage, and the counts with the rows.
    #[track_caller]
    pub fn audit(&self) {
        let stored = Store::open(self.disk.clone(), "", 0, 0, self.now).unwrap();
        let running = claimed(self);
        assert_eq!((stored.counts(), &claimed(&stored)), (self.counts(), &running));
        if !self.disk.has_tables() {
            return assert_eq!(self.counts(), Counts::default());
        }
        assert_eq!((stored.lifecycle(), stored.is_sweeping()), (self.lifecycle(), self.is_sweeping()));
        assert_eq!(self.counts(), self.disk.audit(&running, self.is_sweeping()));
    }
}

/// The messages that are recorded as running.
pub fn claimed(store: &Store) -> Vec<Listed> {
    store.upcoming(store.counts().running).unwrap()
}

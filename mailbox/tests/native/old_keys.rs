//! The keys of an adopted object, which only a destroy deletes.

use std::{cell::RefCell, rc::Rc};

use super::{disk::Disk, portions::many, stored_runs::boot_with, world::*};

/// Storage with 600 keys.
struct WithKeys {
    disk: Rc<Disk>,
    /// How many each call has deleted.
    deleted: RefCell<Vec<u64>>,
}

impl Sql for WithKeys {
    fn run(&self, statement: &'static str, params: &[Param<'_>]) -> Result<Vec<Vec<Value>>> {
        self.disk.run(statement, params)
    }

    fn run_text(&self, text: &str, params: &[Param<'_>]) -> Result<Table> {
        self.disk.run_text(text, params)
    }

    fn transaction(&self, body: &mut dyn FnMut() -> bool) -> Result<()> {
        self.disk.transaction(body)
    }

    fn delete_keys(&self, limit: u64) -> Result<u64> {
        let count = limit.min(600 - self.deleted.borrow().iter().sum::<u64>());
        self.deleted.borrow_mut().push(count);
        Ok(count)
    }
}

/// The portions in which the keys go after a command, beside so many messages that the actor has sent itself.
fn deleted_after(command: Command, messages: u32) -> Vec<u64> {
    let mut w = World::vacant();
    let sql = Rc::new(WithKeys { disk: w.disk.clone(), deleted: RefCell::default() });
    boot_with(&mut w, Settings::new("A", &[], 1, Ok(Supervision::default())), sql.clone());
    w.scheduler.owe_adoption(None).unwrap();
    w.apply(many(messages, T + HOUR, "a").map(Effect::Send));
    // With no message left, the host would delete all keys at once.
    w.send(at(T + HOUR, op("survivor", 0)));
    w.steer(command);
    w.sweep_to_the_end();
    sql.deleted.take()
}

#[test]
fn d2_the_old_keys_outlast_the_sweep_of_a_reset() {
    assert_eq!(deleted_after(Command::Reset, 110), [0; 0]);
}

#[test]
fn c2_a_destroy_deletes_the_old_keys_with_what_the_messages_leave_of_each_portion() {
    // 100 messages go at once, 500 in the first wake and 10 in the second.
    assert_eq!(deleted_after(Command::Destroy, 610), [490, 110]);
}

//! An adopted object: the commands that wait for `adopt`, and the old keys, which only a destroy deletes.

use super::world::*;

/// The portions in which 600 old keys go after a command, beside so many messages that the actor has sent itself.
fn deleted_after(command: Command, messages: u32) -> Vec<u64> {
    let mut w = World::vacant();
    w.disk.old_keys.set(600);
    w.scheduler.owe_adoption(None).unwrap();
    w.apply(many(messages, T + HOUR, "a").map(Effect::Send));
    // With no message left, the host would delete all keys at once.
    w.send(at(T + HOUR, op("survivor", 0)));
    w.steer(command);
    w.sweep_to_the_end();
    w.disk.deleted_keys.take()
}

#[test]
fn d1_only_a_command_that_adopt_could_undo_waits_for_it() {
    let cancel = |selection| Command::Act(Action::Cancel, selection);
    for command in [Command::Reset, cancel(Selection::All), cancel(Selection::Name(name("a")))] {
        assert!(command.needs_adoption(), "{command:?}");
    }
    // These have to work on an actor whose `adopt` keeps failing.
    for command in [Command::Suspend, Command::Resume, Command::Restart, Command::Destroy, Command::Erase] {
        assert!(!command.needs_adoption(), "{command:?}");
    }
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

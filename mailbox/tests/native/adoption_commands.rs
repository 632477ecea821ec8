//! Which of an operator's commands wait for `adopt`.

use super::world::*;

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

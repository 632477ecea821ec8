//! When `policy_for` is asked.

use super::*;

#[test]
fn f8_policy_for_is_asked_before_each_attempt_unless_it_is_the_default() {
    // A handler may hand back what another kind's default has given it.
    for (default_of, asks) in [("Kind", 1), ("Other", 3)] {
        let (mut w, asked) = (World::new(), Rc::new(Cell::new(0)));
        let count = asked.clone();
        w.scheduler.ask_policies_of(Box::new(move |_, _, _, base| {
            count.update(|count| count + 1);
            Ok(Some(base.same_for_all(default_of)))
        }));
        w.send_all([1, 2, 3].map(job));
        assert_eq!((w.run_all(), asked.get()), (vec![1, 2, 3], asks));
    }
}

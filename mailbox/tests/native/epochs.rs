//! How long an id keeps its idempotency key.

use super::world::*;

#[test]
fn a3_a_call_that_was_cut_off_keeps_its_key_until_a_result_could_have_expired() {
    let mut w = World::with(Supervision::default().retention(ms(100)));
    let keys = [0, 99, 100].map(|later| w.go_to(T + later).reserve(&[with_id("x", op("a", 1))]));
    assert_eq!((keys[0] == keys[1], keys[0] == keys[2]), (true, false));
}

//! Seeds that have found a bug, and the soak's own promises. A change to the planner gives a seed another meaning.

#![cfg(not(target_arch = "wasm32"))]

use std::process::{Command, Output};

use soak::Tally;

fn assert_clean(seeds: impl IntoIterator<Item = u64>) -> Tally {
    let mut tally = Tally::default();
    seeds.into_iter().for_each(|seed| tally.run(seed));
    assert!(tally.violations.is_empty(), "{tally}");
    tally
}

fn soak(seeds: &str, seed: &str) -> Output {
    Command::new(env!("CARGO_BIN_EXE_soak")).arg(seeds).env("SEED", seed).output().unwrap()
}

#[test]
fn a6_a_panic_in_an_early_wake_does_not_end_the_chain_of_wakes() {
    assert_clean([163]);
}

#[test]
fn f4_a_receiver_that_kills_its_senders_process_cannot_loop() {
    assert_clean([1_791, 1_809, 2_345]);
}

#[test]
fn a3_a_storage_error_at_the_receiver_does_not_change_the_idempotency_key() {
    assert_clean([4_481, 5_021, 6_984]);
}

#[test]
fn f5_a_panic_inside_a_call_still_counts_after_a_second_panic() {
    assert_clean([14_907]);
}

#[test]
fn s4_evictions_while_the_actor_cannot_start_do_not_use_up_the_failed_hook() {
    assert_clean([18_122]);
}

#[test]
fn m1_a_destroy_takes_the_dead_letter_of_a_handler_that_was_never_polled() {
    assert_clean([170_916]);
}

#[test]
fn s1_a_suspension_holds_when_a_crash_erases_the_destroy_that_lifted_it() {
    assert_clean([147_842]);
}

#[test]
fn f5_a_panic_in_a_call_cuts_off_the_attempts_before_it() {
    assert_clean([19_468]);
}

#[test]
fn m1_the_alarm_is_set_after_a_panic_although_storage_refuses_it_at_first() {
    assert_clean([4_526]);
}

#[test]
fn a3_a_refused_call_keeps_its_keys_over_an_eviction_and_a_panic() {
    assert_clean([54_716, 82_073, 91_640]);
}

#[test]
fn a6_an_actor_with_a_full_disk_does_not_wake_itself_through_its_outbox() {
    assert_clean([78_822]);
}

#[test]
fn f5_a_call_takes_no_blame_for_one_that_storage_refused_after_its_panic() {
    assert_clean([84_735]);
}

#[test]
fn f5_a_storage_error_during_recovery_does_not_charge_a_panic_twice() {
    assert_clean([91_596]);
}

#[test]
fn m3_a_handler_that_is_cancelled_inside_a_call_keeps_its_slot_until_the_commit() {
    assert_clean([143_454]);
}

#[test]
fn m3_a_start_in_a_call_that_storage_refuses_overtakes_nothing() {
    assert_clean([166_154]);
}

#[test]
fn m1_a_wake_that_a_panic_cuts_off_fails_while_no_alarm_can_be_set() {
    assert_clean([45_719]);
}

#[test]
fn the_first_seeds_meet_every_fault_and_every_outcome() {
    let tally = assert_clean(0..40);
    assert!(tally.faults.values().all(|count| *count > 0), "{tally}");
    assert_eq!((tally.faults.len(), tally.outcomes.len()), (18, 13), "{tally}");
}

#[test]
fn a_replay_prints_the_same_bytes_in_another_process() {
    let (first, second) = (soak("", "163"), soak("9", " 163 "));
    let printed = String::from_utf8(first.stdout).unwrap();
    assert!(first.status.success() && printed.contains("NODE/0: fault EarlyWake"), "{printed}");
    assert!(printed.as_bytes() == second.stdout);
}

#[test]
fn the_last_line_sums_up_and_a_count_that_is_no_number_is_refused() {
    let printed = String::from_utf8(soak("3", "").stdout).unwrap();
    let last = printed.lines().last().unwrap();
    assert!(last.starts_with("3 seeds, ") && last.ends_with(" faults, 0 violations"), "{last}");
    let refused = soak("many", "");
    assert_eq!(refused.status.code(), Some(2));
    assert!(String::from_utf8_lossy(&refused.stderr).starts_with("SEEDS has to be a whole number"));
}

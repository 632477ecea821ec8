//! The plans that have found a bug, and the soak's own promises.

#![cfg(not(target_arch = "wasm32"))]

use std::{
    fs,
    process::{Command, Output},
};

use soak::{Plan, Tally, WORLDS};

/// A change to the library moves the places at which a seed's faults strike, so a plan is run under several.
const SEEDS_PER_PLAN: u64 = 4;

fn assert_clean(plans: impl Iterator<Item = Plan>) -> Tally {
    let mut tally = Tally::default();
    plans.for_each(|plan| tally.run(plan));
    assert!(tally.violations.is_empty(), "{tally}");
    tally
}

fn assert_stays_mended(name: &str) {
    let mut plan: Plan = fs::read_to_string(format!("plans/{name}.ron")).unwrap().parse().unwrap();
    assert_clean((0..SEEDS_PER_PLAN).map(|index| {
        *plan.seed() += u64::from(index > 0);
        plan.clone()
    }));
}

fn soak(seeds: &str, settings: &[(&str, &str)]) -> Output {
    Command::new(env!("CARGO_BIN_EXE_soak")).arg(seeds).envs(settings.iter().copied()).output().unwrap()
}

#[test]
fn a6_a_panic_in_an_early_wake_does_not_end_the_chain_of_wakes() {
    assert_stays_mended("panic-in-an-early-wake");
}

#[test]
fn f4_a_receiver_that_kills_its_senders_process_cannot_loop() {
    assert_stays_mended("receiver-kills-the-process-1");
    assert_stays_mended("receiver-kills-the-process-2");
    assert_stays_mended("receiver-kills-the-process-3");
}

#[test]
fn a3_a_storage_error_at_the_receiver_does_not_change_the_idempotency_key() {
    assert_stays_mended("storage-error-at-the-receiver-1");
    assert_stays_mended("storage-error-at-the-receiver-2");
    assert_stays_mended("storage-error-at-the-receiver-3");
}

#[test]
fn f5_a_panic_inside_a_call_still_counts_after_a_second_panic() {
    assert_stays_mended("second-panic");
}

#[test]
fn s4_evictions_while_the_actor_cannot_start_do_not_use_up_the_failed_hook() {
    assert_stays_mended("evictions-while-starting");
}

#[test]
fn m1_a_destroy_takes_the_dead_letter_of_a_handler_that_was_never_polled() {
    assert_stays_mended("destroy-of-an-unpolled-handler");
}

#[test]
fn s1_a_suspension_holds_when_a_crash_erases_the_destroy_that_lifted_it() {
    assert_stays_mended("erased-destroy");
}

#[test]
fn f5_a_panic_in_a_call_cuts_off_the_attempts_before_it() {
    assert_stays_mended("panic-in-a-call");
}

#[test]
fn m1_the_alarm_is_set_after_a_panic_although_storage_refuses_it_at_first() {
    assert_stays_mended("alarm-refused-after-a-panic");
}

#[test]
fn a3_a_refused_call_keeps_its_keys_over_an_eviction_and_a_panic() {
    assert_stays_mended("keys-of-a-refused-call-1");
    assert_stays_mended("keys-of-a-refused-call-2");
    assert_stays_mended("keys-of-a-refused-call-3");
}

#[test]
fn a6_an_actor_with_a_full_disk_does_not_wake_itself_through_its_outbox() {
    assert_stays_mended("full-disk-and-outbox");
}

#[test]
fn f5_a_call_takes_no_blame_for_one_that_storage_refused_after_its_panic() {
    assert_stays_mended("blame-for-a-refused-call");
}

#[test]
fn f5_a_storage_error_during_recovery_does_not_charge_a_panic_twice() {
    assert_stays_mended("storage-error-in-recovery");
}

#[test]
fn m3_a_handler_that_is_cancelled_inside_a_call_keeps_its_slot_until_the_commit() {
    assert_stays_mended("cancel-inside-a-call");
}

#[test]
fn m3_a_start_in_a_call_that_storage_refuses_overtakes_nothing() {
    assert_stays_mended("start-in-a-refused-call");
}

#[test]
fn m1_a_wake_that_a_panic_cuts_off_fails_while_no_alarm_can_be_set() {
    assert_stays_mended("wake-cut-off-with-no-alarm");
}

#[test]
fn s2_the_end_of_a_suspension_does_not_shorten_the_backoff_of_a_later_give_up() {
    assert_stays_mended("backoff-at-the-end-of-a-suspension-1");
    assert_stays_mended("backoff-at-the-end-of-a-suspension-2");
}

#[test]
fn f4_a_handler_that_kills_the_process_after_a_skipped_hook_cannot_loop() {
    assert_stays_mended("kill-after-a-skipped-hook");
}

#[test]
fn s4_a_hook_is_skipped_by_code_that_does_not_know_its_kind() {
    assert_stays_mended("hook-of-an-unknown-kind");
}

#[test]
fn v1_a_viewer_whose_message_a_restart_or_a_panic_cuts_off_is_closed() {
    assert_stays_mended("viewers-message-cut-off-1");
    assert_stays_mended("viewers-message-cut-off-2");
}

#[test]
fn w8_an_undo_is_kept_that_is_declared_in_the_poll_that_gives_its_run_up() {
    assert_stays_mended("undo-beside-a-name-used-twice");
}

#[test]
fn w7_an_undo_that_is_redriven_survives_a_cancel() {
    assert_stays_mended("cancel-of-a-redriven-undo");
}

#[test]
fn w9_an_undo_that_is_redriven_does_not_outlive_a_destroy() {
    assert_stays_mended("destroy-of-a-redriven-undo");
}

#[test]
fn l5_the_most_urgent_message_goes_first_when_a_hold_ends_during_a_wake() {
    assert_stays_mended("throttle-opens-during-a-wake");
    assert_stays_mended("hold-ends-during-a-wake");
}

#[test]
fn t1_a_late_repeat_of_an_older_spawn_does_not_silence_the_child() {
    assert_stays_mended("late-repeat-of-an-older-spawn");
}

#[test]
fn a5_a_run_whose_first_step_has_ended_holds_one_slot_for_the_other() {
    assert_stays_mended("step-in-two-slots");
}

#[test]
fn a6_a_failed_hook_that_a_full_disk_refuses_does_not_spin() {
    assert_stays_mended("full-disk-and-failed-hook");
}

#[test]
fn a6_a_crowd_of_suspects_does_not_spin() {
    assert_stays_mended("crowd-of-suspects");
}

#[test]
fn w1_a_step_that_was_cut_off_while_unpolled_cannot_give_its_run_up() {
    assert_stays_mended("panic-of-an-unpolled-step");
}

#[test]
fn w8_a_redrive_retries_a_step_whose_error_the_run_took_late() {
    assert_stays_mended("error-taken-late");
}

#[test]
fn l5_calls_that_await_nothing_leave_slots_to_spare() {
    assert_stays_mended("instant-calls-pass-a-retry");
}

#[test]
fn l5_calls_that_end_together_leave_slots_to_spare() {
    assert_stays_mended("two-slots-come-free");
}

#[test]
fn w1_another_runs_destroy_may_come_before_a_result_is_durable() {
    assert_stays_mended("destroy-before-a-durable-result");
}

#[test]
fn f4_a_call_that_its_client_repeats_may_bring_a_killed_object_back_too_soon() {
    assert_stays_mended("repeated-call-after-a-kill");
}

#[test]
fn b1_a_slow_call_may_bring_a_withdrawn_ask_to_a_receiver_that_was_erased() {
    assert_stays_mended("slow-ask-after-an-erase");
}

#[test]
fn s2_a_restart_during_a_pause_stands_for_the_one_that_was_put_off() {
    assert_stays_mended("restart-during-a-pause");
}

#[test]
fn the_first_seeds_meet_every_fault_and_every_outcome() {
    // For each world: how many seeds, and the kinds of faults and of outcomes that it has.
    for ((_, plan_of), (seeds, faults, outcomes)) in
        WORLDS.iter().zip([(100, 18, 20), (90, 21, 23), (60, 15, 6), (140, 13, 2), (200, 17, 5)])
    {
        let tally = assert_clean((0..seeds).map(plan_of));
        assert!(tally.faults.values().all(|count| *count > 0), "{tally}");
        assert_eq!((tally.faults.len(), tally.outcomes.len()), (faults, outcomes), "{tally}");
    }
}

#[test]
fn a_plan_is_read_back_from_its_text() {
    for plan in (0..200).map(Plan::new) {
        assert_eq!(plan.to_string().parse(), Ok(plan));
    }
}

#[test]
fn a_saved_plan_replays_as_its_seed_did_in_another_process() {
    let path = concat!(env!("CARGO_TARGET_TMPDIR"), "/saved.ron");
    let (first, second) =
        (soak("", &[("SEED", " 162 "), ("WORLD", "messages"), ("SAVE", path)]), soak("9", &[("PLAN", path)]));
    let printed = String::from_utf8(first.stdout).unwrap();
    assert!(first.status.success() && printed.contains("Began { node: 0"), "{printed}");
    assert!(printed.as_bytes() == second.stdout);
    let refused = soak("", &[("PLAN", "Cargo.toml")]);
    assert!(String::from_utf8_lossy(&refused.stderr).starts_with("Cargo.toml holds no plan: 1:"));
}

#[test]
fn the_last_line_sums_up_and_a_count_that_is_no_number_is_refused() {
    let printed = String::from_utf8(soak("3", &[("SEED", "")]).stdout).unwrap();
    let last = printed.lines().last().unwrap();
    assert!(last.starts_with("3 seeds, ") && last.ends_with(" faults, 0 violations"), "{last}");
    let refused = soak("many", &[]);
    assert_eq!(refused.status.code(), Some(2));
    assert!(String::from_utf8_lossy(&refused.stderr).starts_with("SEEDS has to be a whole number"));
}

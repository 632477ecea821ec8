use std::{collections::BTreeSet, process::Command};

use worker_actor::{
    prelude::*,
    testing::{Fault, Sim},
};

use crate::shop::{Charge, DAY, Forward, HOUR, Misbehave, SECOND, Shop, open};

const FAULTS: [Fault; 13] = {
    use Fault::*;
    [
        Crash,
        LostCommit,
        Eviction,
        Panic,
        EarlyWake,
        LateWake,
        RepeatedWake,
        LostCall,
        LostReply,
        SlowCall,
        Overload,
        StorageError,
        FullDisk,
    ]
};

/// Sends 30 charges by way of another actor, under faults, and checks that each is booked once.
fn trade(seed: u64, faults: &[Fault], probability: f64) -> Sim {
    let sim = Sim::new(seed);
    let ((shop, _), branch) = (open(&sim), sim.actor::<Shop>("branch"));
    faults.iter().for_each(|fault| sim.inject(*fault, probability));
    for order in 0..30 {
        while sim.run(shop.send(Forward(branch.addr().clone(), 1)).id(order.to_string())).is_err() {
            sim.advance(HOUR);
        }
        sim.advance(Duration::from_secs(order % 5));
    }
    faults.iter().for_each(|fault| sim.inject(*fault, 0.0));
    sim.advance(DAY);
    assert_eq!(sim.state(&branch).cents, 30);
    sim
}

#[test]
fn each_fault_happens_when_asked_for_and_loses_no_message() {
    for fault in FAULTS {
        let sim = trade(3, &[fault], if fault == Fault::StorageError { 0.01 } else { 0.1 });
        for other in FAULTS {
            assert_eq!(sim.injected(other) > 0, other == fault, "{other:?} under {fault:?}");
        }
    }
}

#[test]
fn one_seed_gives_one_trace() {
    let trace = |seed| trade(seed, &FAULTS, 0.005).trace();
    assert_eq!(trace(5), trace(5));
    assert_ne!(trace(5), trace(6));
}

#[test]
fn crash_points_include_an_outside_call_that_is_not_committed_yet() {
    let mut calls = BTreeSet::new();
    let points = Sim::each_crash_point(1, |sim| {
        let (shop, seen) = open(sim);
        sim.run(shop.send(Charge(5)).id("order")).unwrap();
        sim.advance(HOUR);
        let keys = seen.charges.take();
        assert!(keys.iter().all(|key| *key == keys[0]), "{keys:?}");
        assert_eq!(sim.state(&shop).cents, 5);
        calls.insert(keys.len());
    });
    assert!(points >= 5, "{points}");
    assert_eq!(calls, BTreeSet::from([1, 2]));
}

#[test]
fn a_panic_takes_every_actor_down_and_charges_only_its_own_message() {
    let sim = Sim::new(1);
    let ((shop, seen), branch) = (open(&sim), sim.actor::<Shop>("branch"));
    sim.run(branch.send(Charge(5))).unwrap();
    let error = sim.run(shop.ask(Misbehave::Panic)).unwrap_err();
    let failure = error.failure().unwrap();
    assert_eq!((failure.cause(), failure.text()), (Cause::Panic, "out of stock"));
    sim.advance(Duration::from_secs(5));
    assert_eq!((seen.charges.take().len(), sim.state(&branch).cents), (2, 5));
}

#[test]
fn a_handler_that_kills_the_process_ends_as_a_dead_letter() {
    let sim = Sim::new(1);
    let (shop, _) = open(&sim);
    sim.run(shop.send_after(Misbehave::Kill, HOUR).id("poison")).unwrap();
    sim.advance(DAY);
    let Status::Failed(failure) = sim.run(shop.status::<Misbehave>("poison")).unwrap() else { panic!("not given up") };
    assert_eq!(failure.cause(), Cause::Interruption);
    assert!(sim.trace().contains("wake, retry 1"));
}

#[test]
#[should_panic(expected = "charged twice")]
fn a_handler_that_counts_on_running_once_is_found_out() {
    Sim::each_crash_point(77, |sim| {
        let (shop, seen) = open(sim);
        sim.run(shop.send(Charge(5)).id("order")).unwrap();
        sim.advance(HOUR);
        assert!(seen.charges.take().len() == 1, "charged twice");
    });
}

#[test]
fn a_failure_prints_its_seed_and_its_trace() {
    let arguments = ["--nocapture", "a_handler_that_counts_on_running_once_is_found_out"];
    let output = Command::new(std::env::current_exe().unwrap()).args(arguments).output().unwrap();
    let printed = String::from_utf8_lossy(&output.stderr);
    assert!(printed.contains("seed 77 and a crash at point"), "{printed}");
    assert!(printed.contains(r#"SHOP/main: send "Charge" with id "order""#), "{printed}");
}

#[test]
fn a3_a_send_that_storage_refused_keeps_its_idempotency_key_when_it_is_repeated() {
    let mut charged_twice = 0;
    for seed in 0..60 {
        let sim = Sim::new(seed);
        let (shop, seen) = open(&sim);
        sim.run(shop.ask(Charge(0))).unwrap();
        seen.charges.take();
        sim.inject(Fault::StorageError, 0.2);
        let first = sim.run(shop.send(Charge(5)).id("order"));
        sim.inject(Fault::StorageError, 0.0);
        sim.crash(&shop);
        sim.run(shop.send(Charge(5)).id("order")).unwrap();
        sim.advance(HOUR);
        let keys = seen.charges.take();
        assert!(keys.iter().all(|key| *key == keys[0]), "{keys:?}");
        assert_eq!(sim.state(&shop).cents, 5);
        charged_twice += usize::from(first.is_err() && keys.len() == 2);
    }
    assert!(charged_twice > 0, "no commit failed after the handler had started");
}

#[test]
fn f5_a_call_that_storage_refuses_after_its_panic_leaves_no_blame_for_the_next() {
    for seed in 0..100 {
        let sim = Sim::new(seed);
        let (shop, seen) = open(&sim);
        sim.run(shop.ask(Charge(0))).unwrap();
        sim.inject(Fault::StorageError, 0.3);
        let _ = sim.run(shop.send(Misbehave::Panic));
        sim.inject(Fault::StorageError, 0.0);
        sim.run(shop.send(Charge(5))).unwrap();
        sim.settle();
        assert_eq!(seen.charges.borrow().len(), 2, "seed {seed}");
    }
}

#[test]
fn a6_actors_with_full_disks_do_not_keep_each_other_awake() {
    let sim = Sim::new(1);
    let (shop, _) = open(&sim);
    let branch = sim.actor::<Shop>("branch");
    sim.run(shop.ask(Forward(Addr::named("branch"), 1))).unwrap();
    sim.run(branch.ask(Forward(Addr::named("main"), 2))).unwrap();
    sim.inject(Fault::FullDisk, 1.0);
    sim.advance(20 * SECOND);
    assert!(sim.storage(&shop).wakes() < 20, "{} wakes", sim.storage(&shop).wakes());
    sim.inject(Fault::FullDisk, 0.0);
    sim.advance(HOUR);
    assert_eq!((sim.state(&shop).cents, sim.state(&branch).cents), (2, 1));
}

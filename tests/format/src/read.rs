//! Whatever a release has stored, later code reads and finishes. If one of these fails, mend the code, not the file.

use worker_actor::{admin::Condition, prelude::*, testing::Sim};

use crate::actors::*;

/// Loads the database, and moves the clock to a minute after its last note.
fn open() -> (Sim, Client<Archive>) {
    let sim = Sim::new(2);
    sim.register(|| Archive { misbehaves: false });
    sim.register(|| Peer);
    let archive = sim.actor::<Archive>("archive");
    for statement in include_str!("../v1.sql").lines() {
        sim.storage(&archive).sql().execute(statement, ()).unwrap();
    }
    sim.outage(sim.state(&archive).last_note + Duration::from_secs(60) - sim.now());
    (sim, archive)
}

fn notes(sim: &Sim, archive: &Client<Archive>) -> Vec<(String, u32)> {
    sim.storage(archive).sql().query("SELECT text, attempt FROM notes ORDER BY text", ()).unwrap()
}

#[test]
fn format_1_holds_every_kind_of_row() {
    let (sim, archive) = open();
    let select = |query| sim.storage(&archive).sql().query::<u32>(query, ()).unwrap();
    assert_eq!(select("SELECT DISTINCT format FROM _actor_head"), [1]);
    assert_eq!(select("SELECT DISTINCT lane FROM _actor_messages ORDER BY 1"), [0, 1, 2, 3, 4, 5, 6]);
    assert_eq!(select("SELECT DISTINCT track FROM _actor_messages WHERE track IS NOT NULL ORDER BY 1"), [0, 1, 2, 3]);
    assert_eq!(select("SELECT DISTINCT finished IS NULL FROM _actor_ids ORDER BY 1"), [0, 1]);
    assert_eq!(select("SELECT count(*) FROM _actor_senders"), [1]);
    assert_eq!(select("SELECT count(*) FROM _actor_messages WHERE key = 'cancelled'"), [3], "rows left to a sweep");
}

#[test]
fn format_1_keeps_its_state_and_supervision() {
    let (sim, archive) = open();
    assert_eq!(notes(&sim, &archive), [("completed".into(), 1), ("from the peer".into(), 1)]);
    assert_eq!(sim.state(&archive).notes, 2);
    let overview = sim.run(archive.admin().overview()).unwrap();
    assert_eq!(overview.health.condition, Condition::Suspended);
    assert_eq!(overview.restarts.len(), 2);
}

#[test]
fn format_1_keeps_its_ids() {
    let (sim, archive) = open();
    let status = |id| sim.run(archive.status::<Work>(id)).unwrap();
    assert_eq!(status("completed"), Status::Completed("COMPLETED".into()));
    assert_eq!(status("replaced"), Status::Replaced);
    for id in ["cancelled", "swept"] {
        assert_eq!(status(id), Status::Cancelled);
    }
    for id in ["dead", "purged"] {
        assert!(matches!(status(id), Status::Failed(failure) if failure.text() == "out of order"));
    }
    let Status::Pending(retried) = status("retried") else { panic!("it waits for its retry") };
    assert_eq!((retried.attempts, retried.last_error.unwrap().text()), (1, "busy"));

    // These hold only while a message's digest is worked out as it was.
    for id in ["completed", "waiting"] {
        assert_eq!(sim.run(archive.send(work(id)).id(id)).unwrap().repeats(), 1);
        assert_eq!(sim.run(archive.send(work("another")).id(id)).unwrap_err().kind(), ErrorKind::IdConflict);
    }
}

#[test]
fn format_1_has_its_work_finished_exactly_once() {
    let (sim, archive) = open();
    let admin = archive.admin();
    sim.run(admin.resume()).unwrap();
    sim.run(admin.redrive(Name::of::<Work>().with_key("dead"))).unwrap();
    sim.advance(11 * HOUR);
    assert_eq!(sim.state(&sim.actor::<Peer>("peer")), ["first parcel", "second parcel"]);
    assert_eq!(sim.run(admin.health()).unwrap().unreadable, 1);

    let series = sim.run(admin.series(None, 10)).unwrap().items;
    assert_eq!(series.len(), 2, "each has run, and goes on");
    for item in series {
        sim.run(archive.cancel(item.name)).unwrap();
    }
    sim.deploy(|| OtherDeploy);
    sim.wake(&archive);
    sim.advance(HOUR);

    // "running" is on its second attempt because of its stored claim.
    let expected = [
        ("alarm", 1),
        ("completed", 1),
        ("cron", 1),
        ("dead", 2),
        ("every", 1),
        ("first parcel", 1),
        ("from the peer", 1),
        ("own alarm", 1),
        ("own operation", 1),
        ("parked", 1),
        ("retried", 2),
        ("running", 2),
        ("second parcel", 1),
        ("waiting", 1),
    ];
    assert_eq!(notes(&sim, &archive), expected.map(|(text, attempt)| (text.into(), attempt)));
    assert_eq!(sim.state(&archive).notes, expected.len());
    assert_eq!(sim.run(archive.status::<Work>("running")).unwrap(), Status::Completed("RUNNING".into()));
    let storage = sim.storage(&archive);
    assert_eq!(storage.sql().query::<u32>("SELECT count(*) FROM _actor_messages", ()).unwrap(), [0]);
    assert_eq!(storage.alarm(), None);
}

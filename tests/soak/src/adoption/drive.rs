//! Sets the old object up, and carries the rounds out.

use std::rc::Rc;

use futures::FutureExt;
use worker_actor::{prelude::*, testing::Sim};

use super::{
    actors::{Forgetful, HEIR, Heir, IsAdopted, Job, Outside, Panic, Renew, WITNESS, Witness},
    journal::{Code, Evidence, Journal, Note},
    plan::{Act, Plan},
};

/// Faults go on for this long after a round's last act.
const AFTERMATH: Duration = Duration::from_secs(60);
/// Longer than the old alarm's wait, and than all timeouts and backoffs together.
const QUIET: Duration = Duration::from_secs(3_600);

/// An error is a violation.
pub fn run(sim: &Rc<Sim>, plan: Plan, is_traced: bool) -> Result<Evidence, String> {
    let journal = Journal::new(sim, is_traced);
    let outside = Rc::new(Outside { sim: Rc::downgrade(sim), plan, journal, setbacks_met: 0.into() });
    let Outside { plan, journal, .. } = &*outside;
    sim.register(|| Witness);
    sim.register(|| Forgetful);
    let (heir, witness) = (sim.actor::<Heir>(HEIR), sim.actor::<Witness>(WITNESS));
    let storage = sim.storage(&heir);
    let advance = |duration| journal.advance(sim, duration, || storage.wakes());
    let inject = |share: f64| plan.faults.iter().for_each(|(fault, chance)| sim.inject(*fault, share * chance));

    inject(1.0);
    let (mut old_alarm, mut early_log) = (leave_old_data(sim, plan), String::new());
    if plan.first_lacks_adopts {
        advance(AFTERMATH)?;
        inject(0.0);
        advance(QUIET)?;
        (old_alarm, early_log) = (None, sim.trace());
    }
    let shared = outside.clone();
    sim.deploy(move || Heir(shared.clone()));
    for round in &plan.rounds {
        inject(1.0);
        let mut calls = Vec::new();
        for (pause, act) in round {
            // Even no time at all would let an old alarm that is due come first.
            if *pause > 0 {
                advance(Duration::from_millis(*pause))?;
            }
            calls.push(sim.spawn(call(outside.clone(), heir.clone(), witness.clone(), *act)));
        }
        advance(AFTERMATH)?;
        inject(0.0);
        advance(QUIET)?;
        for call in calls {
            require!(call.now_or_never().is_some(), "D1: a call is never answered");
        }
        if round.iter().any(|(_, act)| *act == Act::Suspend) {
            // `adopt` may kill the process, and the call with it.
            while sim.run(heir.admin().resume()).is_err() {}
            advance(QUIET)?;
        }
        let (has_tables, has_alarm) = (!storage.tables().is_empty(), storage.alarm().is_some());
        journal.note(Note::Surveyed { keys: storage.legacy_keys(), has_tables, has_alarm });
    }
    Ok(Evidence { old_alarm, early_log, notes: journal.take(), commits: sim.state(&witness) })
}

/// Returns the old alarm's time.
fn leave_old_data(sim: &Sim, plan: &Plan) -> Option<u64> {
    let storage = sim.storage(&sim.actor::<Heir>(HEIR));
    plan.keys.iter().for_each(|(key, value)| storage.put_legacy(key, value));
    if let Some(rows) = &plan.rows {
        storage.sql().execute("CREATE TABLE old (value)", ()).unwrap();
        rows.iter().for_each(|row| storage.sql().execute("INSERT INTO old VALUES (?)", *row).unwrap());
    }
    let alarm = plan.alarm.map(|span| sim.now().as_millis().saturating_add_signed(span));
    alarm.inspect(|time| storage.set_legacy_alarm(Timestamp::from_millis(*time)))
}

async fn call(outside: Rc<Outside>, heir: Client<Heir>, witness: Client<Witness>, act: Act) {
    let (call, admin) = (outside.journal.note(Note::Calling(act)), heir.admin());
    let (job, mut reply) = (Job(Code::Job(call)), None);
    let result = match act {
        Act::Send => heir.send(job).await.map(drop),
        Act::Ask => heir.ask(job).await,
        Act::Relay => witness.send(job).await.map(drop),
        Act::Query => heir.query(IsAdopted).await.map(|is_adopted| reply = Some(is_adopted)),
        Act::PanickingQuery => heir.query(Panic).await,
        Act::Inspect => admin.overview().await.map(drop),
        Act::Cancel => heir.cancel(Name::of::<Renew>()).await,
        Act::Suspend => admin.suspend().await,
        Act::Restart => admin.restart().await,
        Act::Reset => admin.reset().await,
        Act::Destroy => admin.destroy().await,
        Act::Erase => admin.erase().await,
    };
    outside.journal.note(Note::Answered { call, result: result.map(|()| reply).map_err(|error| error.kind()) });
}

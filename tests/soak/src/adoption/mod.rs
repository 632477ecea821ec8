//! The world of adoption: an object that an old class has left, and its first events, checked against D1 to D3.

mod actors;
mod check;
mod drive;
mod journal;
mod plan;

use std::rc::Rc;

use worker_actor::testing::Sim;

pub use self::plan::Plan;
use crate::{Tally, Verdict};

pub fn simulate(plan: Plan, sim: &Rc<Sim>, is_traced: bool, tally: &mut Tally) -> Verdict {
    tally.messages += plan.rounds.iter().flatten().count() as u64;
    let evidence = drive::run(sim, plan.clone(), is_traced)?;
    check::check(&plan, &evidence, tally)
}

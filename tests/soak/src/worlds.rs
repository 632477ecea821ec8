//! The worlds. Each has actors, plans and a checker of its own, and the seeds go to them in turn.

use std::{fmt, rc::Rc, str::FromStr};

use ron::{
    extensions::Extensions,
    ser::{PrettyConfig, to_string_pretty},
};
use serde::{Deserialize, Serialize};
use worker_actor::testing::Sim;

use crate::{Tally, Verdict};

type Planner = fn(u64) -> Plan;

/// A world is a module with a `Plan`, which has a `seed` and `of(seed)`, and with `simulate`.
macro_rules! worlds {
    ($($variant:ident in $module:ident),*) => {
        /// What one seed is going to do.
        #[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
        pub enum Plan {
            $($variant(Box<crate::$module::Plan>)),*
        }

        /// Each world's name, and how it makes a plan from a seed.
        pub const WORLDS: &[(&str, Planner)] =
            &[$((stringify!($module), |seed| Plan::$variant(Box::new(crate::$module::Plan::of(seed))))),*];

        impl Plan {
            /// The simulator's seed, which decides where the faults strike.
            pub fn seed(&mut self) -> &mut u64 {
                match self {
                    $(Self::$variant(plan) => &mut plan.seed),*
                }
            }

            pub(crate) fn simulate(self, sim: &Rc<Sim>, is_traced: bool, tally: &mut Tally) -> Verdict {
                match self {
                    $(Self::$variant(plan) => crate::$module::simulate(*plan, sim, is_traced, tally)),*
                }
            }
        }
    };
}

worlds!(Messages in messages, Workflows in workflows, Control in control, Trees in trees, Adoption in adoption);

impl Plan {
    pub fn new(seed: u64) -> Self {
        WORLDS[(seed % WORLDS.len() as u64) as usize].1(seed)
    }
}

/// As RON, with one line for each job and each act.
impl fmt::Display for Plan {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let layout = PrettyConfig::new().depth_limit(2).indentor("  ").extensions(Extensions::IMPLICIT_SOME);
        writeln!(f, "{}", to_string_pretty(self, layout).map_err(|_| fmt::Error)?)
    }
}

impl FromStr for Plan {
    type Err = ron::error::SpannedError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        ron::from_str(text)
    }
}

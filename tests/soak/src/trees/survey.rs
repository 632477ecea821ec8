//! How all the actors and the directory stand, once it is quiet.

use std::collections::BTreeMap;

use ::trees::{Node, addr, name_of};
use worker_actor::{fleet::Filter, prelude::*, testing::Sim, tree::Condition};

use super::plan::NAMES;

#[derive(Clone, Default)]
pub struct Survey {
    pub actors: BTreeMap<&'static str, Standing>,
    /// All that the actor in `watched_by` has heard.
    pub paged: Vec<(String, String)>,
    /// Each member's condition and dead letters.
    pub directory: BTreeMap<String, (Condition, u64)>,
}

#[derive(Clone)]
pub struct Standing {
    pub condition: Condition,
    pub parent: Option<String>,
    pub children: Vec<String>,
    pub watched: Vec<String>,
    pub watchers: Vec<String>,
    pub heard: Vec<(String, String)>,
    /// The errors of its dead letters.
    pub dead: Vec<String>,
    /// Its pending and outgoing messages.
    pub unfinished: u64,
    pub has_storage: bool,
    /// It had to wake, and had no alarm until it was inspected.
    pub lacked_an_alarm: bool,
}

impl Survey {
    pub fn take(sim: &Sim) -> Result<Self, String> {
        let take = || -> Result<Self, ClientError> {
            let members = sim.run(sim.fleet::<Node>().list(Filter::All, None, 100))?.items.into_iter();
            Ok(Self {
                actors: NAMES
                    .into_iter()
                    .map(|name| Ok((name, standing(sim, name)?)))
                    .collect::<Result<_, ClientError>>()?,
                paged: sim.state(&sim.actor::<Node>("pager")).heard,
                directory: members.map(|it| (name_of(&it.addr), (it.health.condition, it.health.dead))).collect(),
            })
        };
        take().map_err(|error| format!("a read fails with no fault: {error}"))
    }
}

fn standing(sim: &Sim, name: &str) -> Result<Standing, ClientError> {
    let (node, storage) = (sim.actor_at(&addr(name)), sim.storage(&sim.actor_at(&addr(name))));
    let has_alarm = storage.alarm().is_some();
    let has_storage = !storage.tables().is_empty() || has_alarm;
    let links = |role: u8| {
        let statement = "SELECT substr(route, 6) FROM _actor_links WHERE role = ?";
        // An actor that never had a link has no such table.
        storage.sql().query::<String>(statement, u32::from(role)).unwrap_or_default()
    };
    let (overview, dead) = (sim.run(node.admin().overview())?, sim.run(node.admin().dead(None, 1_000))?);
    Ok(Standing {
        condition: overview.health.condition,
        parent: overview.parent.map(|parent| parent.actor),
        children: links(1),
        watched: links(2),
        watchers: links(3),
        heard: sim.state(&node).heard,
        dead: dead.items.iter().map(|item| item.last_error.iter().map(Failure::text).collect()).collect(),
        unfinished: overview.counts.pending + overview.counts.outgoing,
        has_storage,
        lacked_an_alarm: !has_alarm && overview.next_wake.is_some(),
    })
}

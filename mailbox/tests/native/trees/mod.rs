//! Trees, budgets and the fleet, as one actor sees them.

mod actions;
mod budgets;
mod links;
mod reports;
mod usage;

use super::world::*;

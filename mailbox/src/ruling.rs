//! The one place that decides what a directive does to the actor.

use crate::{Directive, Millis, Supervision, Suspension, after, millis};

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Ruling {
    CarryOn,
    /// `by` is `Restart` or `Reset`.
    Restart {
        by: Directive,
        at: Millis,
    },
    Suspend(Suspension),
}

/// `recent` is the number of restarts in the window that ends `now`.
pub(crate) fn rule(directive: Directive, recent: u32, rules: &Supervision, now: Millis, random: u64) -> Ruling {
    let refused = (matches!(directive, Directive::Restart | Directive::Reset) && recent >= rules.max_restarts)
        .then_some(directive);
    let suspend =
        |span: Option<Millis>| Ruling::Suspend(Suspension { until: span.map(|span| after(now, span)), refused });
    match if refused.is_some() { rules.on_exhausted } else { Some(directive) } {
        None => suspend(Some(rules.restart_window)),
        Some(Directive::Resume) => Ruling::CarryOn,
        Some(Directive::Suspend) => suspend(None),
        Some(Directive::SuspendFor(span)) => suspend(Some(millis(span))),
        Some(by @ (Directive::Restart | Directive::Reset)) => {
            Ruling::Restart { by, at: after(now, rules.restart_backoff.delay(recent + 1, random)) }
        }
    }
}

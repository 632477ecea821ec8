//! What the user's code declares.

use worker_mailbox::*;

use super::inputs::{ms, policy};

/// A kind of message.
#[derive(Clone)]
pub struct Kind {
    pub tag: &'static str,
    /// With `None` it has the one in [`Deploy::policy`].
    pub policy: Option<Policy>,
    pub handling: Handling,
    pub is_alarm: bool,
    pub filer: Option<Filer>,
}

impl Kind {
    /// One with a plain handler, and no group or priority.
    pub fn new(tag: &'static str) -> Self {
        Self { tag, policy: None, handling: Handling::Handler, is_alarm: false, filer: None }
    }

    pub fn policy(self, policy: Policy) -> Self {
        Self { policy: Some(policy), ..self }
    }

    pub fn handling(self, handling: Handling) -> Self {
        Self { handling, ..self }
    }

    pub fn filer(self, filer: Filer) -> Self {
        Self { filer: Some(filer), ..self }
    }
}

/// A change takes effect when the world is next opened.
pub struct Deploy {
    pub rules: Supervision,
    pub kinds: Vec<Kind>,
    /// The policy of the `kinds` without one of their own. With `None` they have the one in `rules`.
    pub policy: Option<Policy>,
    pub can_read: fn(&[u8]) -> bool,
    /// The directives that [`super::World::give_up`] can cause. Each has a kind of its own.
    pub directives: Vec<Directive>,
    pub migrations: &'static [&'static str],
    pub state_version: u32,
    pub address: String,
}

const DIRECTIVE_KINDS: [&str; 5] = ["GiveUp0", "GiveUp1", "GiveUp2", "GiveUp3", "GiveUp4"];

impl Default for Deploy {
    fn default() -> Self {
        use Directive::*;
        Self {
            rules: Supervision::default(),
            kinds: vec![Kind::new("Kind"), Kind::new("Other")],
            policy: Some(policy()),
            can_read: |_| true,
            directives: vec![Resume, Restart, Reset, Suspend, SuspendFor(ms(5))],
            migrations: &[],
            state_version: 1,
            address: "a".into(),
        }
    }
}

impl Deploy {
    /// Adds a kind, or replaces the one with its tag.
    pub fn declare(&mut self, kind: Kind) {
        self.kinds.retain(|known| known.tag != kind.tag);
        self.kinds.push(kind);
    }

    /// The kind whose policy gives up with this directive.
    pub fn kind_for(&self, directive: Directive) -> String {
        DIRECTIVE_KINDS[self.directives.iter().position(|known| *known == directive).unwrap()].into()
    }

    pub(super) fn settings(&self) -> Settings {
        let mut settings = Settings::new("A", self.migrations, self.state_version, Ok(self.rules.clone()));
        let shared = self.policy.as_ref().unwrap_or(settings.base_policy()).clone();
        for kind in &self.kinds {
            settings.add_kind(kind.tag, Ok(kind.policy.as_ref().unwrap_or(&shared).clone()), self.can_read);
            settings.describe_kind(kind.handling, kind.is_alarm, kind.filer);
        }
        for (kind, directive) in DIRECTIVE_KINDS.into_iter().zip(&self.directives) {
            settings.add_kind(kind, Ok(policy().on_give_up(*directive)), self.can_read);
        }
        settings
    }
}

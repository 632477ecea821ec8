//! What a test chooses about `Node`, as JSON in the variable `SETTINGS`. Durations are in milliseconds.
use worker::wasm_bindgen::{self, prelude::*};
use worker_actor::prelude::*;

use crate::steps::Step;

// `supervision()` has no `Env`.
#[wasm_bindgen(inline_js = "import { env } from 'cloudflare:workers'; export const variable = (name) => env[name];")]
extern "C" {
    fn variable(name: &str) -> Option<String>;
}

#[derive(Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    max_interruptions: u32,
    on_give_up: Directive,
    /// The count and the window.
    max_restarts: (u32, u64),
    /// The first delay and the cap.
    restart_backoff: (u64, u64),
    on_exhausted: Option<Directive>,
    /// Messages and bytes.
    capacity: (u64, u64),
    pub started: Vec<Step>,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            max_interruptions: 10,
            on_give_up: Directive::Resume,
            max_restarts: (3, 3_600_000),
            restart_backoff: (50, 50),
            on_exhausted: None,
            capacity: (100_000, 100_000_000),
            started: Vec::new(),
        }
    }
}

impl Settings {
    /// The simulator has no variables, and gets the defaults.
    pub fn read() -> Self {
        let json = cfg!(target_arch = "wasm32").then(|| variable("SETTINGS")).flatten();
        json.map(|json| serde_json::from_str(&json).expect("SETTINGS should fit `Settings`")).unwrap_or_default()
    }

    pub fn supervision(&self) -> Supervision {
        let ms = Duration::from_millis;
        let policy = Policy::default()
            .max_attempts(3)
            .max_interruptions(self.max_interruptions)
            .backoff(Backoff::fixed(ms(50)))
            .on_give_up(self.on_give_up);
        let supervision = Supervision::default()
            .policy(policy)
            .max_restarts(self.max_restarts.0, ms(self.max_restarts.1))
            .restart_backoff(Backoff::exponential(ms(self.restart_backoff.0), ms(self.restart_backoff.1)))
            .capacity(self.capacity.0, self.capacity.1);
        self.on_exhausted.into_iter().fold(supervision, Supervision::on_exhausted)
    }
}

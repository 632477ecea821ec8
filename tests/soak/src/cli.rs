//! Runs the soak from the command line.

use std::{
    env,
    num::NonZero,
    process::ExitCode,
    sync::atomic::{AtomicU64, Ordering::Relaxed},
    thread,
};

use crate::Tally;

const USAGE: &str = "usage: soak [SEEDS]

Runs SEEDS seeds, by default 2000. In the environment:
  SEED=n     replay that one seed, with its plan and its trace
  FIRST=n    begin at that seed, not at 0
  THREADS=n  use that many cores, not all";

pub fn main() -> ExitCode {
    match soak() {
        Ok(tally) => {
            println!("{tally}");
            ExitCode::from(u8::from(!tally.violations.is_empty()))
        }
        Err(error) => {
            eprintln!("{error}\n\n{USAGE}");
            ExitCode::from(2)
        }
    }
}

fn soak() -> Result<Tally, String> {
    let setting = |name| number(name, env::var(name).ok());
    let mut total = Tally::default();
    if let Some(seed) = setting("SEED")? {
        print!("{}", total.replay(seed));
        return Ok(total);
    }
    let seeds = number("SEEDS", env::args().nth(1))?.unwrap_or(2_000);
    let cores = thread::available_parallelism().map_or(1, NonZero::get) as u64;
    let (threads, first) = (setting("THREADS")?.unwrap_or(cores).clamp(1, cores), setting("FIRST")?.unwrap_or(0));
    let taken = AtomicU64::new(0);
    let work = || {
        let mut tally = Tally::default();
        while let Some(index) = Some(taken.fetch_add(1, Relaxed)).filter(|index| *index < seeds) {
            tally.run(first.wrapping_add(index));
        }
        tally
    };
    thread::scope(|scope| {
        let workers: Vec<_> = (0..threads).map(|_| scope.spawn(work)).collect();
        workers.into_iter().for_each(|worker| total.add(worker.join().expect("each seed catches its own panics")));
    });
    Ok(total)
}

/// Empty text is no number, as from a `make` variable that is not set. Digits may be grouped.
fn number(name: &str, text: Option<String>) -> Result<Option<u64>, String> {
    let Some(text) = text.filter(|text| !text.trim().is_empty()) else { return Ok(None) };
    let digits = text.trim().replace(['_', ','], "");
    digits.parse().map(Some).map_err(|_| format!("{name} has to be a whole number, and {text:?} is not"))
}

//! The explorer's two outside calls. The actor sees only the trait, so its tests can put a fake behind it.

use async_trait::async_trait;
use worker_actor::prelude::*;

use super::run::Run;
use super::stand_in::StandIn;
use super::web::Web;

#[async_trait(?Send)]
pub trait Apis {
    async fn search(&self, query: &str, signal: &Signal) -> HandlerResult<Vec<Page>>;
    async fn summarize(&self, run: &Run, pages: &[Page], idempotency_key: &str, signal: &Signal)
    -> HandlerResult<Note>;
}

/// The real APIs if any of their variables is set, else the stand-in.
pub fn choose(env: &Env) -> HandlerResult<Box<dyn Apis>> {
    Ok(if Web::is_wanted(env) { Box::new(Web::new(env)?) } else { Box::new(StandIn::new(env)?) })
}

#[derive(Deserialize)]
pub struct Page {
    pub title: String,
    pub snippet: String,
}

/// What the model made of one search.
#[derive(Clone, Serialize, Deserialize)]
pub struct Note {
    pub finding: String,
    pub next_query: Option<String>,
}

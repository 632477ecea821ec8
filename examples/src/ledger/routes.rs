//! Opening and closing accounts, transfers and statements. Amounts are whole cents.

use std::num::NonZeroU32;

use serde_json::json;
use worker::{Method, Request, Response};
use worker_actor::prelude::*;

use super::{Account, Close, GetStatement, Open, Outcome, Transfer};
use crate::http::{self, HttpError, HttpResult};

#[derive(Deserialize)]
struct Order {
    to: String,
    amount: NonZeroU32,
}

pub async fn serve(mut request: Request, path: &[&str], env: &Env) -> HttpResult {
    let [name, rest @ ..] = path else { return Err(HttpError::no_route(&request)) };
    let account = env.actor::<Account>(http::actor_name(name)?)?;

    match (request.method(), rest) {
        (Method::Post, ["open"]) => respond(account.ask(http::json::<Open>(&mut request).await?).await?),
        (Method::Post, ["close"]) => {
            account.ask(Close).await?;
            Ok(Response::empty()?.with_status(204))
        }
        (Method::Put, ["transfers", id]) => {
            let Order { to, amount } = http::json(&mut request).await?;
            let transfer = Transfer { id: id.to_string(), to: Addr::named(http::actor_name(&to)?), amount };
            // With the id, a caller that got no answer can repeat the request: it gets the first outcome.
            respond(account.ask(transfer).id(*id).await?)
        }
        (Method::Get, []) => {
            let query: GetStatement = request.query().map_err(|error| HttpError::new(400, error))?;
            let statement = account.query(query).await?.ok_or_else(|| HttpError::new(404, "no such account"))?;
            Ok(Response::from_json(&statement)?)
        }
        _ => Err(HttpError::no_route(&request)),
    }
}

fn respond(outcome: Outcome) -> HttpResult {
    let balance = outcome.map_err(|refusal| HttpError::new(422, refusal))?;
    Ok(Response::from_json(&json!({ "balance": balance }))?)
}

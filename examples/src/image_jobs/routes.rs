//! Upload, status and download. Each library is an actor of its own.

use serde_json::json;
use uuid::Uuid;
use worker::{Method, Request, Response};
use worker_actor::prelude::*;

use super::files::{self, Files};
use super::{GetLibrary, ImageJobs, ResizeImage};
use crate::http::{self, HttpError, HttpResult};

const MAX_UPLOAD_BYTES: usize = 10_000_000;

pub async fn serve(mut request: Request, path: &[&str], env: &Env) -> HttpResult {
    let [library, rest @ ..] = path else { return Err(HttpError::no_route(&request)) };
    let jobs = env.actor::<ImageJobs>(http::actor_name(library)?)?;

    match (request.method(), rest) {
        (Method::Post, []) => {
            let image = http::body(&mut request, MAX_UPLOAD_BYTES).await?;
            let id = Uuid::new_v4().to_string();
            env.bucket(files::BUCKET)?.write(&files::original(&id), image).await?;
            jobs.send(ResizeImage { image_id: id.clone() }).id(&id).await?;
            Ok(Response::from_json(&json!({ "id": id }))?.with_status(202))
        }
        (Method::Get, []) => Ok(Response::from_json(&jobs.query(GetLibrary).await?)?),
        (Method::Get, [id]) => Ok(Response::from_json(&match jobs.status::<ResizeImage>(*id).await? {
            Status::Pending(_) => json!({ "status": "pending" }),
            Status::Completed(file) => json!({ "status": "done", "thumbnail": format!("/files/{file}") }),
            Status::Failed(failure) => json!({ "status": "failed", "error": failure.text() }),
            _ => return Err(HttpError::new(404, "this library has no such upload")),
        })?),
        _ => Err(HttpError::no_route(&request)),
    }
}

pub async fn download(name: &str, env: &Env) -> HttpResult {
    let file = env.bucket(files::BUCKET)?.read(name).await?.ok_or_else(|| HttpError::new(404, "no such file"))?;
    // An original is whatever someone uploaded, so a browser must not take it for a page.
    let content_type = if name.ends_with(".png") { "image/png" } else { "application/octet-stream" };
    Ok(Response::builder()
        .with_header("Content-Type", content_type)?
        .with_header("X-Content-Type-Options", "nosniff")?
        .fixed(file))
}

//! Where images are kept. The actor sees only the trait, so its tests need no R2.

use async_trait::async_trait;
use worker::{Bucket, Result};

pub const BUCKET: &str = "IMAGES";

pub fn original(image_id: &str) -> String {
    format!("originals/{image_id}")
}

pub fn thumbnail(idempotency_key: &str) -> String {
    format!("thumbnails/{idempotency_key}.png")
}

#[async_trait(?Send)]
pub trait Files {
    async fn read(&self, name: &str) -> Result<Option<Vec<u8>>>;
    async fn write(&self, name: &str, bytes: Vec<u8>) -> Result<()>;
    /// Succeeds for files that are already gone, so it is safe to retry.
    async fn remove(&self, names: &[String]) -> Result<()>;
}

#[async_trait(?Send)]
impl Files for Bucket {
    async fn read(&self, name: &str) -> Result<Option<Vec<u8>>> {
        let object = self.get(name).execute().await?;
        let Some(body) = object.as_ref().and_then(|object| object.body()) else { return Ok(None) };
        body.bytes().await.map(Some)
    }

    async fn write(&self, name: &str, bytes: Vec<u8>) -> Result<()> {
        self.put(name, bytes).execute().await.map(drop)
    }

    async fn remove(&self, names: &[String]) -> Result<()> {
        self.delete_multiple(names.to_vec()).await
    }
}

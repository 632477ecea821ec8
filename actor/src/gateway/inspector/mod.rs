//! The inspector: one page that holds its style and its script, and may load nothing else.

use base64::prelude::{BASE64_STANDARD, Engine};
use sha2::{Digest, Sha256};
use worker::Response;

pub(super) fn page() -> worker::Result<Response> {
    // A browser drops carriage returns before it hashes, and a checkout on Windows may have added them.
    let [style, script] = [include_str!("page.css"), include_str!("page.js")].map(|text| text.replace('\r', ""));
    let hash = |text| BASE64_STANDARD.encode(Sha256::digest(text));
    let policy = format!(
        "default-src 'none'; style-src 'sha256-{}'; script-src 'sha256-{}'; connect-src 'self'; img-src data:; \
         base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'",
        hash(&style),
        hash(&script),
    );
    let html = include_str!("page.html")
        .replace("<style></style>", &format!("<style>{style}</style>"))
        .replace("</script>", &format!("{script}</script>"));
    let response = super::response("text/html; charset=utf-8")?.with_header("content-security-policy", &policy)?;
    Ok(response.with_header("referrer-policy", "no-referrer")?.fixed(html.into_bytes()))
}

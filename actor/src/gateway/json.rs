//! Reads a body strictly: a field that would be ignored is an error.

use serde::{Deserialize, de::DeserializeOwned};
use serde_path_to_error::Segment;

use super::{
    fields::{Shape, shape_at},
    refusal::Refusal,
};

/// The body of what takes no fields.
#[derive(Deserialize)]
struct NoFields {}

/// Accepts an empty body, `{}` and `null`.
pub(super) fn read_nothing(what: &str, body: &str) -> Result<(), Refusal> {
    parse::<Option<NoFields>>(what, body).map(drop)
}

/// `what` names the type in errors.
pub(super) fn read<T: DeserializeOwned>(what: &str, body: &str) -> Result<T, Refusal> {
    if shape_at::<T>(&[]) == Shape::Unit {
        read_nothing(what, body)?;
        return parse(what, "null");
    }
    parse(what, body)
}

fn parse<T: DeserializeOwned>(what: &str, body: &str) -> Result<T, Refusal> {
    let is_empty = body.trim().is_empty();
    let mut text = serde_json::Deserializer::from_str(if is_empty { "{}" } else { body });
    let mut unknown = None;
    let mut note = |path: serde_ignored::Path<'_>| {
        unknown.get_or_insert_with(|| steps(&path));
    };
    let result = serde_path_to_error::deserialize(serde_ignored::Deserializer::new(&mut text, &mut note));
    let not_json = |error| Refusal::new(400, "invalid_json", format!("the body is not JSON: {error}"));
    let wrong = |path: &[String], text: String| {
        let refusal = Refusal::new(400, "invalid_field", text);
        // The fields of the innermost struct on the path.
        match (0..=path.len()).rev().map(|depth| shape_at::<T>(&path[..depth])).find(|shape| *shape != Shape::Other) {
            Some(Shape::Struct(fields)) => refusal.expecting(fields.iter().copied()),
            _ => refusal,
        }
    };
    match (result, unknown) {
        (Err(error), _) if !error.inner().is_data() => Err(not_json(error.into_inner())),
        // A misspelt field is also a missing one, and the spelling is the cause.
        (_, Some(path)) => Err(wrong(&path, format!("{what} has no field `{}`", path.join(".")))),
        (Err(error), None) => {
            let path: Vec<_> = error.path().iter().map(step).collect();
            let place = if path.is_empty() { String::new() } else { format!(" in `{}`", path.join(".")) };
            let body = if is_empty { "an empty body" } else { "the body" };
            Err(wrong(&path, format!("{body} does not fit {what}{place}: {}", error.inner())))
        }
        (Ok(value), None) => text.end().map(|()| value).map_err(not_json),
    }
}

fn step(segment: &Segment) -> String {
    match segment {
        Segment::Seq { index } => index.to_string(),
        other => other.to_string(),
    }
}

fn steps(path: &serde_ignored::Path<'_>) -> Vec<String> {
    use serde_ignored::Path;
    match path {
        Path::Root => Vec::new(),
        Path::Seq { parent, index } => [steps(parent), vec![index.to_string()]].concat(),
        Path::Map { parent, key } => [steps(parent), vec![key.clone()]].concat(),
        Path::Some { parent } | Path::NewtypeStruct { parent } | Path::NewtypeVariant { parent } => steps(parent),
    }
}

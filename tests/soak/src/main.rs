#[cfg(not(target_arch = "wasm32"))]
use soak::cli::main;

#[cfg(target_arch = "wasm32")]
fn main() {}

//! Mistakes that must not compile, each with the message that its author gets.
//! `TRYBUILD=overwrite` writes the messages anew. They are those of the compiler that scripts/with-tools pins.
#![cfg(not(target_arch = "wasm32"))]

#[test]
fn mistakes_are_refused_with_an_error_that_says_what_to_change() {
    trybuild::TestCases::new().compile_fail("refused/*.rs");
}

//! The `futures` combinators keep the deadline, and starve no branch.

mod branches;
mod fused;
mod line;
mod mixing;
mod skipped;
#[path = "../support/mod.rs"]
mod support;
mod wrapped;

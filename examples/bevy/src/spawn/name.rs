//! The name of a task that the game has not named.

use std::any::type_name;

/// How the compiler ends the name of a closure, and of the future of an `async` function or block.
const UNNAMED: &str = "::{{closure}}";

/// The path of the function `M`. If that is a closure, it is the path of the `async fn` that it
/// calls for its future `F`, or else of the function that it stands in.
pub(super) fn default_name<M, F>() -> &'static str {
    let (make, future) = (type_name::<M>(), type_name::<F>());
    let name = if make.ends_with(UNNAMED) && future.ends_with(UNNAMED) { future } else { make };
    name.trim_end_matches(UNNAMED)
}

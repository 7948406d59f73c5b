//! The clock that budgets are measured on, and the game time that timers follow.

pub(crate) mod clock;
pub(crate) mod game_time;
pub(crate) mod pace;
pub(crate) mod pacer;
pub(crate) mod timers;

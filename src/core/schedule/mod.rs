//! Which task goes next.

pub(crate) mod criticals;
pub(crate) mod errands;
pub(crate) mod pick;
pub(crate) mod ready;
pub(crate) mod roster;
pub(crate) mod wakeups;

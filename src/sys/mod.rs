//! What framewise needs from threads and from the allocator.

pub(crate) mod heap;
pub(crate) mod inbox;
pub(crate) mod scoped;
pub(crate) mod sync;

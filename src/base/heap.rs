//! Keeps the allocator's deferred work from piling up.
//!
//! glibc puts small freed blocks aside, and merges them all at once in some later call. After tens of
//! thousands of tasks have ended, that one call takes milliseconds. A request for a large block makes
//! it merge now, while there is little to do. Other allocators just serve the request.

use std::hint::black_box;

/// Merging the blocks of this many tasks or jobs takes in the order of 100 µs.
const LIMIT: u32 = 1_024;
/// Too large for glibc's per-thread cache and small bins.
const LARGE: usize = 4_096;

/// How many more tasks and jobs have ended than begun. Those that begin reuse the freed blocks.
#[derive(Default)]
pub(crate) struct Shrinkage(u32);

impl Shrinkage {
    #[inline]
    pub(crate) fn add(&mut self) {
        self.0 = self.0.saturating_sub(1);
    }

    #[inline]
    pub(crate) fn remove(&mut self) {
        self.0 += 1;
        if self.0 == LIMIT {
            self.0 = 0;
            black_box(Vec::<u8>::with_capacity(LARGE));
        }
    }
}

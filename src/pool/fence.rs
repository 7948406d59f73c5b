//! A group's cancellations, as a worker can read them.

use std::iter;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

/// Cancelling a group visits none of its tasks, so their queued jobs stay queued. This is what keeps
/// those from starting before a tick has dropped the tasks.
pub(crate) struct Fence {
    /// Tasks with a serial number up to this are cancelled.
    cancelled_through: AtomicU64,
    parent: Option<Arc<Fence>>,
}

impl Fence {
    pub(crate) fn new(cancelled_through: u64, parent: Option<Arc<Self>>) -> Arc<Self> {
        Arc::new(Self { cancelled_through: AtomicU64::new(cancelled_through), parent })
    }

    pub(crate) fn raise(&self, cancelled_through: u64) {
        self.cancelled_through.store(cancelled_through, Ordering::Relaxed);
    }

    /// Whether this group, or one above it, has cancelled the task.
    pub(crate) fn stops(&self, task: u64) -> bool {
        iter::successors(Some(self), |fence| fence.parent.as_deref())
            .any(|fence| task <= fence.cancelled_through.load(Ordering::Relaxed))
    }
}

impl Drop for Fence {
    /// A loop, because groups may be nested deeper than any stack.
    fn drop(&mut self) {
        let mut parent = self.parent.take();
        while let Some(mut fence) = parent.and_then(Arc::into_inner) {
            parent = fence.parent.take();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_deep_chain_is_read_and_dropped_on_a_small_stack() {
        let test = || {
            let top = Fence::new(0, None);
            let bottom = (0..100_000).fold(top.clone(), |parent, _| Fence::new(0, Some(parent)));
            top.raise(7);
            assert_eq!((bottom.stops(7), bottom.stops(8)), (true, false));
            drop(bottom);
            assert_eq!(Arc::strong_count(&top), 1);
        };
        std::thread::Builder::new().stack_size(1 << 17).spawn(test).unwrap().join().unwrap();
    }
}

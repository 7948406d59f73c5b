//! What the real clock reads: [`Instant`], and a counter that is cheaper but may be wrong.

use crate::base::Instant;

/// The processor's cycle counter, or the OS's clock where `quanta` knows of none.
#[cfg(not(all(target_family = "wasm", target_os = "unknown")))]
#[derive(Clone)]
pub(super) struct Source(quanta::Clock);

#[cfg(not(all(target_family = "wasm", target_os = "unknown")))]
impl Source {
    pub(super) const HAS_COUNTER: bool = true;

    pub(super) fn new() -> Self {
        Self(quanta::Clock::new())
    }

    #[cfg(not(target_arch = "x86_64"))]
    #[inline(always)]
    pub(super) fn count(&self) -> u64 {
        self.0.raw()
    }

    /// What `quanta` reads, without the call that it cannot inline. Where it found this counter
    /// unfit, its scale is for another clock, and the counter fails its trial.
    #[cfg(target_arch = "x86_64")]
    #[inline(always)]
    #[allow(unsafe_code)]
    pub(super) fn count(&self) -> u64 {
        // SAFETY: every x86-64 processor has the instruction, and it touches no memory.
        unsafe { std::arch::x86_64::_rdtsc() }
    }

    /// Nanoseconds in 2^32 counts, as calibrated once for the process.
    pub(super) fn scale(&self) -> u64 {
        self.0.delta_as_nanos(0, 1 << 32)
    }
}

/// A browser has only `performance.now()`, which is its `Instant`.
#[cfg(all(target_family = "wasm", target_os = "unknown"))]
#[derive(Clone)]
pub(super) struct Source;

#[cfg(all(target_family = "wasm", target_os = "unknown"))]
impl Source {
    pub(super) const HAS_COUNTER: bool = false;

    pub(super) fn new() -> Self {
        Self
    }

    pub(super) fn count(&self) -> u64 {
        0
    }

    pub(super) fn scale(&self) -> u64 {
        0
    }
}

impl Source {
    pub(super) fn instant(&self) -> Instant {
        Instant::now()
    }
}

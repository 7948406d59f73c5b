//! What the real clock reads: [`Instant`], and a counter that is cheaper but may be wrong.
#![allow(unsafe_code)]

use crate::base::Instant;

/// The processor's counter, on the targets that let any program read one.
#[derive(Clone)]
pub(super) struct Source;

impl Source {
    pub(super) const HAS_COUNTER: bool = cfg!(any(
        target_arch = "x86_64",
        all(
            target_arch = "aarch64",
            any(target_os = "linux", target_os = "android", target_os = "macos")
        )
    ));

    pub(super) fn new() -> Self {
        Self
    }

    pub(super) fn instant(&self) -> Instant {
        Instant::now()
    }

    /// It counts at a rate that the caller has to find out, and stands at zero where there is none.
    #[inline(always)]
    pub(super) fn count(&self) -> u64 {
        if Self::HAS_COUNTER {
            // SAFETY: every x86-64 processor has the instruction, and it touches no memory.
            #[cfg(target_arch = "x86_64")]
            return unsafe { std::arch::x86_64::_rdtsc() };
            // SAFETY: these systems let programs read the register, and that touches no memory.
            #[cfg(target_arch = "aarch64")]
            return unsafe {
                let count;
                std::arch::asm!("mrs {}, cntvct_el0", out(reg) count, options(nostack));
                count
            };
        }
        0
    }
}

//! Asks the OS to treat the calling thread as background work.
//!
//! A freshly woken thread normally preempts the one that woke it, which here is in the middle of a
//! frame. A refusal is ignored: the worker still works.
#![allow(unsafe_code)]

/// `SCHED_BATCH` threads get their fair share of time, but do not preempt when they wake.
#[cfg(any(target_os = "linux", target_os = "android"))]
pub(crate) fn enter() {
    // SAFETY: `sched_param` is plain integers, and the policy wants them zero. The call only reads
    // it, and pid 0 is the calling thread.
    unsafe {
        let param: libc::sched_param = std::mem::zeroed();
        libc::sched_setscheduler(0, libc::SCHED_BATCH, &param);
    }
}

#[cfg(target_vendor = "apple")]
pub(crate) fn enter() {
    // SAFETY: it takes no pointers, and affects only the calling thread.
    unsafe { libc::pthread_set_qos_class_self_np(libc::qos_class_t::QOS_CLASS_UTILITY, 0) };
}

#[cfg(windows)]
pub(crate) fn enter() {
    use std::ffi::c_void;

    const THREAD_PRIORITY_BELOW_NORMAL: i32 = -1;

    #[link(name = "kernel32")]
    unsafe extern "system" {
        fn GetCurrentThread() -> *mut c_void;
        fn SetThreadPriority(thread: *mut c_void, priority: i32) -> i32;
    }

    // SAFETY: the pseudo-handle of the calling thread is always valid, and needs no closing.
    unsafe { SetThreadPriority(GetCurrentThread(), THREAD_PRIORITY_BELOW_NORMAL) };
}

#[cfg(not(any(target_os = "linux", target_os = "android", target_vendor = "apple", windows)))]
pub(crate) fn enter() {}

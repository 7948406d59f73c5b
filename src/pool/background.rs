//! Asks the OS to treat the calling thread as background work, and then calls a hook that may undo
//! that.
//!
//! A freshly woken thread normally preempts the one that woke it, which here is in the middle of a
//! frame. A refusal is ignored: the worker still works.
#![allow(unsafe_code)]

/// `SCHED_BATCH` keeps the thread from preempting when it wakes, and the niceness leaves it about a
/// tenth of a core that it shares with the frame. Linux keeps both for each thread.
#[cfg(any(target_os = "linux", target_os = "android"))]
pub(crate) fn enter(hook: impl FnOnce()) {
    use libc::SCHED_BATCH;

    // SAFETY: `sched_param` is plain integers, and the policy wants them zero. The call only reads
    // it. In musl, `sched_setscheduler` always fails, and this does not.
    unsafe { libc::pthread_setschedparam(libc::pthread_self(), SCHED_BATCH, &std::mem::zeroed()) };
    hook();
    // Only a privileged thread can take niceness back, so the hook has its say first. The kernel is
    // asked directly: musl's wrapper always fails, and glibc's `pthread` one may be out of date.
    // SAFETY: neither takes a pointer, and both concern only the calling thread.
    unsafe {
        if libc::syscall(libc::SYS_sched_getscheduler, 0) == libc::c_long::from(SCHED_BATCH) {
            libc::nice(10);
        }
    }
}

#[cfg(target_vendor = "apple")]
pub(crate) fn enter(hook: impl FnOnce()) {
    // SAFETY: it takes no pointers, and affects only the calling thread.
    unsafe { libc::pthread_set_qos_class_self_np(libc::qos_class_t::QOS_CLASS_UTILITY, 0) };
    hook();
}

#[cfg(windows)]
pub(crate) fn enter(hook: impl FnOnce()) {
    use std::ffi::c_void;

    const THREAD_PRIORITY_BELOW_NORMAL: i32 = -1;

    #[link(name = "kernel32")]
    unsafe extern "system" {
        fn GetCurrentThread() -> *mut c_void;
        fn SetThreadPriority(thread: *mut c_void, priority: i32) -> i32;
    }

    // SAFETY: the pseudo-handle of the calling thread is always valid, and needs no closing.
    unsafe { SetThreadPriority(GetCurrentThread(), THREAD_PRIORITY_BELOW_NORMAL) };
    hook();
}

#[cfg(not(any(target_os = "linux", target_os = "android", target_vendor = "apple", windows)))]
pub(crate) fn enter(hook: impl FnOnce()) {
    hook();
}

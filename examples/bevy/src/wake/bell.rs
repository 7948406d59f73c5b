//! What the executor rings when work arrives between its ticks.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::{Arc, OnceLock};

use bevy_ecs::prelude::*;

use super::Wake;

/// A ring during an update wakes nobody, as a later tick of that update usually does the work.
/// Otherwise a system that starts a script in every update would never let the app sleep.
#[derive(Resource, Clone, Default)]
pub(crate) struct Bell(Arc<State>);

/// `ring` and `end_update` each write one flag and then read the other, so at least one of them sees
/// both, and no ring is lost.
#[derive(Default)]
struct State {
    wake: OnceLock<Wake>,
    is_updating: AtomicBool,
    /// Since the latest tick began.
    has_rung: AtomicBool,
}

impl Bell {
    pub(super) fn connect(&self, wake: Wake) {
        self.0.wake.get_or_init(|| wake);
    }

    pub(crate) fn ring(&self) {
        self.0.has_rung.store(true, SeqCst);
        if !self.0.is_updating.load(SeqCst)
            && let Some(wake) = self.0.wake.get()
        {
            wake();
        }
    }

    pub(super) fn begin_update(&self) {
        self.0.is_updating.store(true, SeqCst);
    }

    pub(crate) fn begin_tick(&self) {
        self.0.has_rung.store(false, SeqCst);
    }

    /// Returns whether it has rung for work that no tick has seen.
    pub(super) fn end_update(&self) -> bool {
        self.0.is_updating.store(false, SeqCst);
        self.0.has_rung.load(SeqCst)
    }
}

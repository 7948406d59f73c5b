//! Named places that hold one script each.

use std::collections::HashMap;

use framewise::{Spawner, Task};

/// How a script ended. The error is text, as Bevy's error type is not an `Error`.
pub(super) type Outcome = Result<(), String>;

#[derive(Default)]
pub(super) struct Slots(HashMap<&'static str, Slot>);

#[derive(Default)]
struct Slot {
    /// It stays after a cancel, so that the next script waits for its destructors.
    task: Option<Task<Outcome>>,
    starts: u64,
}

/// Tells one script from those that held its slot before and after it.
#[derive(Clone, Copy)]
pub(super) struct Tenant {
    slot: &'static str,
    start: u64,
}

impl Slots {
    pub(super) fn replace<F: Future<Output = Outcome> + 'static>(
        &mut self,
        name: &'static str,
        spawner: &Spawner,
        script: impl FnOnce(Tenant) -> F,
    ) {
        let slot = self.0.entry(name).or_default();
        slot.starts += 1;
        spawner.replace(&mut slot.task, script(Tenant { slot: name, start: slot.starts }));
    }

    pub(super) fn cancel(&self, name: &str) {
        if let Some(Slot { task: Some(task), .. }) = self.0.get(name) {
            task.cancel();
        }
    }

    /// Lets go of a script that is about to return an error, as only a detached task's error reaches
    /// the failure hook.
    pub(super) fn report(&mut self, tenant: Tenant) {
        let slot = self.0.get_mut(tenant.slot).filter(|slot| slot.starts == tenant.start);
        if let Some(task) = slot.and_then(|slot| slot.task.take()) {
            task.detach_and_report();
        }
    }
}

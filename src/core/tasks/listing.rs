//! Snapshots of tasks and of their costs.

use std::time::Duration;

use crate::base::Line;
use crate::base::name::Name;
use crate::core::State;
use crate::core::tasks::slot::{Handle, Life, TaskKey};
use crate::policy::{Position, Standing};
use crate::report::costs::CostTable;
use crate::report::info::{TaskInfo, TaskState};

impl State {
    /// In the order they were spawned.
    pub(crate) fn unfinished(&self) -> Vec<TaskKey> {
        let slots = self.tasks.iter().filter(|(_, slot)| slot.life() != Life::Finished);
        let mut keys: Vec<_> = slots.map(|(key, slot)| (slot.serial(), key)).collect();
        keys.sort_unstable();
        keys.into_iter().map(|(_, key)| key).collect()
    }

    pub(crate) fn snapshot(&mut self) -> Vec<TaskInfo> {
        let mut keys = self.unfinished();
        keys.retain(|&key| self.tasks[key].handle() != Handle::Hidden);
        keys.into_iter().map(|key| self.info(key)).collect()
    }

    pub(crate) fn info(&mut self, key: TaskKey) -> TaskInfo {
        let slot = &self.tasks[key];
        let state = match (slot.life(), self.groups.standing(slot), self.position(key)) {
            (Life::Finished, ..) => TaskState::Finished,
            (Life::Cancelled, ..) | (_, Standing::Cancelled, _) => TaskState::Cancelled,
            (_, Standing::Paused, _) => TaskState::Paused,
            (.., Position::Ready(_) | Position::Parked) => TaskState::Ready,
            (.., Position::Out | Position::NextFrame(_) | Position::Cleanup(..)) => {
                TaskState::Waiting
            }
        };
        let (name, spawned_at) = self.who(key);
        TaskInfo {
            name,
            spawned_at,
            waiting_at: slot.waiting_at(),
            label: slot.label().cloned(),
            priority: slot.priority(),
            state,
            busy: Duration::from_nanos(slot.busy()),
            polls: slot.polls(),
        }
    }

    /// A task's name and spawn line.
    pub(crate) fn who(&self, key: TaskKey) -> (Name, Line) {
        let slot = &self.tasks[key];
        (slot.name().clone(), self.sites[slot.origin()].at())
    }

    pub(crate) fn cost_table(&mut self) -> CostTable {
        if self.turn.task().is_none() {
            // The last tick may have been a short phase.
            self.sites.set_scale(self.scale());
        }
        CostTable::new(&mut self.sites)
    }
}

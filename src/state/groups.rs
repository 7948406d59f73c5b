//! Cancelling, pausing and resuming groups, and the work that each leaves for later ticks.

use std::ops::Bound;
use std::rc::Rc;

use super::scope::Standing;
use super::{Core, Scope, State, TaskKey};
use crate::policy::Priority;

impl State {
    pub(crate) fn new_scope(&mut self, parent: &Rc<Scope>) -> Rc<Scope> {
        Scope::new(Some(parent), self.next_serial())
    }

    fn mark(&mut self, scope: &Scope, standing: Standing) {
        scope.own.set(standing);
        self.epoch += 1;
        // The running task may be in that group.
        self.turn.close_fast_paths();
    }

    /// Cancels the tasks that are in `scope` now or, if it is `dropped`, ever.
    pub(crate) fn cancel_scope(&mut self, scope: &Rc<Scope>, dropped: bool) {
        let cancelled_through = if dropped { Standing::DROPPED } else { self.serial };
        self.mark(scope, Standing { cancelled_through, ..scope.own.get() });
        scope.fence.get().inspect(|fence| fence.raise(cancelled_through));
        self.queue_sweep(scope);
    }

    fn queue_sweep(&mut self, scope: &Rc<Scope>) {
        if scope.len() > 0 && scope.contents.borrow_mut().sweep.replace(0).is_none() {
            self.sweeps.push(scope.clone());
        }
    }

    pub(crate) fn set_paused(&mut self, scope: &Rc<Scope>, paused: bool) {
        if scope.own.get().paused == paused {
            return;
        }
        self.mark(scope, Standing { paused, ..scope.own.get() });
        scope.set_scale(scope.scale.get());
        for priority in Priority::ALL {
            if !paused && scope.first_parked(priority).is_some() {
                self.resumed[priority].push(scope.clone());
                self.chores.set(priority, true);
            }
        }
    }

    /// Moves a ready task of a paused group out of the way, to the nearest group that is paused.
    pub(super) fn park(&mut self, key: TaskKey) {
        self.queues.remove(key);
        self.set_owed(key, false);
        let slot = &mut self.tasks[key];
        let pauser =
            slot.scope.lineage().find(|scope| scope.own.get().paused).expect("the task is paused");
        pauser.contents.borrow_mut().parked.insert((slot.priority.rank(), slot.serial), key);
        slot.parked = true;
    }

    /// Says whether the task was parked.
    pub(super) fn unpark(&mut self, key: TaskKey) -> bool {
        let slot = &mut self.tasks[key];
        let place = (slot.priority.rank(), slot.serial);
        std::mem::take(&mut slot.parked)
            && slot
                .scope
                .lineage()
                .any(|scope| scope.contents.borrow_mut().parked.remove(&place).is_some())
    }

    /// Queues one task of a resumed group. Says whether there was anything to do.
    pub(crate) fn unpark_one(&mut self, priority: Priority) -> bool {
        let Some(scope) = self.resumed[priority].front() else { return false };
        match scope.first_parked(priority).filter(|_| !scope.own.get().paused) {
            Some(key) => {
                self.unpark(key);
                self.enqueue_ready(key);
            }
            None => drop(self.resumed[priority].pop()),
        }
        true
    }
}

impl Scope {
    pub(crate) fn set_scale(&self, scale: f64) {
        self.scale.set(scale);
        self.time.set_rate(if self.own.get().paused { 0.0 } else { scale });
    }

    fn first_parked(&self, priority: Priority) -> Option<TaskKey> {
        let rank = priority.rank();
        self.contents.borrow().parked.range((rank, 0)..(rank + 1, 0)).next().map(|(_, &key)| key)
    }
}

impl Core {
    /// Finds one task or child of a cancelled group. Says whether there was anything to do.
    pub(crate) fn sweep_one(&self, state: &mut State) -> bool {
        let Some(scope) = state.sweeps.front().cloned() else { return false };
        let standing = scope.standing(state.epoch);
        let oldest = scope.contents.borrow().members.front();
        if let Some(key) = oldest.filter(|&key| standing.cancels(state.tasks[key].serial)) {
            self.cancel(state, key);
            return true;
        }

        let mut contents = scope.contents.borrow_mut();
        let visited = Bound::Excluded(contents.sweep.unwrap_or(0));
        let next = contents
            .children
            .range((visited, Bound::Unbounded))
            .next()
            .map(|(&serial, child)| (serial, child.upgrade()));
        contents.sweep = next.as_ref().map(|(serial, _)| *serial);
        drop(contents);
        match next {
            Some((_, child)) => child.iter().for_each(|child| state.queue_sweep(child)),
            None => drop(state.sweeps.pop()),
        }
        true
    }
}

//! An owner of tasks, with its own game time.

use std::fmt;
use std::pin::Pin;
use std::rc::Rc;
use std::task::{Context, Poll, ready};

use event_listener::EventListener;
use futures::future::FusedFuture;

use crate::Spawner;
use crate::state::{Scope, State};
use crate::wait::{Gate, debug_wait};

/// Owns tasks and child groups, and has its own game time. **Dropping it cancels them.**
///
/// Give one to each thing that work belongs to: an enemy, a level, a cutscene. Tasks that its tasks
/// spawn belong to it too. [`cancel`](Self::cancel), [`pause`](Self::pause) and
/// [`resume`](Self::resume) return at once however many tasks it holds; what follows from them is
/// done in later ticks, inside the budget.
///
/// ```
/// use framewise::{Executor, sleep};
/// use std::time::Duration;
///
/// let mut executor = Executor::new();
/// let enemy = executor.group();
/// enemy.spawn_detached(async {
///     loop {
///         sleep(Duration::from_secs(1)).await; // then attack
///     }
/// });
/// executor.run_for(Duration::from_millis(2));
///
/// enemy.cancel(); // it died
/// executor.block_on(enemy.join());
/// assert!(enemy.is_empty());
/// ```
///
/// Jobs belong to their handles, not to a group: a pause does not stop them, and they are cancelled
/// when the task that holds them is dropped. When a parent group is dropped, its children count as
/// dropped too.
#[must_use = "dropping a `Group` cancels its tasks"]
pub struct Group {
    spawner: Spawner,
}

impl Group {
    pub(crate) fn new(spawner: Spawner) -> Self {
        Self { spawner }
    }

    fn scope(&self) -> &Rc<Scope> {
        &self.spawner.options.scope
    }

    fn change(&self, change: impl FnOnce(&mut State, &Rc<Scope>)) {
        change(&mut self.spawner.core.state.borrow_mut(), self.scope());
        if !self.is_empty() {
            self.spawner.core.inbox.ring();
        }
    }

    /// Returns a spawner whose tasks belong to this group.
    #[track_caller]
    pub fn spawner(&self) -> Spawner {
        self.spawner.with(|_| {})
    }

    /// Starts a task that only the group owns.
    #[inline]
    #[track_caller]
    pub fn spawn_detached(&self, future: impl IntoFuture<Output = (), IntoFuture: 'static>) {
        self.spawner.spawn(future).detach();
    }

    /// Cancels every task that is in the group or its children now. They all stay usable.
    pub fn cancel(&self) {
        self.change(|state, scope| state.cancel_scope(scope, false));
    }

    /// Stops the turns and the game time of the group and its children.
    ///
    /// A task that pauses its own group stops at its next framewise await. Cancelled tasks are still
    /// dropped.
    pub fn pause(&self) {
        self.change(|state, scope| state.set_paused(scope, true));
    }

    /// Ends this group's pause. It stays stopped while a group above it is paused.
    pub fn resume(&self) {
        self.change(|state, scope| state.set_paused(scope, false));
    }

    /// Returns whether this group itself has been paused, whatever the groups above it do.
    pub fn is_paused(&self) -> bool {
        self.scope().own.get().paused
    }

    /// Makes the group's game time pass `scale` times as fast as its parent's, from the next frame.
    ///
    /// At zero its timers stand still, but its tasks still get turns.
    ///
    /// # Panics
    ///
    /// If `scale` is negative, infinite or NaN.
    #[track_caller]
    pub fn set_time_scale(&self, scale: f64) {
        assert!(
            scale.is_finite() && scale >= 0.0,
            "`set_time_scale` was given {scale}; a time scale must be finite and not negative, such as 0.5 for half speed"
        );
        self.change(|_, scope| scope.set_scale(scale));
    }

    /// Waits until every task in the group and its children has ended and been dropped.
    ///
    /// A task that awaits its own group waits for ever.
    #[track_caller]
    pub fn join(&self) -> Join {
        Join {
            scope: Some(self.scope().clone()),
            listener: None,
            had_tasks: false,
            gate: Gate::new(),
        }
    }

    /// Returns the number of tasks in the group and its children. A cancelled task counts until it
    /// has been dropped.
    pub fn len(&self) -> usize {
        self.scope().len()
    }

    /// Returns whether [`len`](Self::len) is zero.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        self.change(|state, scope| state.cancel_scope(scope, true));
    }
}

impl fmt::Debug for Group {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Group")
            .field("len", &self.len())
            .field("paused", &self.is_paused())
            .finish_non_exhaustive()
    }
}

/// The future of [`Group::join`]. It may outlive the [`Group`].
#[must_use = "a wait does nothing unless it is awaited"]
pub struct Join {
    /// `None` once it has finished.
    scope: Option<Rc<Scope>>,
    listener: Option<EventListener>,
    had_tasks: bool,
    gate: Gate,
}

impl Future for Join {
    type Output = ();

    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<()> {
        let Self { scope, listener, had_tasks, gate } = self.get_mut();
        while let Some(scope) = scope.as_ref().filter(|scope| scope.len() > 0) {
            *had_tasks = true;
            if Pin::new(listener.get_or_insert_with(|| scope.emptied.listen()))
                .poll(cx)
                .is_pending()
            {
                return gate.wait_if_in_task();
            }
            *listener = None;
        }
        *listener = None;
        // A loop that joins an empty group has no result to deliver, and must not hold a flush up.
        ready!(gate.poll_handle(cx, had_tasks.then_some(0)));
        *scope = None;
        Poll::Ready(())
    }
}

impl FusedFuture for Join {
    fn is_terminated(&self) -> bool {
        self.scope.is_none()
    }
}

debug_wait!(Join, gate);

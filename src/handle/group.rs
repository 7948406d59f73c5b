//! An owner of tasks, with its own game time.

use std::fmt;
use std::rc::Rc;
use std::time::Duration;

use super::Spawner;
use crate::core::Core;
use crate::core::groups::node::GroupNode;
use crate::wait::Join;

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

    fn core(&self) -> &Core {
        self.spawner.core()
    }

    fn node(&self) -> &Rc<GroupNode> {
        &self.spawner.options().group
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
        self.core().cancel_group(self.node(), false);
    }

    /// Stops the turns and the game time of the group and its children.
    ///
    /// A task that pauses its own group stops at its next framewise await. Cancelled tasks are still
    /// dropped.
    pub fn pause(&self) {
        self.core().set_paused(self.node(), true);
    }

    /// Ends this group's pause. It stays stopped while a group above it is paused.
    pub fn resume(&self) {
        self.core().set_paused(self.node(), false);
    }

    /// Returns whether this group itself has been paused, whatever the groups above it do.
    pub fn is_paused(&self) -> bool {
        self.node().is_paused()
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
        self.core().set_time_scale(self.node(), scale);
    }

    /// Gives the group at least this fraction of each tick while it has ready work, whatever the
    /// priorities of other tasks. The default is 0.
    ///
    /// It is a floor, not a bonus: a group that would get more anyway gets no more for it. It holds
    /// on average over a few frames, and time that the group leaves goes to the others. Tasks in
    /// child groups count. Minimums that add up to more than 1 are scaled down, and a
    /// [maximum](Self::set_max_share) beats a minimum. Flushes and ticks with no deadline ignore shares.
    ///
    /// ```
    /// # let executor = framewise::Executor::new();
    /// let ai = executor.group();
    /// ai.set_min_share(0.3); // however much streaming there is
    /// ```
    ///
    /// # Panics
    ///
    /// If `share` is not from 0 to 1.
    #[track_caller]
    pub fn set_min_share(&self, share: f64) {
        check_share("set_min_share", share);
        self.core().set_min_share(self.node(), share);
    }

    /// Gives the group at most this fraction of each tick, even if the rest is idle. The default is 1.
    ///
    /// It holds on average over a few frames: a step that runs over is paid for in later ones. Tasks
    /// in child groups count. `Critical` turns and turns in a [`Phase`](crate::Phase) are charged to
    /// it, but never refused. At 0 the group gets no other turns, though its game time goes on.
    /// Flushes and ticks with no deadline ignore shares.
    ///
    /// # Panics
    ///
    /// If `share` is not from 0 to 1.
    #[track_caller]
    pub fn set_max_share(&self, share: f64) {
        check_share("set_max_share", share);
        self.core().set_max_share(self.node(), share);
    }

    /// Returns all the time that tasks have used in this group and its children, those that have
    /// ended included. It visits each task and child group.
    pub fn busy(&self) -> Duration {
        Duration::from_nanos(self.core().busy(self.node()))
    }

    /// Waits until every task in the group and its children has ended and been dropped.
    ///
    /// A task that awaits its own group waits for ever.
    #[track_caller]
    pub fn join(&self) -> Join {
        Join::new(self.node().clone())
    }

    /// Returns the number of tasks in the group and its children. A cancelled task counts until it
    /// has been dropped.
    pub fn len(&self) -> usize {
        self.node().len()
    }

    /// Returns whether [`len`](Self::len) is zero.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        self.core().cancel_group(self.node(), true);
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

#[track_caller]
fn check_share(name: &str, share: f64) {
    assert!(
        (0.0..=1.0).contains(&share),
        "`{name}` was given {share}; a share must be from 0 to 1, such as 0.3 for 30% of each tick"
    );
}

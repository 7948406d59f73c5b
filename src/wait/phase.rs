//! A point in the game's own loop that tasks can wait for.

use std::cell::RefCell;
use std::fmt;
use std::pin::Pin;
use std::rc::{Rc, Weak};
use std::task::{Context, Poll};

use crate::core::Core;
use crate::core::schedule::roster::{Roster, WaiterKey};
use crate::core::tasks::followers::FollowerKey;
use crate::core::turn::gate::{Cause, Gate};
use futures::future::FusedFuture;

use super::debug_wait;

/// A point in the game's loop that tasks can wait for, such as the physics step or the moment after
/// the camera has moved. Clones are the same phase.
///
/// The game runs it with [`Executor::run_phase`](crate::Executor::run_phase), any number of times in
/// a frame.
///
/// ```
/// use framewise::{Executor, Instant, Phase};
/// use std::time::Duration;
///
/// let (mut executor, physics) = (Executor::new(), Phase::new());
/// let step = physics.clone();
/// let walk = executor.spawn(async move {
///     let mut distance = 0;
///     while distance < 3 {
///         distance += step.wait().await; // more than 1 if it has missed a step
///     }
/// });
/// while !walk.is_finished() {
///     executor.run_phase(&physics, Instant::now() + Duration::from_millis(1));
///     executor.run_for(Duration::from_millis(2));
/// }
/// ```
#[derive(Clone, Default)]
pub struct Phase(Rc<RefCell<Rosters>>);

/// One for each executor that has met the phase.
type Rosters = Vec<(Weak<Core>, Rc<Roster>)>;

impl Phase {
    /// Creates a phase that has never run.
    pub fn new() -> Self {
        Self::default()
    }

    /// Waits for a run of this phase that begins after the wait is first polled. It never ends
    /// outside such a run.
    ///
    /// It gives the number of runs since that poll: 1, unless some had no time for it or its group
    /// was paused. It takes no part in the order of its task's other branches. Where several
    /// branches of one task wait for a phase and do not all fit, they take turns.
    ///
    /// # Cancel safety
    ///
    /// Dropping it loses only the count of the runs that it has missed.
    ///
    /// # Panics
    ///
    /// If the wait is polled outside a task.
    #[track_caller]
    pub fn wait(&self) -> PhaseWait {
        PhaseWait { gate: Gate::new(), phase: self.clone(), place: None, done: false }
    }

    /// Its waiters on one executor.
    pub(crate) fn roster(&self, core: &Rc<Core>) -> Rc<Roster> {
        let mut rosters = self.0.borrow_mut();
        rosters.retain(|(other, _)| other.strong_count() > 0);
        let known = rosters.iter().find(|(other, _)| other.as_ptr() == Rc::as_ptr(core));
        known.map(|(_, roster)| roster.clone()).unwrap_or_else(|| {
            let roster = Rc::<Roster>::default();
            rosters.push((Rc::downgrade(core), roster.clone()));
            roster
        })
    }
}

impl fmt::Debug for Phase {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Phase").finish_non_exhaustive()
    }
}

/// The future of [`Phase::wait`].
#[must_use = "a wait does nothing unless it is awaited"]
pub struct PhaseWait {
    gate: Gate,
    phase: Phase,
    place: Option<Place>,
    done: bool,
}

/// A place on a roster, and its tie to the task that polled it last.
struct Place {
    core: Rc<Core>,
    roster: Rc<Roster>,
    entry: WaiterKey,
    follower: FollowerKey,
    has_passed: bool,
}

impl Place {
    fn new(core: &Rc<Core>, phase: &Phase, gate: &Gate) -> Self {
        let roster = phase.roster(core);
        let entry = roster.add(core.running_task(), core.priority(), gate.at());
        Self {
            follower: core.follow(roster.clone(), entry.cast()),
            core: core.clone(),
            roster,
            entry,
            has_passed: false,
        }
    }

    /// For a wait inside a shared future, which goes with whichever task has polled it last.
    fn tie_to_running_task(&mut self) {
        let Self { core, roster, entry, follower, .. } = self;
        if !core.follows_running_task(*follower) {
            core.unfollow(std::mem::replace(follower, core.follow(roster.clone(), entry.cast())));
            roster.transfer(*entry, core.running_task(), core.priority());
        }
    }
}

impl Drop for Place {
    fn drop(&mut self) {
        self.core.unfollow(self.follower);
        let _waker = self.roster.remove(self.entry, self.has_passed);
    }
}

impl Future for PhaseWait {
    type Output = u64;

    #[track_caller]
    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<u64> {
        let Self { gate, phase, place, done } = self.get_mut();
        let runs = Gate::in_task("Phase::wait", gate.at(), |core| {
            place.take_if(|place| !Rc::ptr_eq(&place.core, core));
            let place = place.get_or_insert_with(|| Place::new(core, phase, gate));
            place.tie_to_running_task();
            if let Some(runs) = place.roster.runs_for(place.entry) {
                if gate.pass(core, cx, Cause::Phase).is_ready() {
                    place.has_passed = true;
                    return Poll::Ready(runs);
                }
                place.roster.refuse(place.entry);
            }
            // A run gives the task its turn without a wake, but a combinator may need one.
            let waker = (!core.is_own(cx.waker())).then(|| cx.waker().clone());
            let _old = place.roster.set_waker(place.entry, waker);
            gate.wait(core)
        });
        if runs.is_ready() {
            (*place, *done) = (None, true);
        }
        runs
    }
}

impl FusedFuture for PhaseWait {
    fn is_terminated(&self) -> bool {
        self.done
    }
}

debug_wait!(PhaseWait, gate);

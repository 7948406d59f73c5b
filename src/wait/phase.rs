//! A point in the game's own loop that tasks can wait for.

use std::cell::RefCell;
use std::fmt;
use std::pin::Pin;
use std::rc::{Rc, Weak};
use std::task::{Context, Poll};

use crate::core::Core;
use crate::core::schedule::roster::{Roster, Ticket};
use crate::core::turn::gate::Gate;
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
    #[inline]
    #[track_caller]
    pub fn wait(&self) -> PhaseWait {
        PhaseWait { gate: Gate::new(), phase: self.clone(), place: None, done: false }
    }

    /// Its waiters on one executor.
    #[inline]
    pub(crate) fn roster(&self, core: &Rc<Core>) -> Rc<Roster> {
        let is_known = |(other, _): &&(Weak<Core>, _)| other.as_ptr() == Rc::as_ptr(core);
        let known = self.0.borrow().iter().find(is_known).map(|(_, roster)| roster.clone());
        known.unwrap_or_else(|| self.add_roster(core))
    }

    #[cold]
    fn add_roster(&self, core: &Rc<Core>) -> Rc<Roster> {
        let (mut rosters, roster) = (self.0.borrow_mut(), Rc::<Roster>::default());
        rosters.retain(|(other, _)| other.strong_count() > 0);
        rosters.push((Rc::downgrade(core), roster.clone()));
        roster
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

struct Place {
    core: Rc<Core>,
    roster: Rc<Roster>,
    /// `None` once it has been handed back.
    ticket: Option<Ticket>,
}

impl Drop for Place {
    #[inline]
    fn drop(&mut self) {
        if let Some(ticket) = self.ticket {
            self.core.leave_roster(&self.roster, ticket);
        }
    }
}

impl Future for PhaseWait {
    type Output = u64;

    #[track_caller]
    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<u64> {
        Gate::in_task("Phase::wait", self.gate.at(), |core| {
            let Self { gate, phase, place, done } = &mut *self;
            let (roster, ticket) = match place {
                Some(Place { core: bound, roster, ticket: Some(ticket) })
                    if Rc::ptr_eq(bound, core) =>
                {
                    if !roster.has_called(*ticket) {
                        core.claim_ticket(roster, ticket, gate.at());
                    }
                    if let Some(runs) = roster.runs_for(*ticket) {
                        if gate.pass_in_phase(core, cx).is_ready() {
                            if roster.note_passed(*ticket) {
                                place.iter_mut().for_each(|place| place.ticket = None);
                            }
                            (*place, *done) = (None, true);
                            return Poll::Ready(runs);
                        }
                        roster.refuse(*ticket);
                    }
                    let _old = roster.set_waker(*ticket, None);
                    (&*roster, *ticket)
                }
                _ => {
                    let roster = phase.roster(core);
                    let ticket = core.join_roster(&roster, gate.at());
                    let new = Place { core: core.clone(), roster, ticket: Some(ticket) };
                    (&place.insert(new).roster, ticket)
                }
            };
            // A run gives the task its turn without a wake, but a combinator may need one.
            if !core.is_own(cx.waker()) {
                let _old = roster.set_waker(ticket, Some(cx.waker().clone()));
            }
            gate.wait(core)
        })
    }
}

impl FusedFuture for PhaseWait {
    fn is_terminated(&self) -> bool {
        self.done
    }
}

debug_wait!(PhaseWait, gate);

//! The budget gate, which every framewise await passes before its branch goes on.
//!
//! A wait owns a [`Gate`], and its `poll` makes three calls: [`Gate::in_task`] to find the executor,
//! [`Gate::wait`] while its own event has not come, and [`Gate::pass`] once it has.

use std::fmt;
use std::mem::ManuallyDrop;
use std::panic::Location;
use std::rc::Rc;
use std::task::{Context, Poll, Waker};

use super::Wish;
use super::refusals::RefusalKey;
use crate::base::error::{catch, dispose};
use crate::base::{Line, Nanos};
use crate::core::{Core, current};
use crate::pool::desk::Shift;

/// What has ended a wait. The gate works out from this what the branch is entitled to.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Cause {
    /// Nothing: it only asks whether there is time.
    Plain,
    /// Like `Plain`, for a step of this size.
    Sized(usize),
    /// The start of a frame. In a `Critical` turn these all go on.
    Frame,
    /// A timer that was due this long ago. It counts as `Frame` does.
    Timer(Nanos),
    /// Something that must not be lost to a `timeout` just because the budget holds it back. The
    /// number is from [`Core::stamp`], taken when the wait began.
    Event(u64),
    /// Like `Event`, for the end of the task or job with this serial number. A flush delivers these
    /// whatever the slice.
    Result(u64),
    /// A run of the phase that it waits for. If it is refused, it is up to the phase to try again.
    Phase,
    /// Not known yet: behind the gate is a future that may turn out not to be ready. Passing uses
    /// nothing up until [`Gate::commit`].
    Probe,
}

/// What an await has been through since it last passed.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Progress {
    Fresh,
    /// It has waited for its own event, whatever the gate has said since.
    Idle,
    /// Only the gate has kept it waiting.
    Refused,
}

/// One await's side of the gate.
pub(crate) struct Request {
    pub(crate) at: Line,
    /// The first of its refusals, one for each task in which it has been refused.
    pub(crate) refusal: Option<RefusalKey>,
    pub(crate) progress: Progress,
    /// It takes the place of its task's head.
    pub(crate) goes_first: bool,
}

pub(crate) struct Gate {
    request: Request,
    /// The executor that keeps `request.refusal`. It goes with that, so dropping a gate is one test.
    issuer: ManuallyDrop<Option<Rc<Core>>>,
}

impl Gate {
    #[inline]
    #[track_caller]
    pub(crate) fn new() -> Self {
        Self::from(Location::caller())
    }

    #[inline]
    pub(crate) fn at(&self) -> Line {
        self.request.at
    }

    /// Runs a wait's `poll` with the current executor.
    ///
    /// # Panics
    ///
    /// Outside a task, with the wait's `name`.
    #[inline(always)]
    #[track_caller]
    pub(crate) fn in_task<R>(name: &str, at: Line, poll: impl FnOnce(&Rc<Core>) -> R) -> R {
        match current::with_task(poll) {
            Some(result) => result,
            None => current::polled_outside_task(name, at),
        }
    }

    /// Notes that the await is pending on its own event, which will wake it.
    #[inline]
    pub(crate) fn wait<T>(&mut self, core: &Core) -> Poll<T> {
        self.wish(core, Wish::Event)
    }

    /// Lets the branch go on if the budget allows. Otherwise it will be polled again when it does.
    #[inline(always)]
    pub(crate) fn pass(&mut self, core: &Rc<Core>, cx: &Context<'_>, cause: Cause) -> Poll<()> {
        let has_waited = self.request.progress != Progress::Fresh;
        // The pick may have just judged this very step.
        if has_waited && cause != Cause::Probe && self.pass_admitted(core) {
            return Poll::Ready(());
        }
        let now = core.now();
        // A loop of tiny steps goes on within the limit that its last verdict gave. That is not for
        // a step with a size, which may come from the same line.
        let may_repeat = !has_waited && !matches!(cause, Cause::Sized(_));
        if may_repeat && core.state().turn.pass_again(self.request.at, now) {
            return Poll::Ready(());
        }
        match cause {
            Cause::Plain if !has_waited => self.judge_fresh(core, cx.waker(), now),
            _ => self.judge(core, cx.waker(), cause, now),
        }
    }

    /// `pass`, for a yield, which also works in an `async` job.
    ///
    /// # Panics
    ///
    /// Anywhere else outside a task, with the wait's `name`.
    #[inline(always)]
    #[track_caller]
    pub(crate) fn check(&mut self, name: &str, cx: &Context<'_>, cause: Cause) -> Poll<()> {
        let passed = current::with_task(
            #[inline(always)]
            |core| self.pass(core, cx, cause),
        );
        match passed {
            Some(passed) => passed,
            None => self.check_in_job(name, cx, cause),
        }
    }

    #[inline(never)]
    #[track_caller]
    fn check_in_job(&mut self, name: &str, cx: &Context<'_>, cause: Cause) -> Poll<()> {
        match current::with_host(|core| self.pass(core, cx, cause)) {
            Some(passed) => passed,
            None => self.give_way(name, cx, false),
        }
    }

    /// A yield on a worker. It is pending if it `must` be or the worker has something better to do,
    /// but only once, so it also ends under another crate's `block_on`.
    #[inline]
    #[track_caller]
    pub(crate) fn give_way(&mut self, name: &str, cx: &Context<'_>, must: bool) -> Poll<()> {
        let is_fresh = self.request.progress == Progress::Fresh;
        let Some(pauses) = Shift::with(|shift| is_fresh && shift.pause(cx.waker(), must)) else {
            current::polled_outside_task(name, self.at())
        };
        self.request.progress = if pauses { Progress::Idle } else { Progress::Fresh };
        if pauses { Poll::Pending } else { Poll::Ready(()) }
    }

    /// `pass`, for a wait whose phase is running.
    #[inline]
    pub(crate) fn pass_in_phase(&mut self, core: &Rc<Core>, cx: &Context<'_>) -> Poll<()> {
        if self.request.progress == Progress::Fresh || !core.state().turn.pass_called(self.at()) {
            return self.judge(core, cx.waker(), Cause::Phase, core.now());
        }
        self.request.progress = Progress::Fresh;
        Poll::Ready(())
    }

    /// Passes an await that has waited, if the turn was given for it.
    #[inline(always)]
    pub(crate) fn pass_admitted(&mut self, core: &Core) -> bool {
        let pass =
            self.request.refusal.is_none() && core.state().turn.pass_admitted(self.request.at);
        if pass {
            self.request.progress = Progress::Fresh;
        }
        pass
    }

    /// `judge`, for a yield that is polled for the first time. It is the same rule, but the compiler
    /// can leave half of it out.
    #[inline(never)]
    fn judge_fresh(&mut self, core: &Rc<Core>, waker: &Waker, now: Nanos) -> Poll<()> {
        if self.request.refusal.is_some() || self.request.progress != Progress::Fresh {
            return self.judge(core, waker, Cause::Plain, now);
        }
        let passed = core.decide(&mut self.request, Cause::Plain, waker, now);
        if passed.is_pending() {
            self.note_issuer(core);
        }
        passed
    }

    #[inline(never)]
    fn judge(&mut self, core: &Rc<Core>, waker: &Waker, cause: Cause, now: Nanos) -> Poll<()> {
        self.bind(core);
        let passed = core.decide(&mut self.request, cause, waker, now);
        self.note_issuer(core);
        passed
    }

    fn note_issuer(&mut self, core: &Rc<Core>) {
        if self.request.refusal.is_some() != self.issuer.is_some() {
            *self.issuer = self.request.refusal.map(|_| core.clone());
        }
    }

    /// After a [`Cause::Probe`] has passed: what lay behind it was ready.
    #[inline]
    pub(crate) fn commit(&mut self, core: &Core) {
        self.request.progress = Progress::Fresh;
        core.commit_probe();
    }

    /// Like `wait`, and asks for another turn of the task, whose own waker this branch has.
    #[inline(always)]
    pub(crate) fn wish<T>(&mut self, core: &Core, wish: Wish) -> Poll<T> {
        self.leave();
        self.first_wish(core, wish)
    }

    /// `wish`, for an await that has not been polled before.
    #[inline(always)]
    pub(crate) fn first_wish<T>(&mut self, core: &Core, wish: Wish) -> Poll<T> {
        self.request.progress = Progress::Idle;
        core.state().turn.wish(wish, self.request.at);
        Poll::Pending
    }

    /// Waits for a later turn of the task.
    pub(crate) fn yield_turn(&mut self, core: &Rc<Core>, cx: &Context<'_>) -> Poll<()> {
        if core.is_own(cx.waker()) {
            return self.wish(core, Wish::Turn);
        }
        self.yield_as_refused(core, cx.waker());
        Poll::Pending
    }

    fn yield_as_refused(&mut self, core: &Rc<Core>, waker: &Waker) {
        self.bind(core);
        core.refuse_until_next_turn(&mut self.request, waker);
        *self.issuer = Some(core.clone());
    }

    /// Makes the next `pass` take the place of the task's head, or not.
    pub(crate) fn go_first(&mut self, goes_first: bool) {
        self.request.goes_first = goes_first;
    }

    /// `wait`, for a handle, which may also be awaited outside any task.
    #[inline]
    pub(crate) fn wait_if_in_task<T>(&mut self) -> Poll<T> {
        current::with_task(|core| self.wait(core)).unwrap_or(Poll::Pending)
    }

    /// `pass`, for a handle. Outside a task it has no budget to keep.
    #[inline]
    pub(crate) fn pass_if_in_task(&mut self, cx: &Context<'_>, cause: Cause) -> Poll<()> {
        current::with_task(|core| self.pass(core, cx, cause)).unwrap_or_else(|| {
            self.leave();
            Poll::Ready(())
        })
    }

    /// Writes a wait for `Debug`, as its name and the line that made it.
    pub(crate) fn describe(&self, name: &str, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct(name).field("at", &format_args!("{}", self.at())).finish_non_exhaustive()
    }

    /// A refusal means nothing to another executor.
    fn bind(&mut self, core: &Rc<Core>) {
        if self.issuer.as_ref().is_some_and(|issuer| !Rc::ptr_eq(issuer, core)) {
            self.leave();
        }
    }

    /// Gives up any place among the refused branches.
    #[inline(always)]
    pub(crate) fn leave(&mut self) {
        if self.request.refusal.is_some() {
            self.withdraw();
        }
    }

    #[cold]
    fn withdraw(&mut self) {
        if let (Some(refusal), Some(core)) = (self.request.refusal.take(), self.issuer.take()) {
            core.withdraw_refusal(refusal);
        }
    }
}

/// Wakes a waker that may be anybody's. One that panics must not leave a tick half done.
#[inline]
pub(crate) fn wake(waker: Waker) {
    dispose(catch(|| waker.wake()));
}

impl From<Line> for Gate {
    #[inline]
    fn from(at: Line) -> Self {
        let request = Request { at, refusal: None, progress: Progress::Fresh, goes_first: false };
        Self { request, issuer: ManuallyDrop::new(None) }
    }
}

impl Drop for Gate {
    #[inline(always)]
    fn drop(&mut self) {
        self.leave();
    }
}

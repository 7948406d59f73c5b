//! One await's way through the budget gate. The decision itself is in `state::gate`.

use std::panic::Location;
use std::rc::Rc;
use std::task::{Context, Poll, Waker};

use crate::policy::Nanos;
use crate::report::Line;
use crate::state::{self, Core, Decision, Kind, Request, WaiterKey, Wish, current};

pub(crate) struct Gate {
    request: Request,
    /// The executor that issued `request.ticket`.
    issuer: Option<Rc<Core>>,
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

    /// Lets the branch go on if the budget allows. Otherwise it will be polled again when it does.
    #[inline(always)]
    pub(crate) fn poll(&mut self, core: &Rc<Core>, cx: &Context<'_>, kind: Kind) -> Poll<()> {
        let at = self.request.at;
        if self.request.waited {
            let direct = self.request.ticket.is_none() && kind != Kind::Probe;
            if direct && core.state.borrow_mut().turn.pass_admitted(at) {
                self.request.waited = false;
                return Poll::Ready(());
            }
            return self.poll_slowly(core, cx.waker(), kind, core.clock.now());
        }
        let now = core.clock.now();
        if core.state.borrow_mut().turn.pass_again(at, now) {
            return Poll::Ready(());
        }
        self.poll_slowly(core, cx.waker(), kind, now)
    }

    #[inline(never)]
    fn poll_slowly(&mut self, core: &Rc<Core>, waker: &Waker, kind: Kind, now: Nanos) -> Poll<()> {
        self.bind(core);
        let decision = core.state.borrow_mut().decide(&mut self.request, kind, now);
        match decision {
            Decision::Go { old, next } => {
                self.issuer = None;
                drop(old);
                state::wake(next);
                return Poll::Ready(());
            }
            Decision::Wait { bail } => {
                if self.keep_waker(core, waker) && bail {
                    waker.wake_by_ref();
                }
            }
            Decision::Stop => {}
        }
        Poll::Pending
    }

    /// For a branch that has just joined the line. Says whether it has a waker of its own.
    fn keep_waker(&mut self, core: &Rc<Core>, waker: &Waker) -> bool {
        self.issuer = Some(core.clone());
        let shared = core.state.borrow().turn.is_own(waker);
        let kept = (!shared).then(|| waker.clone());
        let old = self
            .request
            .ticket
            .and_then(|key| core.state.borrow_mut().waiters.set_waker(key, kept));
        drop(old);
        !shared
    }

    /// For a handle, which may also be awaited outside any task. There it has no budget to keep.
    /// `serial` is that of the task or job whose result lies behind the gate, if one does.
    #[inline]
    pub(crate) fn poll_handle(&mut self, cx: &Context<'_>, serial: Option<u64>) -> Poll<()> {
        let in_task = current::with_task(|core| {
            let passed =
                self.poll(core, cx, if serial.is_some() { Kind::Result } else { Kind::Plain });
            if let (Poll::Pending, Some(serial)) = (passed, serial) {
                core.state.borrow_mut().turn.marks.hold_result(serial);
            }
            passed
        });
        in_task.unwrap_or_else(|| {
            self.leave();
            Poll::Ready(())
        })
    }

    /// After a [`Kind::Probe`] has passed: what lay behind it was ready.
    #[inline]
    pub(crate) fn commit(&mut self, core: &Core) {
        core.state.borrow_mut().commit(&mut self.request, false);
    }

    /// Notes that the await is pending on its own event, not on the budget.
    #[inline]
    pub(crate) fn wait<T>(&mut self, core: &Core) -> Poll<T> {
        self.wish(core, Wish::Event)
    }

    #[inline]
    pub(crate) fn wait_if_in_task<T>(&mut self) -> Poll<T> {
        current::with_task(|core| self.wait(core)).unwrap_or(Poll::Pending)
    }

    /// Like `wait`, and asks for another turn of the task, whose own waker this branch has.
    #[inline]
    pub(crate) fn wish<T>(&mut self, core: &Core, wish: Wish) -> Poll<T> {
        self.leave();
        (self.request.waited, self.request.idle) = (true, true);
        core.state.borrow_mut().turn.wish(wish, self.request.at);
        Poll::Pending
    }

    /// Waits for a later turn of the task.
    #[inline]
    pub(crate) fn yield_turn(&mut self, core: &Rc<Core>, cx: &Context<'_>) -> Poll<()> {
        if core.state.borrow().turn.is_own(cx.waker()) {
            return self.wish(core, Wish::Turn);
        }
        self.yield_in_line(core, cx.waker());
        Poll::Pending
    }

    fn yield_in_line(&mut self, core: &Rc<Core>, waker: &Waker) {
        self.bind(core);
        core.state.borrow_mut().yield_in_line(&mut self.request);
        self.keep_waker(core, waker);
    }

    /// A ticket means nothing to another executor.
    fn bind(&mut self, core: &Rc<Core>) {
        if self.issuer.as_ref().is_some_and(|issuer| !Rc::ptr_eq(issuer, core)) {
            self.leave();
        }
    }

    /// Gives up any place in the line. The task still has a turn coming, which calls the next.
    #[inline(always)]
    pub(crate) fn leave(&mut self) {
        if self.request.ticket.is_some() {
            self.return_ticket();
        }
    }

    #[cold]
    fn return_ticket(&mut self) {
        if let (Some(ticket), Some(core)) = (self.request.ticket.take(), self.issuer.take()) {
            forget(&core, ticket);
        }
    }
}

#[inline(never)]
pub(super) fn forget(core: &Core, waiter: WaiterKey) {
    let waker = core.state.borrow_mut().remove_waiter(waiter);
    drop(waker);
}

impl From<Line> for Gate {
    #[inline]
    fn from(at: Line) -> Self {
        Self { request: Request { at, ticket: None, waited: false, idle: false }, issuer: None }
    }
}

impl Drop for Gate {
    #[inline]
    fn drop(&mut self) {
        self.leave();
    }
}

//! The life of one script's task: its start, its suspensions and its end.

use std::cell::{Cell, OnceCell, RefCell};
use std::future::{poll_fn, ready};
use std::rc::Rc;
use std::task::{Context, Poll, Waker};

use framewise::{Priority, set_label, yield_now};
use futures::FutureExt;
use futures::channel::oneshot;
use futures::future::LocalBoxFuture;
use godot::prelude::*;

use super::Runtime;
use super::coroutine::Stack;
use super::last_call::FramewiseLastCall;
use super::place::Place;
use super::wait::{Fault, Heard, JobId, Outcome};
use crate::engine::call::{Call, CallError};
use crate::engine::standing::Standing;
use crate::host::Owner;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Ending {
    Finished,
    Cancelled,
    Failed,
}

/// No `RefCell` here is borrowed while a script runs, or while a script's value is dropped: either
/// can call back into this task.
pub(super) struct Task {
    /// The `FrameTask`, which owns this.
    object: InstanceId,
    resumed: Signal,
    pub(super) owner: Rc<Owner>,
    /// Where its body starts.
    pub(super) body: Rc<Place>,
    handle: OnceCell<framewise::Task<()>>,
    waker: RefCell<Waker>,
    priority: Cell<Priority>,
    /// The last job that it queued, which follows its priority.
    pub(super) job: Cell<Option<JobId>>,

    /// Whether the script is running inside this task's turn, and not after one of Godot's own awaits.
    in_turn: Cell<bool>,
    /// Where the script waits. It is set until the script is resumed.
    waiting_at: RefCell<Option<Rc<Place>>>,
    wait: Cell<Option<LocalBoxFuture<'static, Outcome>>>,
    /// Whether `wait` has been polled in this turn.
    is_polled: Cell<bool>,
    stack: Stack,

    /// Set as soon as the task can go no further. Its clean-up may come later, inside the budget.
    ending: Cell<Option<Ending>>,
    result: RefCell<Variant>,
    /// Set by the clean-up: its place among all the events that tasks can wait for.
    ended: Cell<Option<u64>>,
    on_end: RefCell<Vec<(Call, Rc<Place>)>>,
    last_call: OnceCell<Gd<Node>>,
    watchers: RefCell<Vec<oneshot::Sender<Heard>>>,
}

/// What the task's future holds. However the future goes, this cleans up.
struct Life {
    task: Rc<Task>,
    object: Variant,
    body: Call,
}

impl Drop for Life {
    fn drop(&mut self) {
        self.task.end();
    }
}

impl Task {
    pub(super) fn new(
        object: &Gd<Object>,
        owner: Rc<Owner>,
        body: Rc<Place>,
        priority: Priority,
    ) -> Rc<Self> {
        Rc::new(Self {
            object: object.instance_id(),
            resumed: Signal::from_object_signal(object, &Runtime::get().resumed),
            owner,
            body,
            handle: OnceCell::new(),
            waker: RefCell::new(Waker::noop().clone()),
            priority: Cell::new(priority),
            job: Cell::default(),
            in_turn: Cell::default(),
            waiting_at: RefCell::default(),
            wait: Cell::default(),
            is_polled: Cell::default(),
            stack: Stack::default(),
            ending: Cell::default(),
            result: RefCell::default(),
            ended: Cell::default(),
            on_end: RefCell::default(),
            last_call: OnceCell::new(),
            watchers: RefCell::default(),
        })
    }

    fn object(&self) -> Gd<Object> {
        Gd::from_instance_id(self.object)
    }

    pub(super) fn start(self: &Rc<Self>, body: Call) {
        let life = Life { task: self.clone(), object: self.object().to_variant(), body };
        let spawner =
            self.owner.spawner().with_priority(self.priority()).with_label(&self.body.label);
        let live = async move { life.task.run(&life).await };
        _ = self.handle.set(spawner.spawn(live));
    }

    async fn run(&self, life: &Life) {
        *self.waker.borrow_mut() = poll_fn(|cx| Poll::Ready(cx.waker().clone())).await;
        self.until_processed().await;
        self.call_body(life);
        while self.ending.get().is_none() {
            let outcome = poll_fn(|cx| self.poll_wait(cx)).await;
            self.until_processed().await;
            match outcome {
                Ok(value) => self.resume(value),
                Err(fault) => self.fail_in_wait(&fault),
            }
        }
    }

    /// Another task may have stopped the node since the tick began.
    async fn until_processed(&self) {
        while !self.owner.follow() {
            yield_now().await;
        }
    }

    fn in_turn<R>(&self, run_script: impl FnOnce() -> R) -> R {
        self.in_turn.set(true);
        let result = run_script();
        self.in_turn.set(false);
        result
    }

    fn call_body(&self, life: &Life) {
        let returned = match self.in_turn(|| life.body.call(Some(&life.object))) {
            Ok(returned) => returned,
            Err(CallError::Freed) => return self.stop(Ending::Cancelled),
            Err(CallError::Arguments) => {
                return self.fail(&self.body, "A task's body is called with its FrameTask as the first argument. Declare it as func(t: FrameTask), and use bind() for any more.");
            }
        };
        let Some(completed) = Runtime::get().coroutines.hold_call(&self.stack, &returned) else {
            return self.finish(returned);
        };
        // A method and not a closure, because the coroutine may outlive a reload of this library.
        completed.connect(&self.object().callable("_finish"));
        self.hold_stack();
    }

    fn poll_wait(&self, cx: &mut Context<'_>) -> Poll<Outcome> {
        // With no wait, the script is at one of Godot's own awaits. Its next wait wakes the task.
        let (false, Some(place)) = (self.is_polled.take(), self.waiting_at.borrow().clone()) else {
            return Poll::Pending;
        };
        let Some(mut wait) = self.wait.take() else { return Poll::Pending };
        set_label(&place.label);
        let polled = wait.poll_unpin(cx);
        if polled.is_pending() {
            self.wait.set(Some(wait));
        }
        polled
    }

    fn resume(&self, value: Variant) {
        let (runtime, mut object) = (Runtime::get(), self.object());
        if self.ending.get().is_some() {
            // The condition of an `until` has cancelled it.
        } else if object.has_connections(&runtime.resumed) {
            self.waiting_at.take();
            self.in_turn(|| object.emit_signal(&runtime.resumed, &[value]));
            self.hold_stack();
        } else if runtime.coroutines.is_broken(&self.stack) {
            self.stop(Ending::Cancelled);
        } else {
            self.fail_in_wait("Nothing awaits this wait. Put \"await\" before it.");
        }
    }

    fn hold_stack(&self) {
        let coroutines = &Runtime::get().coroutines;
        coroutines.hold_awaiters(&self.stack, &self.resumed);
        if self.ended.get().is_some() {
            coroutines.abandon(&self.stack);
        }
    }

    /// Begins a wait for the script, and returns what it is to `await`: the wait's value if it may go
    /// on now, and otherwise the task's signal.
    pub(super) fn wait<F>(
        self: &Rc<Self>,
        place: Rc<Place>,
        begin: impl FnOnce() -> Result<F, Fault>,
    ) -> Variant
    where
        F: Future<Output = Outcome> + Unpin + 'static,
    {
        if self.ending().is_some() {
            return self.suspend();
        }
        let earlier = self.waiting_at.replace(Some(place.clone()));
        let begun = match earlier {
            None => begin(),
            Some(earlier) => Err(format!(
                "A task can have only one wait at a time, and this one already waits at {}. Is \"await\" missing there? To wait for several things, use any() or all().",
                earlier.label
            )),
        };
        let mut wait = match begun {
            Ok(wait) => wait,
            Err(fault) => {
                // The place of a labelled step is only where that label was first used.
                Runtime::get().places.error(&fault);
                self.stop(Ending::Failed);
                return self.suspend();
            }
        };
        if !(self.in_turn.get() && self.owner.follow()) {
            self.wait.set(Some(Box::pin(wait)));
            return self.suspend();
        }
        set_label(&place.label);
        let polled = wait.poll_unpin(&mut Context::from_waker(&self.waker.borrow()));
        match polled {
            Poll::Ready(Ok(value)) if self.ending.get().is_none() && !is_awaitable(&value) => {
                self.waiting_at.take();
                return value;
            }
            Poll::Ready(outcome) => self.wait.set(Some(Box::pin(ready(outcome)))),
            Poll::Pending => {
                self.is_polled.set(true);
                self.wait.set(Some(Box::pin(wait)));
            }
        }
        self.suspend()
    }

    fn suspend(self: &Rc<Self>) -> Variant {
        if !self.in_turn.get() {
            self.waker.borrow().wake_by_ref();
            // The coroutine has a state only once this has returned, and its node may go before a tick.
            self.defer(|task| task.hold_stack());
        }
        self.resumed.to_variant()
    }

    fn defer(self: &Rc<Self>, run: impl Fn(&Rc<Self>) + 'static) {
        let (task, object) = (self.clone(), self.object());
        let run = move |_: &[&Variant]| {
            let _alive = &object;
            run(&task);
        };
        Callable::from_fn("framewise", run).call_deferred(&[]);
    }

    pub(super) fn finish(&self, result: Variant) {
        if self.ending.get().is_some() {
            return;
        }
        if self.waiting_at.borrow().is_some() {
            return self.fail_in_wait("The task's body returned during this wait. Put \"await\" before it, and before each call that leads to it.");
        }
        self.result.replace(result);
        self.stop(Ending::Finished);
    }

    fn fail_in_wait(&self, message: &str) {
        let place = self.waiting_at.take();
        self.fail(place.as_ref().unwrap_or(&self.body), message);
    }

    fn fail(&self, place: &Place, message: &str) {
        place.error(message);
        self.stop(Ending::Failed);
    }

    /// Lets the script pass no further wait. Only the first call counts.
    pub(super) fn stop(&self, ending: Ending) {
        if self.ending.get().is_none() {
            self.ending.set(Some(ending));
            // In its own turn, the future ends by itself.
            if let (false, Some(handle)) = (self.in_turn.get(), self.handle.get()) {
                handle.cancel();
            }
        }
        // Now, so that a job that it has queued never starts.
        drop(self.wait.take());
    }

    /// Cleans up. Only the first call counts.
    fn end(&self) {
        self.stop(Ending::Cancelled);
        if self.ended.get().is_some() {
            return;
        }
        let runtime = Runtime::get();
        let order = runtime.next_event();
        self.ended.set(Some(order));
        runtime.coroutines.abandon(&self.stack);
        for (call, place) in self.on_end.take().into_iter().rev() {
            call_on_end(&call, &place);
        }
        for watcher in self.watchers.take() {
            _ = watcher.send(Heard { order, value: self.result() });
        }
        if let Some(child) = self.last_call.get().filter(|child| child.is_instance_valid()) {
            child.clone().queue_free();
        }
        runtime.announce_end(self.object());
    }

    pub(super) fn on_end(self: &Rc<Self>, call: Call, place: Rc<Place>) {
        if self.ended.get().is_some() {
            return call_on_end(&call, &place);
        }
        let needs_node = call.target.as_ref().is_some_and(|target| target.is_class("Node"));
        self.on_end.borrow_mut().push((call, place));
        match (needs_node, self.in_turn.get()) {
            (false, _) => {}
            (true, true) => self.end_before_node_goes(),
            // Godot refuses a new child while it sets up a node's others.
            (true, false) => self.defer(Self::end_before_node_goes),
        }
    }

    fn end_before_node_goes(self: &Rc<Self>) {
        let (None, None, Some(node)) = (self.ended.get(), self.last_call.get(), self.owner.node())
        else {
            return;
        };
        let task = Rc::downgrade(self);
        let end = move || _ = task.upgrade().inspect(|task| task.end());
        _ = self.last_call.set(FramewiseLastCall::add(node, end));
    }

    /// Gives the result once the task has been cleaned up.
    pub(super) fn watch(&self) -> oneshot::Receiver<Heard> {
        let (sender, receiver) = oneshot::channel();
        if let Some(order) = self.ended.get() {
            _ = sender.send(Heard { order, value: self.result() });
        } else {
            let mut watchers = self.watchers.borrow_mut();
            // Those that gave up are looked for only as often as the list would grow.
            if watchers.len() == watchers.capacity() {
                watchers.retain(|watcher| !watcher.is_canceled());
            }
            watchers.push(sender);
        }
        receiver
    }

    pub(super) fn ending(&self) -> Option<Ending> {
        self.ending
            .get()
            .or_else(|| (self.owner.standing() == Standing::Freed).then_some(Ending::Cancelled))
    }

    pub(super) fn result(&self) -> Variant {
        self.result.borrow().clone()
    }

    pub(super) fn priority(&self) -> Priority {
        self.priority.get()
    }

    pub(super) fn set_priority(&self, priority: Priority) {
        self.priority.set(priority);
        self.handle.get().inspect(|handle| handle.set_priority(priority));
        self.job.get().inspect(|&job| Runtime::get().workers.set_priority(job, priority));
    }
}

/// `await` would wait for a signal, and refuses a freed object, so those go through the task's signal.
fn is_awaitable(value: &Variant) -> bool {
    matches!(value.get_type(), VariantType::SIGNAL | VariantType::OBJECT)
}

fn call_on_end(call: &Call, place: &Place) {
    // A call on a freed object is dropped in silence, as by a signal.
    if let Err(CallError::Arguments) = call.call(None) {
        place.error("on_end() calls its Callable with no arguments. Use bind() to give it some.");
    }
}

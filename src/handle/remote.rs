//! Starting tasks from other threads.

use std::borrow::Cow;
use std::fmt;
use std::panic::Location;
use std::pin::Pin;
use std::rc::Rc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};
use std::task::{Context, Poll, ready};

use futures::channel::oneshot;
use futures::future::FusedFuture;

use super::Task;
use crate::base::Priority;
use crate::base::error::{TaskError, dispose};
use crate::base::inbox::Inbox;
use crate::base::name::Name;
use crate::core::tasks::options::Options;
use crate::core::tasks::slot::TaskRef;
use crate::core::{Core, Message};

/// Starts tasks on the executor's thread from any thread. It is `Send`, `Sync` and cheap to clone.
///
/// ```
/// # let mut executor = framewise::Executor::new();
/// let remote = executor.remote();
/// let loader = std::thread::spawn(move || {
///     let pixels = vec![0_u8; 1_024];
///     let upload = remote.spawn(move || async move { pixels.len() }); // runs in a tick
///     futures::executor::block_on(upload)
/// });
/// while !loader.is_finished() {
///     executor.run_for(std::time::Duration::from_millis(2));
/// }
/// assert_eq!(loader.join().unwrap().unwrap(), 1_024);
/// ```
#[derive(Clone)]
pub struct Remote {
    inbox: Arc<Inbox<Message>>,
    name: Name,
    priority: Priority,
}

/// What a [`RemoteTask`] and the executor's thread both know.
#[derive(Default)]
struct Link {
    cancelled: AtomicBool,
    task: OnceLock<TaskRef>,
}

impl Remote {
    pub(crate) fn new(core: &Core) -> Self {
        Self { inbox: core.inbox().clone(), name: Name::default(), priority: Priority::Normal }
    }

    /// Names what is spawned, for reports and traces.
    #[must_use = "this returns a new remote"]
    pub fn with_name(&self, name: impl Into<Cow<'static, str>>) -> Self {
        Self { name: Name::new(name), ..self.clone() }
    }

    /// Sets the priority of what is spawned.
    #[must_use = "this returns a new remote"]
    pub fn with_priority(&self, priority: Priority) -> Self {
        Self { priority, ..self.clone() }
    }

    /// Starts a task, in no group, that calls `make` and awaits what it returns.
    ///
    /// Both happen on the executor's thread inside the budget, so the future need not be `Send`.
    /// This never blocks. If the executor has been dropped, or is dropped before the task ends, the
    /// result is a cancelled [`TaskError`] that says so.
    #[track_caller]
    pub fn spawn<F>(&self, make: impl FnOnce() -> F + Send + 'static) -> RemoteTask<F::Output>
    where
        F: IntoFuture<Output: Send> + 'static,
    {
        let (sender, result) = oneshot::channel();
        let link = Arc::new(Link::default());
        let (at, name, priority, shared) =
            (Location::caller(), self.name.clone(), self.priority, link.clone());
        let start = move |core: &Rc<Core>| {
            let options = Options { name, priority, ..Options::defaults(core.root()) };
            let task = Task::start(core, &options, at, async move { make().await });
            if let Some(task) = task.task_ref() {
                shared.task.get_or_init(|| task);
            }
            if !shared.cancelled.load(Ordering::Relaxed) {
                task.detach_then(|result| {
                    let unwanted = sender.send(result).err()?;
                    let reported = unwanted.is_err();
                    dispose(unwanted).filter(|_| !reported)
                });
            }
        };
        // A refused message drops the sender, which is what tells the handle.
        drop(self.inbox.offer(priority, Message::Call(Box::new(start))));
        RemoteTask { result, remote: self.clone(), link: Some(link) }
    }
}

impl fmt::Debug for Remote {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Remote")
            .field("name", &self.name)
            .field("priority", &self.priority)
            .finish_non_exhaustive()
    }
}

/// Owns a task that a [`Remote`] started, and gives its result. **Dropping it cancels the task.**
///
/// It is an ordinary `Send` future, which wakes its waker when the task ends. macroquad's waker
/// panics if it is woken, so in a future that macroquad polls use [`try_take`](Self::try_take)
/// instead. The cancellation takes effect when a tick receives it.
#[must_use = "dropping a `RemoteTask` cancels it; call `detach` to let it run on"]
pub struct RemoteTask<T> {
    result: oneshot::Receiver<Result<T, TaskError>>,
    remote: Remote,
    /// `None` once there is nothing to cancel.
    link: Option<Arc<Link>>,
}

impl<T> RemoteTask<T> {
    /// Lets the task run on without a handle.
    pub fn detach(mut self) {
        self.link = None;
    }

    /// Takes the result without waiting. Returns `None` before the task has ended, and after the
    /// result has been taken.
    pub fn try_take(&mut self) -> Option<Result<T, TaskError>> {
        self.link.as_ref()?;
        let received = self.result.try_recv().transpose()?;
        Some(self.finish(received))
    }

    fn finish(
        &mut self,
        received: Result<Result<T, TaskError>, oneshot::Canceled>,
    ) -> Result<T, TaskError> {
        self.link = None;
        received.unwrap_or(Err(TaskError::EXECUTOR_DROPPED))
    }
}

impl<T> Future for RemoteTask<T> {
    type Output = Result<T, TaskError>;

    #[track_caller]
    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output> {
        assert!(
            self.link.is_some(),
            "a `RemoteTask` was awaited after its result had been taken; take it only once"
        );
        let received = ready!(Pin::new(&mut self.result).poll(cx));
        Poll::Ready(self.finish(received))
    }
}

impl<T> FusedFuture for RemoteTask<T> {
    fn is_terminated(&self) -> bool {
        self.link.is_none()
    }
}

impl<T> Drop for RemoteTask<T> {
    fn drop(&mut self) {
        let Some(link) = self.link.take() else { return };
        // The flag stops a task that has not been started yet, and the message one that has. The
        // message follows the start in the same queue, so one of them always does.
        link.cancelled.store(true, Ordering::Relaxed);
        let cancel = move |core: &Rc<Core>| {
            link.task.get().into_iter().for_each(|&task| core.cancel_if_live(task));
        };
        drop(self.remote.inbox.offer(self.remote.priority, Message::Call(Box::new(cancel))));
    }
}

impl<T> fmt::Debug for RemoteTask<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("RemoteTask").field("name", &self.remote.name).finish_non_exhaustive()
    }
}

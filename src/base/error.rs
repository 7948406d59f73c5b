//! Why a task gave no result, and the catching of panics.

use std::any::{Any, TypeId};
use std::error::Error;
use std::fmt;
use std::panic::{self, AssertUnwindSafe};
use std::sync::{Mutex, PoisonError};

/// What a panic carries.
pub(crate) type Payload = Box<dyn Any + Send>;

/// Runs user code. Whatever it leaves half done belongs to a task or job that ends with it.
#[inline]
pub(crate) fn catch<R>(f: impl FnOnce() -> R) -> Result<R, Payload> {
    panic::catch_unwind(AssertUnwindSafe(f))
}

/// Drops a user's value, and returns the failure if its destructor panics.
#[inline]
pub(crate) fn dispose<T>(value: T) -> Option<TaskError> {
    catch(|| drop(value)).err().map(TaskError::consume)
}

/// Why a task has no result: it was cancelled, it panicked, or it reported an error.
///
/// `Display` gives the panic's or the error's message.
///
/// ```
/// let mut executor = framewise::Executor::builder().on_failure(|_, _| {}).build();
/// let task = executor.spawn(async { panic!("no path") });
/// let error = executor.block_on(task).unwrap_err();
/// assert!(error.is_panic());
/// assert_eq!(error.to_string(), "no path");
/// ```
pub struct TaskError(Cause);

enum Cause {
    Cancelled,
    ExecutorDropped,
    Failed(Box<Failure>),
}

struct Failure {
    message: String,
    /// Present for a panic. The mutex is never locked: it makes the error `Sync`.
    payload: Option<Mutex<Payload>>,
}

impl TaskError {
    pub(crate) const CANCELLED: Self = Self(Cause::Cancelled);
    pub(crate) const EXECUTOR_DROPPED: Self = Self(Cause::ExecutorDropped);

    fn failed(message: String, payload: Option<Payload>) -> Self {
        Self(Cause::Failed(Box::new(Failure { message, payload: payload.map(Mutex::new) })))
    }

    pub(crate) fn panic(payload: Payload) -> Self {
        Self::failed(message_of(&payload), Some(payload))
    }

    /// The error for a panic whose payload goes elsewhere.
    pub(crate) fn describe(payload: &Payload) -> Self {
        let message = message_of(payload);
        Self::failed(message.clone(), Some(Box::new(message)))
    }

    /// The error for a panic whose payload nobody will get.
    pub(crate) fn consume(payload: Payload) -> Self {
        let error = Self::describe(&payload);
        // A payload whose own destructor panics could keep this going for ever.
        if let Err(another) = catch(|| drop(payload)) {
            std::mem::forget(another);
        }
        error
    }

    pub(crate) fn error(message: String) -> Self {
        Self::failed(message, None)
    }

    /// Returns whether the task was cancelled, through its handle, its group or its executor.
    pub fn is_cancelled(&self) -> bool {
        matches!(self.0, Cause::Cancelled | Cause::ExecutorDropped)
    }

    /// Returns whether the task, or one of its destructors, panicked.
    pub fn is_panic(&self) -> bool {
        matches!(&self.0, Cause::Failed(failure) if failure.payload.is_some())
    }

    /// Returns the panic's payload, for [`std::panic::resume_unwind`].
    ///
    /// # Errors
    ///
    /// Gives the error back if it is not a panic.
    pub fn try_into_panic(mut self) -> Result<Box<dyn Any + Send>, Self> {
        if let Cause::Failed(failure) = &mut self.0
            && let Some(payload) = failure.payload.take()
        {
            return Ok(payload.into_inner().unwrap_or_else(PoisonError::into_inner));
        }
        Err(self)
    }
}

/// This lets several tasks await one result, through `futures`' `shared`. A panic's payload cannot
/// be copied, so a copy's payload is the message, as a `String`.
///
/// ```
/// use futures::{FutureExt, future::join};
///
/// let mut executor = framewise::Executor::new();
/// let path = executor.spawn(async { vec![1, 2, 3] }).shared();
/// let (first, second) = executor.block_on(join(path.clone(), path));
/// assert_eq!(first.unwrap(), second.unwrap());
/// ```
impl Clone for TaskError {
    fn clone(&self) -> Self {
        match &self.0 {
            Cause::Cancelled => Self::CANCELLED,
            Cause::ExecutorDropped => Self::EXECUTOR_DROPPED,
            Cause::Failed(failure) => {
                let payload = self.is_panic().then(|| Box::new(failure.message.clone()) as Payload);
                Self::failed(failure.message.clone(), payload)
            }
        }
    }
}

/// Recognises a payload when it comes by again. Its address alone might have been reused.
#[derive(PartialEq)]
pub(crate) struct Fingerprint(usize, TypeId, String);

impl Fingerprint {
    pub(crate) fn of(payload: &Payload) -> Self {
        Self(std::ptr::from_ref(&**payload).addr(), (**payload).type_id(), message_of(payload))
    }
}

fn message_of(payload: &Payload) -> String {
    let text = payload.downcast_ref::<&str>().copied();
    let text = text.or_else(|| payload.downcast_ref::<String>().map(String::as_str));
    text.unwrap_or("a panic whose payload is not text").to_owned()
}

impl fmt::Display for TaskError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match &self.0 {
            Cause::Cancelled => "the task was cancelled",
            Cause::ExecutorDropped => "the task was cancelled because its executor was dropped",
            Cause::Failed(failure) => &failure.message,
        })
    }
}

impl fmt::Debug for TaskError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let kind = match &self.0 {
            Cause::Cancelled | Cause::ExecutorDropped => "Cancelled",
            Cause::Failed(_) if self.is_panic() => "Panic",
            Cause::Failed(_) => "Error",
        };
        f.debug_tuple(kind).field(&self.to_string()).finish()
    }
}

impl Error for TaskError {}

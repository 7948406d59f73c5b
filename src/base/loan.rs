//! Lending `&mut T` to tasks for the length of a call.
//!
//! # Why this is sound
//!
//! The slot holds a pointer only while the `lend` call that borrows its target is on the stack.
//! `try_with` takes the pointer out while its closure runs, so there is never a second `&mut`, and
//! the closure's signature keeps the reference from leaving. Both put back what they found through
//! a guard that users cannot reach, so a panic or `mem::forget` cannot leave a pointer behind. The
//! `Cell` makes the type invariant in `T`, and the `Rc` keeps it on one thread.
#![allow(unsafe_code)]

use std::cell::Cell;
use std::fmt;
use std::ptr::NonNull;
use std::rc::Rc;

enum Slot<T> {
    Empty,
    Lent(NonNull<T>),
    InUse,
}

impl<T> Clone for Slot<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Slot<T> {}

struct Restore<'a, T>(&'a Cell<Slot<T>>, Slot<T>);

impl<T> Drop for Restore<'_, T> {
    fn drop(&mut self) {
        self.0.set(self.1);
    }
}

/// Lends `&mut T` to tasks for the length of a call, so that the game keeps owning its world.
///
/// Tasks hold clones, and reach the value through a closure. The closure cannot await, so no borrow
/// is ever held across a frame.
///
/// ```
/// use framewise::{Executor, Loan};
/// use std::time::Duration;
///
/// let mut executor = Executor::new();
/// let loan = Loan::<u32>::new();
/// let score = loan.clone();
/// executor.spawn(async move { score.with(|score| *score += 10) }).detach();
///
/// let mut score = 0;
/// loan.lend(&mut score, || executor.run_for(Duration::MAX));
/// assert_eq!(score, 10);
/// ```
pub struct Loan<T> {
    slot: Rc<Cell<Slot<T>>>,
}

impl<T: 'static> Loan<T> {
    /// Creates a loan with nothing lent.
    pub fn new() -> Self {
        Self { slot: Rc::new(Cell::new(Slot::Empty)) }
    }

    /// Lends `value` to every clone of this loan while `during` runs.
    ///
    /// Calls may nest: the innermost value is the one lent.
    pub fn lend<R>(&self, value: &mut T, during: impl FnOnce() -> R) -> R {
        let _restore = Restore(&self.slot, self.slot.replace(Slot::Lent(NonNull::from(value))));
        during()
    }

    /// Calls `f` with the lent value.
    ///
    /// # Panics
    ///
    /// If nothing is lent, or inside another `with` of the same loan. A destructor may run when
    /// nothing is lent, so it should use [`try_with`](Self::try_with).
    #[track_caller]
    pub fn with<R>(&self, f: impl FnOnce(&mut T) -> R) -> R {
        match (self.try_with(f), self.slot.get()) {
            (Some(result), _) => result,
            (None, Slot::InUse) => panic!(
                "`Loan::with` was called inside another `with` of the same loan; pass on the \
                 reference that the outer call gave you"
            ),
            (None, _) => panic!(
                "`Loan::with` was called with nothing lent; run the tick inside `Loan::lend`, or \
                 use `try_with`"
            ),
        }
    }

    /// Calls `f` with the lent value, or returns `None` where [`with`](Self::with) would panic.
    pub fn try_with<R>(&self, f: impl FnOnce(&mut T) -> R) -> Option<R> {
        let Slot::Lent(mut pointer) = self.slot.get() else { return None };
        let _restore = Restore(&self.slot, self.slot.replace(Slot::InUse));
        // SAFETY: `lend` is still borrowing the target, and this is the only reference made from the
        // pointer until the guard puts it back. See the module's docs.
        Some(f(unsafe { pointer.as_mut() }))
    }
}

impl<T> Clone for Loan<T> {
    fn clone(&self) -> Self {
        Self { slot: self.slot.clone() }
    }
}

impl<T: 'static> Default for Loan<T> {
    fn default() -> Self {
        Self::new()
    }
}

impl<T> fmt::Debug for Loan<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Loan").field("lent", &!matches!(self.slot.get(), Slot::Empty)).finish()
    }
}

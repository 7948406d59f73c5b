//! The traits of every public type. Losing one breaks users, and gaining `Send` or `Sync` by
//! accident can be unsound. The compiler makes these checks.

use std::cell::Cell;
use std::error::Error;
use std::fmt::Debug;
use std::future::{Pending, Ready};
use std::marker::PhantomPinned;
use std::rc::Rc;
use std::task::{Context, Poll};

use framewise::*;
use futures::future::FusedFuture;
use futures::stream::{self, FusedStream};
use futures::task::LocalSpawn;
use static_assertions::{assert_impl_all, assert_not_impl_any};

/// Has none of the traits, to show which of them a wrapper needs from its parameter.
struct Awkward(#[expect(dead_code, reason = "only its type matters")] Rc<()>, PhantomPinned);

impl Future for Awkward {
    type Output = ();

    fn poll(self: std::pin::Pin<&mut Self>, _: &mut Context<'_>) -> Poll<()> {
        Poll::Pending
    }
}

macro_rules! local {
    ($($type:ty),+ $(,)?) => {$(
        assert_impl_all!($type: Debug, Unpin);
        assert_not_impl_any!($type: Send, Sync);
    )+};
}

macro_rules! shareable {
    ($($type:ty),+ $(,)?) => {$(
        assert_impl_all!($type: Debug, Unpin, Send, Sync);
    )+};
}

macro_rules! each {
    ($trait:path: $($type:ty),+) => {$(
        assert_impl_all!($type: $trait);
    )+};
}

type Condition = fn() -> bool;
type Items = stream::Empty<()>;

local!(Executor, Builder, Spawner, Group, Task<()>, Job<()>, Loan<()>);
local!(Join, YieldFrame, YieldIfNeeded, YieldNow, YieldSized, Sleep, Interval, Frames);
local!(WaitUntil<Condition>, Timeout<Ready<()>>, Paced<Items>);
local!(Tween, ForEachPaced<Awkward, Awkward>);

shareable!(Label, Pacer);
local!(Phase, PhaseWait, Broadcast<()>, BroadcastWait<()>, Subscription<()>);
local!(Semaphore, Acquire, Permit, Expedite<Ready<()>>);

shareable!(CostTable);
shareable!(Remote, RemoteTask<()>, ManualClock, Instant, Priority, Frame);
shareable!(FrameReport, SlowPoll, TaskInfo, TaskState, TaskError, TimedOut);

// A handle asks nothing of its result, and a condition is never pinned.
local!(Task<Awkward>, Job<Awkward>, Loan<Awkward>, WaitUntil<Awkward>);
local!(Broadcast<Awkward>, BroadcastWait<Awkward>, Subscription<Awkward>);
// A wrapper pins the future or stream inside it.
assert_not_impl_any!(Timeout<Awkward>: Unpin);
assert_not_impl_any!(Expedite<Awkward>: Unpin);
assert_not_impl_any!(Paced<stream::Once<Awkward>>: Unpin);
each!(Debug: Timeout<Awkward>, Paced<stream::Once<Awkward>>, RemoteTask<Awkward>);

// A result crosses threads once, and is never shared.
shareable!(RemoteTask<Cell<()>>);
assert_not_impl_any!(RemoteTask<Rc<()>>: Send, Sync);

each!(FusedFuture: Task<()>, Job<()>, RemoteTask<()>, Join, YieldFrame, YieldIfNeeded, YieldNow, YieldSized);
each!(FusedFuture: Sleep, WaitUntil<Condition>, Timeout<Pending<()>>);
each!(FusedStream: Interval, Frames, Paced<Items>);
each!(FusedFuture: ForEachPaced<std::iter::Empty<()>, fn(())>);
each!(FusedStream: Tween);
each!(Clone: Label, Pacer, TaskError);
each!(Error: TaskError, TimedOut);
each!(FusedFuture: PhaseWait, BroadcastWait<()>, Acquire, Expedite<Pending<()>>);
each!(FusedStream: Subscription<()>);
each!(Default: Phase, Broadcast<()>);
each!(Clone: Phase, Broadcast<()>, Semaphore, CostTable);
each!(LocalSpawn: Spawner);
each!(Default: Executor, ManualClock, Priority, Loan<Awkward>);
each!(Clone: Spawner, Remote, ManualClock, Loan<Awkward>, FrameReport, SlowPoll, TaskInfo);
each!(Copy: Priority, Frame, TaskState);

// Dropping one of these cancels, so each has one owner.
assert_not_impl_any!(Task<()>: Clone);
assert_not_impl_any!(Job<()>: Clone);
assert_not_impl_any!(RemoteTask<()>: Clone);
assert_not_impl_any!(Group: Clone);
assert_not_impl_any!(Permit: Clone);

#[test]
fn every_exported_type_is_listed_here() {
    let words = |text: &'static str| text.split(|c: char| !c.is_alphanumeric() && c != '_');
    let exports = include_str!("../src/lib.rs").split("\npub use ").skip(1);
    let types: Vec<_> = exports
        .flat_map(|export| words(export.split(';').next().unwrap_or_default()))
        .filter(|word| word.starts_with(char::is_uppercase))
        .collect();
    assert!(types.contains(&"Executor"), "the exports were not found");

    let listed: Vec<_> = include_str!("auto_traits.rs")
        .lines()
        .filter(|line| line.starts_with("local!") || line.starts_with("shareable!"))
        .flat_map(words)
        .collect();
    let missing: Vec<_> = types.iter().filter(|name| !listed.contains(name)).collect();
    assert!(missing.is_empty(), "add {missing:?} to `local!` or `shareable!`");
}

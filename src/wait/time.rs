//! Waits that game time ends.

use std::mem;
use std::pin::Pin;
use std::rc::Rc;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use futures::future::FusedFuture;
use futures::stream::{FusedStream, Stream};

use super::debug_wait;
use crate::base::{NEVER, Nanos};
use crate::core::Core;
use crate::core::turn::gate::{Cause, Gate};
use crate::time::clock::nanos;
use crate::time::timers::{Timer, nearly};

/// A delay that counts from its first poll, on the clock of the task that polls it.
pub(super) enum Alarm {
    Unset(Nanos),
    /// Like `Unset`, for a reading of the clock instead of a delay.
    Until(Nanos),
    /// It began late in a frame, and waits for its clock to move. Rare, so it takes no room.
    Late(Box<LateStart>),
    Set(Timer),
    Over,
}

/// A delay that must not count the part of the next delta that had passed before it began.
pub(super) struct LateStart {
    /// Due as soon as the clock has moved.
    timer: Timer,
    passed: Nanos,
    delay: Nanos,
}

impl Alarm {
    pub(super) fn new(delay: Duration) -> Self {
        Self::Unset(nearly(nanos(delay)))
    }

    pub(super) fn set(&mut self, core: &Core) -> Option<&mut Timer> {
        if let Self::Until(time) = *self {
            let clock = core.time();
            // A time that has passed is a delay of zero. A timer would count as ended by this frame,
            // and a `Critical` loop of those would never be stopped.
            *self = match time.saturating_sub(clock.now()) {
                _ if time == NEVER => Self::Unset(NEVER),
                0 => Self::Unset(0),
                delay => Self::Set(Timer::new(clock, delay)),
            };
        }
        // With no delay there is nothing to wait for, not even a frame.
        if let Self::Unset(delay @ 1..) = *self {
            let clock = core.time();
            *self = match core.already_passed(&clock) {
                0 => Self::Set(Timer::new(clock, delay)),
                passed => {
                    Self::Late(Box::new(LateStart { timer: Timer::new(clock, 1), passed, delay }))
                }
            };
        }
        if let Self::Late(late) = self
            && let Some(overdue) = late.timer.overdue_by()
            && let Self::Late(late) = mem::replace(self, Self::Over)
        {
            let LateStart { mut timer, passed, delay } = *late;
            // After a pause, or a new scale or delta, the clock has moved by less than was foreseen.
            timer.postpone(overdue.min(passed - 1).saturating_add(delay));
            *self = Self::Set(timer);
        }
        match self {
            Self::Late(late) => Some(&mut late.timer),
            Self::Set(timer) => Some(timer),
            _ => None,
        }
    }

    /// Waits for the time and then for the gate. Gives how long ago the time came.
    pub(super) fn poll(
        &mut self,
        gate: &mut Gate,
        core: &Rc<Core>,
        cx: &Context<'_>,
    ) -> Poll<Nanos> {
        let Some(timer) = self.set(core) else {
            return gate.pass(core, cx, Cause::Plain).map(|()| 0);
        };
        let Some(late) = timer.overdue_by() else {
            timer.arm(core.priority(), cx.waker());
            return gate.wait(core);
        };
        timer.disarm();
        gate.pass(core, cx, Cause::Timer(late)).map(|()| late)
    }
}

/// Waits for `duration` of game time, counted from the first poll.
///
/// Game time moves when a frame begins, so this ends in the first frame that begins at or after
/// its time. It follows the pause and the time scale of the task's [`Group`](crate::Group).
/// `Duration::MAX` never ends. **A duration of zero does not wait for a frame**: it only checks the
/// budget, like [`yield_if_needed`](crate::yield_if_needed).
///
/// A timer that is within a millionth of its length is due. So a second takes 60 frames of
/// `1 s / 60`, though rounding makes them a little shorter than that.
///
/// It counts from the start of the current frame. If the delta is measured and that was over two
/// frame periods ago, as after loading, it counts from now instead.
///
/// Each sleep is rounded up to a frame, so a loop of them drifts. For a steady beat, use
/// [`sleep_until`] or [`interval`].
///
/// ```
/// use std::time::Duration;
///
/// async fn fuse() {
///     framewise::sleep(Duration::from_millis(30)).await;
///     println!("boom");
/// }
/// # framewise::Executor::new().block_on(fuse());
/// ```
///
/// # Panics
///
/// If it is polled outside a task.
#[track_caller]
pub fn sleep(duration: Duration) -> Sleep {
    Sleep { gate: Gate::new(), alarm: Alarm::new(duration) }
}

/// Waits until the game time of the task's [`Group`](crate::Group) reaches `time`, on the scale of
/// [`Frame::time`](crate::Frame::time).
///
/// It ends in the first frame that begins at or after `time`, and never a moment before. The
/// rounding does not add up from one wait to the next, as it does with [`sleep`], so this suits a
/// timeline. A time that has already come does not wait for a frame, and only checks the budget.
/// `Duration::MAX` never comes.
///
/// ```
/// use framewise::{Executor, ManualClock, current_frame, sleep_until};
/// use std::time::Duration;
///
/// async fn drum() -> Duration {
///     let start = current_frame().time;
///     for beat in 1..=100 {
///         sleep_until(start + Duration::from_millis(110) * beat).await;
///     }
///     current_frame().time - start
/// }
///
/// let took = Executor::builder().manual_clock(ManualClock::new()).build().block_on(drum());
/// assert!((11_000..11_017).contains(&took.as_millis()));
/// ```
///
/// # Cancel safety
///
/// Dropping it loses nothing: a new one for the same time ends in the same frame. So it can be made
/// afresh in each pass of a `select_biased!` loop.
///
/// # Panics
///
/// If it is polled outside a task.
#[track_caller]
pub fn sleep_until(time: Duration) -> Sleep {
    Sleep { gate: Gate::new(), alarm: Alarm::Until(nanos(time)) }
}

/// The future of [`sleep`] and [`sleep_until`].
#[must_use = "a wait does nothing unless it is awaited"]
pub struct Sleep {
    gate: Gate,
    alarm: Alarm,
}

impl Future for Sleep {
    type Output = ();

    #[track_caller]
    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<()> {
        let Self { gate, alarm } = self.get_mut();
        let name = if matches!(alarm, Alarm::Until(_)) { "sleep_until" } else { "sleep" };
        ready!(Gate::in_task(name, gate.at(), |core| alarm.poll(gate, core, cx)));
        *alarm = Alarm::Over;
        Poll::Ready(())
    }
}

impl FusedFuture for Sleep {
    fn is_terminated(&self) -> bool {
        matches!(self.alarm, Alarm::Over)
    }
}

debug_wait!(Sleep, gate);

/// Gives an item every `period` of game time, counted from the first poll.
///
/// Each item is the number of periods since the previous one: 1, unless some were missed. So it
/// never drifts and never catches up in a burst. The stream never ends.
///
/// ```
/// use futures::StreamExt;
/// use std::time::Duration;
///
/// async fn regenerate(health: &mut u64) {
///     let mut pulses = framewise::interval(Duration::from_millis(10));
///     while *health < 100 && let Some(periods) = pulses.next().await {
///         *health += periods;
///     }
/// }
/// # framewise::Executor::new().block_on(regenerate(&mut 98));
/// ```
///
/// # Panics
///
/// If `period` is zero, or if it is polled outside a task.
#[track_caller]
pub fn interval(period: Duration) -> Interval {
    assert!(
        !period.is_zero(),
        "`interval` was given a period of zero; give it a longer one, or use `frames` for an item in every frame"
    );
    Interval { gate: Gate::new(), alarm: Alarm::new(period), period: nanos(period) }
}

/// The stream of [`interval`].
#[must_use = "a stream does nothing unless it is polled"]
pub struct Interval {
    gate: Gate,
    alarm: Alarm,
    period: Nanos,
}

impl Stream for Interval {
    type Item = u64;

    #[track_caller]
    fn poll_next(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Option<u64>> {
        let Self { gate, alarm, period } = self.get_mut();
        let late = ready!(Gate::in_task("interval", gate.at(), |core| alarm.poll(gate, core, cx)));
        let periods = late / *period + 1;
        if let Alarm::Set(timer) = alarm {
            timer.postpone(periods.saturating_mul(*period));
        }
        Poll::Ready(Some(periods))
    }
}

impl FusedStream for Interval {
    fn is_terminated(&self) -> bool {
        false
    }
}

debug_wait!(Interval, gate);

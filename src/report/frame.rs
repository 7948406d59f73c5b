//! What a tick did.

use std::fmt;
use std::panic::Location;
use std::time::Duration;

use crate::base::Line;
use crate::base::label::{Label, Place};
use crate::base::name::{Name, Who};

/// What one tick did.
///
/// `Display` gives one line for a log. It names the slowest turn and, if a task got nowhere because
/// its next step did not fit, that step.
///
/// ```
/// # let mut executor = framewise::Executor::new();
/// let report = executor.run_for(std::time::Duration::from_millis(2));
/// if !report.overrun.is_zero() {
///     eprintln!("{report}");
/// }
/// ```
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct FrameReport {
    /// The frame's number. The first frame is 1.
    pub frame: u64,
    /// How long the tick took.
    pub elapsed: Duration,
    /// How long after the deadline it returned. Zero when it was on time.
    pub overrun: Duration,
    /// How many turns it gave, those that dropped a cancelled task included.
    pub polls: usize,
    /// How much ready work is left over. Due timers and cancelled groups that have not been looked
    /// at yet count as at least one, so this is a lower bound that is zero only if nothing is left.
    /// For [`run_phase`](crate::Executor::run_phase), it counts only that phase's waiters.
    pub deferred: usize,
    /// How many failures it passed to the [failure hook](crate::Builder::on_failure).
    pub failures: usize,
    pub(crate) slowest: Option<SlowPoll>,
    pub(crate) held: Option<HeldStep>,
}

impl FrameReport {
    /// Returns the tick's longest turn, or `None` if it gave no turn.
    pub fn slowest(&self) -> Option<&SlowPoll> {
        self.slowest.as_ref()
    }
}

impl fmt::Display for FrameReport {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "frame {}: {:.2?}, ", self.frame, self.elapsed)?;
        if self.overrun.is_zero() {
            f.write_str("on time")?;
        } else {
            write!(f, "{:.2?} over", self.overrun)?;
        }
        write!(f, ", {} deferred", self.deferred)?;
        if self.failures > 0 {
            write!(f, ", {} failed", self.failures)?;
        }
        if let Some(slowest) = &self.slowest {
            write!(f, "; slowest: {slowest}")?;
        }
        let Some(HeldStep { name, label, spawned_at, at, expected }) = &self.held else {
            return Ok(());
        };
        f.write_str("; held back: ")?;
        write_task(f, name, spawned_at, label.as_ref())?;
        write!(f, " expects {expected:.2?} after {}", Place(at, label.as_ref()))
    }
}

/// A label stands for a place in a script, to whose author the line that spawned it means nothing.
fn write_task(
    f: &mut fmt::Formatter<'_>,
    name: &Name,
    spawned_at: Line,
    label: Option<&Label>,
) -> fmt::Result {
    match label {
        Some(_) => write!(f, "{name}"),
        None => write!(f, "{}", Who(name, spawned_at)),
    }
}

/// The costliest step that a tick held back, of those whose task got nowhere in the frame.
#[derive(Clone, Debug)]
pub(crate) struct HeldStep {
    pub(crate) name: Name,
    pub(crate) label: Option<Label>,
    pub(crate) spawned_at: Line,
    pub(crate) at: Line,
    pub(crate) expected: Duration,
}

/// The longest turn of a tick: whose it was, and which line to open.
#[derive(Clone, Debug)]
pub struct SlowPoll {
    pub(crate) name: Name,
    pub(crate) label: Option<Label>,
    pub(crate) spawned_at: Line,
    pub(crate) resumed_at: Line,
    pub(crate) duration: Duration,
}

impl SlowPoll {
    /// Returns the name from [`Spawner::with_name`](crate::Spawner::with_name).
    pub fn name(&self) -> Option<&str> {
        self.name.get()
    }

    /// Returns the line that spawned the task.
    pub fn spawned_at(&self) -> &'static Location<'static> {
        self.spawned_at
    }

    /// Returns the line of the await after which the slow code begins.
    ///
    /// If the turn passed several awaits, this is the one before its longest step. Where the await
    /// is not framewise's, it is the nearest known line, as for
    /// [`TaskInfo::waiting_at`](crate::TaskInfo::waiting_at).
    pub fn resumed_at(&self) -> &'static Location<'static> {
        self.resumed_at
    }

    /// Returns the [`Label`] that the task had at that await.
    pub fn label(&self) -> Option<&Label> {
        self.label.as_ref()
    }

    /// Returns how long the whole turn took.
    pub fn duration(&self) -> Duration {
        self.duration
    }
}

impl fmt::Display for SlowPoll {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write_task(f, &self.name, self.spawned_at, self.label())?;
        write!(f, " took {:.2?} after {}", self.duration, Place(self.resumed_at, self.label()))
    }
}

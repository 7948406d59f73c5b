//! A budget that follows what the rest of the frame costs.

use std::fmt;
use std::time::Duration;

/// The usual cost is taken from this many frames. More would lag behind a falling load.
const WINDOW: usize = 16;
/// The margin loses one part in this many in each frame.
const MARGIN_DECAY: u32 = 160;
/// One part in this many of the period is never given out. It covers noise that the window has
/// not shown, and the executor's own overrun.
const RESERVE: u32 = 32;
/// The default minimum is one part in this many of the period.
const MINIMUM: u32 = 16;
/// A frame that tops the forecast by more than one part in this many of the period is a spike.
const SPIKE: u32 = 8;
/// A spike is remembered for this many frames.
const SPIKE_MEMORY: u32 = 64;

/// Picks each frame's budget: the period, less what the rest of the frame is likely to need.
///
/// A fixed budget is too large in a busy scene and too small in a quiet one. Tell a `Pacer` what
/// the frame's other work cost, and it gives the executor most of what is left. It is plain
/// arithmetic: it reads no clock and needs no executor.
///
/// ```
/// use framewise::{Executor, Instant, Pacer};
/// use std::time::Duration;
/// # fn update_and_render() {}
/// # fn wait_for_display() {}
///
/// let mut executor = Executor::new();
/// let mut pacer = Pacer::new(Duration::from_secs(1) / 144);
/// for _ in 0..3 {
///     executor.run_for(pacer.budget());
///     let start = Instant::now();
///     update_and_render();
///     pacer.record(start.elapsed());
///     wait_for_display();
/// }
/// ```
///
/// The budget falls in the next frame when the load rises, and comes back within 16 frames when it
/// falls. The noisier the frames, the more it keeps free. One hitch lowers the budget for one frame.
/// A heavy frame that comes back within 64 is planned for, unless it leaves no room for the
/// [minimum](Self::with_bounds), as no budget could save that one. These numbers are current
/// behaviour, and may change.
#[derive(Clone)]
pub struct Pacer {
    period: Duration,
    min: Duration,
    max: Duration,
    /// What the next frame is expected to cost. `None` until the first `record`.
    forecast: Option<Duration>,
    /// The latest costs of frames that a budget could save, newest first.
    recent: [Duration; WINDOW],
    /// The most by which a frame has lately topped its forecast, spikes aside.
    margin: Duration,
    spike: Option<Spike>,
}

#[derive(Clone, Copy)]
struct Spike {
    cost: Duration,
    /// The smaller of this spike and the one before it, or zero if it came alone.
    repeated: Duration,
    age: u32,
}

impl Pacer {
    /// Creates a pacer for frames that are `period` apart, such as the display's refresh period.
    ///
    /// Until the first [`record`](Self::record), the budget is an eighth of the period.
    ///
    /// # Panics
    ///
    /// If `period` is zero.
    #[track_caller]
    pub fn new(period: Duration) -> Self {
        assert!(
            !period.is_zero(),
            "`Pacer::new` was given a period of zero; give it the time from one frame to the next, \
             such as `Duration::from_secs(1) / 60`"
        );
        Self {
            period,
            min: period / MINIMUM,
            max: period,
            forecast: None,
            recent: [Duration::ZERO; WINDOW],
            // Nothing is known of the noise yet.
            margin: period / (2 * SPIKE),
            spike: None,
        }
    }

    /// Keeps the budget between `min` and `max`. The defaults are a sixteenth of the period, and
    /// the period.
    ///
    /// The minimum keeps tasks moving in a scene that misses its frames anyway. With one of zero,
    /// only `Critical` and overdue steps run there.
    ///
    /// # Panics
    ///
    /// If `min` is above `max`.
    #[must_use]
    #[track_caller]
    pub fn with_bounds(self, min: Duration, max: Duration) -> Self {
        assert!(
            min <= max,
            "`Pacer::with_bounds` was given a minimum of {min:?}, above its maximum of {max:?}; \
             give the smaller bound first"
        );
        Self { min, max, ..self }
    }

    /// Takes what this frame's other work cost. Call it once a frame.
    ///
    /// Leave out the executor's ticks and the wait for the display. With either in, the frame looks
    /// fuller than it is, and the budget shrinks.
    pub fn record(&mut self, rest_of_frame: Duration) {
        self.margin -= self.margin / MARGIN_DECAY;
        self.spike = self
            .spike
            .filter(|spike| spike.age < SPIKE_MEMORY)
            .map(|spike| Spike { age: spike.age + 1, ..spike });
        // A frame that was lost whatever the budget says nothing of how much to keep free.
        if rest_of_frame < self.period.saturating_sub(self.min) {
            self.learn(rest_of_frame);
        }
        // The second largest, so that one hitch counts only while it is the latest frame.
        let mut costs = self.recent;
        let (_, &mut usual, _) = costs.select_nth_unstable(WINDOW - 2);
        self.forecast = Some(usual.max(rest_of_frame));
    }

    fn learn(&mut self, cost: Duration) {
        let excess = cost.saturating_sub(self.forecast.unwrap_or(cost));
        if excess > self.period / SPIKE {
            let repeated = self.spike.map_or(Duration::ZERO, |spike| spike.cost.min(cost));
            self.spike = Some(Spike { cost, repeated, age: 0 });
        } else {
            self.margin = self.margin.max(excess);
        }
        self.recent.rotate_right(1);
        self.recent[0] = cost;
    }

    /// Returns the budget for the next frame, to give to
    /// [`Executor::run_for`](crate::Executor::run_for).
    pub fn budget(&self) -> Duration {
        let spare = self.forecast.map_or(self.period / 8, |forecast| {
            let needed = self.spike.map_or(forecast, |spike| forecast.max(spike.repeated));
            let kept = self.margin + self.period / RESERVE;
            self.period.saturating_sub(needed).saturating_sub(kept)
        });
        spare.clamp(self.min, self.max)
    }
}

impl fmt::Debug for Pacer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Pacer")
            .field("period", &self.period)
            .field("bounds", &(self.min..=self.max))
            .field("budget", &self.budget())
            .finish_non_exhaustive()
    }
}

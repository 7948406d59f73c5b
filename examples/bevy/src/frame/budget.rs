//! The budget, and how the tick and the phases divide it.

use std::time::Duration;

use bevy_ecs::prelude::*;
use framewise::Pacer;

use super::FrameReports;

/// How long tasks may run in each frame, [phases](PhaseShares) included. A system may change it.
#[derive(Resource, Debug)]
pub struct Budget(pub Duration);

/// While this resource is there, its [`Pacer`] sets the [`Budget`] at the start of each frame, to the
/// time that the game's systems have been leaving.
///
/// ```
/// # use {bevy_app::App, std::time::Duration};
/// use framewise::Pacer;
/// use framewise_bevy::AdaptiveBudget;
///
/// let period = Duration::from_secs(1) / 144;
/// let outside_main = Duration::from_millis(1);
/// App::new().insert_resource(AdaptiveBudget(Pacer::new(period - outside_main)));
/// ```
///
/// The plugin times the `Main` schedule, from `First` to `Last`, and takes off what tasks used. It
/// cannot tell what follows from the wait for the display, so take that work off the period: window
/// events, extraction, and all of rendering if that is not pipelined.
#[derive(Resource, Debug)]
pub struct AdaptiveBudget(pub Pacer);

/// The most of the [`Budget`] that tasks may use in each phase. The default is a half for all of a
/// frame's runs of `FixedUpdate` together, and a quarter for `PostUpdate`.
///
/// The tick in `Update` gets whatever the phases did not use. As `PostUpdate` comes after it, what
/// that phase used is taken from the next frame's tick. So a frame passes the budget by as much as
/// its `PostUpdate` tasks took longer than in the frame before.
#[derive(Resource, Clone, Copy, Debug, PartialEq)]
pub struct PhaseShares {
    fixed_update: f64,
    post_update: f64,
}

impl PhaseShares {
    /// Sets both shares, as fractions of the budget.
    ///
    /// # Panics
    ///
    /// If either is negative or NaN, or if they add up to more than 1.
    #[track_caller]
    pub fn new(fixed_update: f64, post_update: f64) -> Self {
        assert!(
            fixed_update >= 0.0 && post_update >= 0.0 && fixed_update + post_update <= 1.0,
            "`PhaseShares::new` was given {fixed_update} and {post_update}; give fractions of the \
             budget that add up to at most 1, such as 0.5 and 0.25"
        );
        Self { fixed_update, post_update }
    }
}

impl Default for PhaseShares {
    fn default() -> Self {
        Self::new(0.5, 0.25)
    }
}

/// A phase needs an `Instant` for its deadline, which `Duration::MAX` would overflow.
const LONGEST_PHASE: Duration = Duration::from_secs(24 * 60 * 60);

fn share_of_budget(world: &World, share: f64) -> Duration {
    world.resource::<Budget>().0.min(LONGEST_PHASE).mul_f64(share)
}

pub(super) fn left_for_fixed_update(world: &World) -> Duration {
    share_of_budget(world, world.resource::<PhaseShares>().fixed_update)
        .saturating_sub(world.resource::<FrameReports>().in_fixed_update())
}

pub(super) fn left_for_post_update(world: &World) -> Duration {
    share_of_budget(world, world.resource::<PhaseShares>().post_update)
}

pub(crate) fn left_for_tick(world: &mut World) -> Duration {
    // An app that runs its schedules without `Main` would otherwise be charged for every phase so far.
    let mut reports = world.resource_mut::<FrameReports>();
    if reports.update.is_some() {
        reports.begin_frame();
    }
    match world.resource::<Budget>().0 {
        // To the executor this means no deadline, which must stay exact.
        Duration::MAX => Duration::MAX,
        budget => budget.saturating_sub(world.resource::<FrameReports>().in_phases_before_tick()),
    }
}

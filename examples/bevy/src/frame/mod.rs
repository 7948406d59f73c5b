//! A frame's time: how much tasks get, where they get it, and what they did with it.

mod budget;
mod diagnostics;
mod phases;
mod reports;

use bevy_app::prelude::*;
use bevy_ecs::prelude::*;
use framewise::{Executor, Instant};

use crate::{FramewiseTick, wait};

pub(crate) use budget::left_for_tick;
pub use budget::{AdaptiveBudget, Budget, PhaseShares};
pub use diagnostics::FramewiseDiagnosticsPlugin;
pub(crate) use phases::Phases;
pub use reports::{FrameReports, LastTick};

/// When the frame began, on the executor's clock.
#[derive(Resource)]
struct Began(Instant);

pub(crate) fn build(app: &mut App) {
    app.init_non_send::<Phases>()
        .init_resource::<PhaseShares>()
        .init_resource::<LastTick>()
        .init_resource::<FrameReports>()
        // In `Main`, so that all of `First` and `Last` lie between the two.
        .add_systems(Main, (begin.before(Main::run_main), end.after(Main::run_main)))
        .add_systems(FixedUpdate, phases::fixed_update.in_set(FramewiseTick))
        .add_systems(PostUpdate, phases::post_update.in_set(FramewiseTick));
}

/// The first frame is not timed, as it holds the `Startup` schedules.
fn begin(world: &mut World, mut started: Local<bool>) {
    world.resource_mut::<FrameReports>().begin_frame();
    if let Some(adaptive) = world.get_resource::<AdaptiveBudget>() {
        let budget = adaptive.0.budget();
        world.resource_mut::<Budget>().0 = budget;
    }
    if std::mem::replace(&mut *started, true)
        && let Some(now) = now(world)
    {
        world.insert_resource(Began(now));
    }
}

pub(crate) fn end(world: &mut World) {
    // A run condition may keep tasks from running for longer than Bevy keeps a message.
    wait::relay_messages(world);

    let (Some(began), Some(now)) = (world.get_resource::<Began>(), now(world)) else { return };
    let frame = now.saturating_duration_since(began.0);
    let rest = frame.saturating_sub(world.resource::<FrameReports>().elapsed());
    if let Some(mut adaptive) = world.get_resource_mut::<AdaptiveBudget>() {
        adaptive.0.record(rest);
    }
}

fn now(world: &World) -> Option<Instant> {
    world.get_non_send::<Executor>().map(Executor::now)
}

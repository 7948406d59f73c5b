//! Running the tasks that wait for `FixedUpdate` and `PostUpdate`.

use std::time::Duration;

use bevy_ecs::prelude::*;
use framewise::{FrameReport, Phase};

use super::{FrameReports, budget};
use crate::run_tasks;

#[derive(Default)]
pub(crate) struct Phases {
    pub(crate) fixed_update: Phase,
    pub(crate) post_update: Phase,
    /// A task may be waiting for `fixed_update`, which a `Phase` does not tell.
    pub(crate) wants_fixed_update: bool,
}

pub(super) fn fixed_update(world: &mut World) {
    let mut phases = world.non_send_mut::<Phases>();
    phases.wants_fixed_update = false;
    let phase = phases.fixed_update.clone();
    let report = run(world, &phase, budget::left_for_fixed_update(world));
    if report.as_ref().is_none_or(|report| report.deferred > 0) {
        world.non_send_mut::<Phases>().wants_fixed_update = true;
    }
    world.resource_mut::<FrameReports>().fixed_update.extend(report);
}

pub(super) fn post_update(world: &mut World) {
    let phase = world.non_send::<Phases>().post_update.clone();
    let report = run(world, &phase, budget::left_for_post_update(world));
    world.resource_mut::<FrameReports>().post_update = report;
}

fn run(world: &mut World, phase: &Phase, time: Duration) -> Option<FrameReport> {
    run_tasks(world, |executor| executor.run_phase(phase, executor.now() + time))
}

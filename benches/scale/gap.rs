//! Whether small work still gets the end of a frame, when a long queue of large steps does not fit.

use std::time::Duration;

use framewise::Priority;

use crate::rig::{BUDGET, Done, Figures, Rig, SMALL_STEP, grind, spin};

/// One fits a frame and two do not, so every frame has a gap.
const LARGE_STEP: Duration = Duration::from_micros(1_100);
const FRAMES: u32 = 150;

/// Returns the share of the budget that a `Low` grinder gets behind so many queued tasks.
pub fn behind(queued: usize) -> (f64, Figures) {
    let (mut rig, steps) = (Rig::new(), Done::default());
    (0..queued).for_each(|_| rig.executor.spawn(async { spin(LARGE_STEP) }).detach());
    rig.executor.spawner().with_priority(Priority::Low).spawn(grind(steps.clone())).detach();
    // A kind of step must be seen before it can be held back, and that is not what is measured.
    (0..3).for_each(|_| drop(rig.executor.run_for(BUDGET)));

    let before = steps.get();
    (0..FRAMES).for_each(|_| drop(rig.frame()));
    let ground = SMALL_STEP * (steps.get() - before) as u32;
    (ground.div_duration_f64(BUDGET * FRAMES), rig.figures)
}

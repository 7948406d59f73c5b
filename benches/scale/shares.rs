//! Loads under shares of the time.

use framewise::Priority;

use crate::rig::{Done, Figures, Rig, grind};
use crate::tasks::{each_frame, in_groups};

/// The minimums add up to half of the time, and each group soon meets its maximum.
pub fn many(tasks: usize) -> Figures {
    const GROUPS: usize = 1_000;
    let mut rig = Rig::new();
    let groups = in_groups(&rig.executor.spawner(), tasks, tasks / GROUPS, |group| {
        group.spawn_detached(each_frame(rig.done.clone()));
    });
    for group in &groups {
        group.set_min_share(0.5 / GROUPS as f64);
        group.set_max_share(2.0 / GROUPS as f64);
    }
    rig.settle();
    (0..2).for_each(|_| rig.complete(tasks));
    rig.figures
}

/// A `High` task wants all the time, so these run only because of their share.
pub fn one(tasks: usize) -> Figures {
    let mut rig = Rig::new();
    let parent = rig.executor.group();
    let _groups = in_groups(&parent.spawner(), tasks, 10, |group| {
        group.spawn_detached(each_frame(rig.done.clone()));
    });
    rig.settle();
    rig.call(|| parent.set_min_share(0.5));
    rig.executor.spawner().with_priority(Priority::High).spawn(grind(Done::default())).detach();
    (0..2).for_each(|_| rig.complete(tasks));
    rig.figures
}

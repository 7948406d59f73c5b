//! Groups divide the time, and tasks lend their priority.

mod busy;
mod expedite;
mod maximum;
mod minimum;
#[path = "../support/panics.rs"]
mod panics;
#[path = "../support/mod.rs"]
mod support;
#[path = "../support/workers.rs"]
mod workers;

use std::ops::RangeInclusive;

use framewise::Group;
use panics::rejects;
use support::{BUDGET, Game, late};

/// Runs `frames`, nearly all on time, and returns the part of their budget that each group used.
#[track_caller]
fn shares<const N: usize>(game: &mut Game, frames: u32, groups: [&Group; N]) -> [f64; N] {
    let before = groups.map(Group::busy);
    let late = late(&game.frames(frames as usize));
    assert!(late <= 0.01, "{late} of the frames were late");
    std::array::from_fn(|i| (groups[i].busy() - before[i]).div_duration_f64(BUDGET * frames))
}

#[track_caller]
fn assert_within(range: RangeInclusive<f64>, share: f64, case: impl std::fmt::Debug) {
    assert!(range.contains(&share), "{case:?}: {share:.3} is outside {range:?}");
}

#[test]
fn a_share_outside_zero_to_one_is_refused_and_changes_nothing() {
    let mut game = Game::new();
    let group = game.group();
    group.set_max_share(0.5);
    for share in [-0.1, 1.000_001, 30.0, f64::NAN, f64::INFINITY] {
        let given = share.to_string();
        rejects(&["`set_min_share`", &given, "0", "1"], || group.set_min_share(share));
        rejects(&["`set_max_share`", &given, "0", "1"], || group.set_max_share(share));
    }
    game.grinder(&group.spawner(), support::us(50));
    assert_within(0.47..=0.53, shares(&mut game, 100, [&group])[0], "after the refusals");
}

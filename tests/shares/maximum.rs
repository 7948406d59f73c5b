//! A group gets no more than its maximum share.

use std::future::pending;
use std::time::Duration;

use framewise::{Phase, Priority, spawn_blocking};

use crate::support::*;
use crate::{assert_within, shares};

#[test]
fn a_maximum_holds_in_an_idle_game_for_steps_of_any_size() {
    for maximum in [0.25, 0.05, 0.55] {
        for (tasks, step) in [(1, 1), (1, 50), (1, 1_200), (40, 50), (5, 1_200)] {
            let mut game = Game::new();
            let group = game.group();
            group.set_max_share(maximum);
            (0..tasks).for_each(|_| drop(game.grinder(&group.spawner(), us(step))));
            let [share] = shares(&mut game, 200, [&group]);
            assert_within(maximum - 0.03..=maximum + 0.02, share, (maximum, tasks, step));
        }
    }
}

#[test]
fn what_a_maximum_keeps_from_high_tasks_goes_to_low_ones() {
    let mut game = Game::new();
    let (capped, others) = (game.group(), game.group());
    capped.set_max_share(0.25);
    game.grinder(&capped.spawner().with_priority(Priority::High), us(50));
    game.grinder(&others.spawner().with_priority(Priority::Low), us(50));
    let [capped, others] = shares(&mut game, 200, [&capped, &others]);
    assert_within(0.22..=0.27, capped, "capped");
    assert_within(0.72..=0.78, others, "the others");
}

#[test]
fn a_maximum_beats_a_minimum_of_the_same_group_or_of_one_below() {
    for depth in 0..3 {
        let mut game = Game::new();
        let mut nest = vec![game.group()];
        (0..depth).for_each(|parent| nest.push(nest[parent].spawner().group()));
        nest[0].set_max_share(0.25);
        nest[depth].set_min_share(0.6);
        game.grinder(&nest[depth].spawner(), us(50));
        assert_within(0.22..=0.27, shares(&mut game, 100, [&nest[0]])[0], depth);
        game.grinder(&game.at(Priority::High), us(50));
        assert_within(0.22..=0.27, shares(&mut game, 100, [&nest[0]])[0], (depth, "under load"));
    }
}

#[test]
fn a_task_counts_toward_the_maximum_of_every_group_above_it() {
    let mut game = Game::new();
    let parent = game.group();
    let (small, large) = (parent.spawner().group(), parent.spawner().group());
    parent.set_max_share(0.5);
    small.set_max_share(0.1);
    large.set_max_share(0.9);
    game.grinder(&small.spawner(), us(50));
    game.grinder(&large.spawner(), us(50));
    let [parent, small] = shares(&mut game, 200, [&parent, &small]);
    assert_within(0.47..=0.52, parent, "the parent");
    assert_within(0.07..=0.12, small, "the child");
}

#[test]
fn an_idle_spell_does_not_save_up_time_beyond_the_maximum() {
    let mut game = Game::new();
    let group = game.group();
    group.set_max_share(0.25);
    game.frames(600);
    game.grinder(&group.spawner(), us(50));
    assert_within(0.2..=0.35, shares(&mut game, 10, [&group])[0], "just after");
}

#[test]
fn a_maximum_of_zero_stops_a_group_until_it_is_lifted_but_not_its_clean_up() {
    let mut game = Game::new();
    let group = game.group();
    group.set_max_share(0.0);
    let steps = game.grinder(&group.spawner(), us(50));
    let cancelled = group.spawner().spawn(pending::<()>());
    cancelled.cancel();
    assert!(game.frames(50).iter().all(|report| report.deferred > 0));
    assert_eq!((steps.get(), cancelled.is_finished()), (0, true));
    group.set_max_share(1.0);
    assert_eq!(shares(&mut game, 10, [&group]), [1.0]);
}

#[test]
fn critical_turns_are_charged_but_never_refused() {
    for (critical, left) in [(300, 0.1), (800, 0.0)] {
        let mut game = Game::new();
        let group = game.group();
        let rest = group.spawner().group();
        group.set_max_share(0.25);
        let camera =
            game.per_frame(&group.spawner().with_priority(Priority::Critical), us(critical));
        game.grinder(&rest.spawner(), us(50));
        assert_within(left - 0.03..=left + 0.03, shares(&mut game, 200, [&rest])[0], critical);
        assert_eq!(camera.get(), 200);
    }
}

#[test]
fn phase_turns_are_charged_but_never_refused() {
    let (mut game, physics, moves) = (Game::new(), Phase::new(), Counter::default());
    let group = game.group();
    group.set_max_share(0.25);
    let (clock, phase, count) = (game.clock.clone(), physics.clone(), moves.clone());
    group.spawn_detached(async move {
        loop {
            phase.wait().await;
            clock.advance(us(900));
            count.add();
        }
    });
    game.frame();
    let steps = game.grinder(&group.spawner(), us(50));
    for _ in 0..100 {
        game.executor.run_phase(&physics, game.clock.now() + ms(1));
        game.frame();
    }
    assert_eq!(moves.get(), 100);
    assert!(steps.get() <= 50, "the phase has used the group's time, yet: {steps:?}");
}

#[test]
fn a_share_is_a_part_of_every_tick_that_has_a_deadline() {
    let mut game = Game::new();
    let group = game.group();
    group.set_max_share(0.25);
    game.grinder(&group.spawner(), us(50));
    for _ in 0..100 {
        game.run_for(ms(1));
        game.executor.resume_until(game.clock.now() + ms(3));
    }
    assert_within(0.22..=0.27, group.busy().div_duration_f64(ms(400)), "frames and resumes");
}

#[test]
fn flushes_and_ticks_with_no_deadline_ignore_a_maximum() {
    for maximum in [0.0, 0.1] {
        let mut game = Game::new();
        let (group, clock) = (game.group(), game.clock.clone());
        group.set_max_share(maximum);
        group.spawn_detached(async move {
            for _ in 0..5 {
                spawn_blocking(|| ()).await;
                clock.advance(ms(10));
            }
        });
        assert!(game.executor.flush_until(game.clock.now() + ms(100)));
        assert!(group.is_empty(), "{maximum}");
        group.spawn_detached(game.work(100, ms(1)));
        game.frame_with(Duration::MAX);
        assert!(group.is_empty(), "{maximum}");
    }
}

#[test]
fn time_used_while_shares_were_ignored_is_no_debt() {
    let mut game = Game::new();
    let group = game.group();
    group.set_max_share(0.25);
    group.spawn_detached(game.work(1_000, ms(1)));
    game.frame_with(Duration::MAX);
    game.grinder(&group.spawner(), us(50));
    assert_within(0.2..=0.3, shares(&mut game, 30, [&group])[0], "after loading");
}

#[test]
fn a_maximum_that_is_set_later_reaches_groups_below_that_have_shares_already() {
    let mut game = Game::new();
    let parent = game.group();
    let middle = parent.spawner().group();
    let children = [parent.spawner().group(), middle.spawner().group(), middle.spawner().group()];
    for child in &children {
        child.set_max_share(0.3);
        game.grinder(&child.spawner(), us(50));
    }
    game.frames(20);
    parent.set_max_share(0.2);
    game.frames(2);
    let [parent] = shares(&mut game, 200, [&parent]);
    assert_within(0.17..=0.22, parent, "the parent");
}

//! A group with ready work gets its minimum share.

use framewise::{Priority, sleep, yield_if_needed};

use crate::support::*;
use crate::{assert_within, shares};

#[test]
fn scripts_in_child_groups_get_their_parents_minimum_beside_any_streaming() {
    for (minimum, priority) in [
        (0.3, Priority::Normal),
        (0.3, Priority::High),
        (0.1, Priority::High),
        (0.7, Priority::Normal),
    ] {
        let mut game = Game::new();
        let (ai, streaming) = (game.group(), game.group());
        ai.set_min_share(minimum);
        let villagers: Vec<_> = (0..500).map(|_| ai.spawner().group()).collect();
        let scripts: Vec<_> =
            villagers.iter().map(|v| game.grinder(&v.spawner(), us(20))).collect();
        for _ in 0..2_000 {
            game.grinder(&streaming.spawner().with_priority(priority), us(100));
        }
        game.frames(10);
        let [ai, streaming] = shares(&mut game, 700, [&ai, &streaming]);
        assert_within(minimum - 0.03..=minimum + 0.05, ai, (minimum, priority));
        assert_within(0.95..=1.0, ai + streaming, (minimum, priority));
        assert!(scripts.iter().all(|steps| steps.get() > 0), "{minimum}, {priority:?}");
    }
}

#[test]
fn a_minimum_is_kept_for_steps_of_any_size_that_fits_a_frame() {
    for step in [1, 50, 500, 1_200, 1_900] {
        let mut game = Game::new();
        let group = game.group();
        group.set_min_share(0.25);
        game.grinder(&group.spawner().with_priority(Priority::Low), us(step));
        game.grinder(&game.at(Priority::High), us(50));
        game.frames(30);
        assert_within(0.22..=0.3, shares(&mut game, 200, [&group])[0], step);
    }
}

#[test]
fn a_minimum_serves_systems_and_new_tasks_as_well_as_grinders() {
    let mut game = Game::new();
    let group = game.group();
    group.set_min_share(0.3);
    game.grinder(&game.at(Priority::High), us(50));
    let (system, started) = (game.per_frame(&group.spawner(), us(100)), Counter::default());
    for _ in 0..100 {
        let (clock, started) = (game.clock.clone(), started.clone());
        group.spawn_detached(async move {
            clock.advance(us(100));
            started.add();
        });
        game.frame();
    }
    assert!(system.get() >= 95 && started.get() >= 95, "{system:?}, {started:?}");
}

#[test]
fn a_minimum_is_a_floor_and_not_a_bonus() {
    for (inside, outside, minimum, expected) in
        [(1, 1, 0.3, 0.5), (3, 1, 0.5, 0.75), (1, 9, 0.3, 0.3)]
    {
        let mut game = Game::new();
        let group = game.group();
        group.set_min_share(minimum);
        (0..inside).for_each(|_| drop(game.grinder(&group.spawner(), us(10))));
        (0..outside).for_each(|_| drop(game.grinder(&game.spawner(), us(10))));
        let [share] = shares(&mut game, 200, [&group]);
        assert_within(expected - 0.05..=expected + 0.05, share, (inside, outside, minimum));
    }
}

#[test]
fn time_that_a_group_leaves_goes_to_others_and_is_not_saved_up() {
    for (asleep, priority) in [(600, Priority::Normal), (600, Priority::Low), (30, Priority::Low)] {
        let mut game = Game::new();
        let (group, others, clock) = (game.group(), game.group(), game.clock.clone());
        group.set_min_share(0.5);
        let _task = group.spawner().with_priority(priority).spawn(async move {
            sleep(PERIOD * asleep).await;
            loop {
                clock.advance(us(50));
                yield_if_needed().await;
            }
        });
        game.grinder(&others.spawner(), us(50));
        assert_within(0.99..=1.0, shares(&mut game, asleep, [&others])[0], (asleep, priority));
        for window in 0..10 {
            let [share] = shares(&mut game, 4, [&others]);
            assert_within(0.35..=0.65, share, (asleep, priority, window));
        }
    }
}

#[test]
fn a_pause_saves_nothing_up_either() {
    let mut game = Game::new();
    let (group, others) = (game.group(), game.group());
    group.set_min_share(0.5);
    game.grinder(&group.spawner(), us(50));
    game.grinder(&others.spawner().with_priority(Priority::High), us(50));
    game.frames(10);
    group.pause();
    assert_eq!(shares(&mut game, 200, [&group, &others]), [0.0, 1.0]);
    group.resume();
    for window in 0..5 {
        assert_within(0.35..=0.65, shares(&mut game, 4, [&others])[0], window);
    }
}

#[test]
fn time_used_while_nobody_else_wanted_it_is_not_held_against_a_minimum() {
    let mut game = Game::new();
    let group = game.group();
    group.set_min_share(0.3);
    game.grinder(&group.spawner(), us(50));
    assert_eq!(shares(&mut game, 300, [&group]), [1.0]);
    game.grinder(&game.at(Priority::High), us(50));
    game.frames(5);
    assert_within(0.25..=0.35, shares(&mut game, 20, [&group])[0], "once there is a rival");
}

#[test]
fn minimums_that_add_up_to_more_than_all_are_scaled_down() {
    for (first, second) in [(0.8, 0.4), (1.0, 1.0), (0.3, 0.9)] {
        for rival in [false, true] {
            let mut game = Game::new();
            let groups = [first, second].map(|minimum| {
                let group = game.group();
                group.set_min_share(minimum);
                game.grinder(&group.spawner(), us(50));
                group
            });
            if rival {
                game.grinder(&game.at(Priority::High), us(50));
            }
            let [a, b] = shares(&mut game, 200, groups.each_ref());
            let expected = first / (first + second);
            assert_within(expected - 0.03..=expected + 0.03, a, (first, second, rival));
            assert_within(0.95..=1.0, a + b, (first, second, rival));
        }
    }
}

#[test]
fn a_childs_time_counts_toward_its_parents_minimum() {
    let mut game = Game::new();
    let parent = game.group();
    let child = parent.spawner().group();
    parent.set_min_share(0.4);
    child.set_min_share(0.3);
    game.grinder(&child.spawner().with_priority(Priority::Low), us(50));
    game.grinder(&parent.spawner(), us(50));
    game.grinder(&game.at(Priority::High), us(50));
    let [parent, child] = shares(&mut game, 200, [&parent, &child]);
    assert_within(0.37..=0.45, parent, "the parent");
    assert_within(0.27..=0.35, child, "the child");
}

#[test]
fn a_minimum_can_be_given_to_tasks_that_are_queued_and_taken_away_again() {
    let mut game = Game::new();
    let group = game.group();
    let child = group.spawner().group();
    (0..50).for_each(|_| drop(game.grinder(&child.spawner(), us(50))));
    game.grinder(&game.at(Priority::High), us(50));
    assert_within(0.0..=0.01, shares(&mut game, 50, [&group])[0], "before");
    for minimum in [0.4, 0.1, 0.0] {
        group.set_min_share(minimum);
        game.frames(10);
        let [share] = shares(&mut game, 100, [&group]);
        assert_within(minimum - 0.03..=minimum + 0.03, share, minimum);
    }
}

#[test]
fn a_minimum_starts_no_step_after_the_deadline() {
    let mut game = Game::new();
    let group = game.group();
    group.set_min_share(1.0);
    game.per_frame(&game.at(Priority::Critical), BUDGET);
    let steps = game.grinder(&group.spawner(), us(50));
    game.frames(90);
    assert!((9..=12).contains(&steps.get()), "only overdue steps may run: {steps:?}");
}

#[test]
fn a_group_that_lives_on_its_minimum_leaves_the_overdue_steps_to_the_rest_of_its_priority() {
    let mut game = Game::new();
    let group = game.group();
    group.set_min_share(0.3);
    game.grinder(&group.spawner().with_priority(Priority::Low), us(50));
    game.grinder(&game.spawner(), us(50));
    let steps = game.grinder(&game.at(Priority::Low), us(50));
    game.frames(180);
    assert!(steps.get() >= 10, "{steps:?}");
}

#[test]
fn with_no_time_but_for_forced_turns_a_group_with_a_share_still_gets_its_part() {
    for rival in [Priority::High, Priority::Critical] {
        let mut game = Game::new();
        let group = game.group();
        group.set_min_share(0.1);
        let steps = game.grinder(&group.spawner().with_priority(Priority::High), us(300));
        game.grinder(&game.at(rival), us(100));
        (0..900).for_each(|_| drop(game.frame_with(us(0))));
        assert!(steps.get() >= 20, "beside {rival:?}: {steps:?}");
    }
}

#[test]
fn inside_a_share_systems_that_fill_it_still_leave_a_grinder_its_part() {
    let mut game = Game::new();
    let group = game.group();
    group.set_min_share(0.5);
    for _ in 0..50 {
        game.per_frame(&group.spawner(), us(50));
    }
    let grinder = game.grinder(&group.spawner(), us(50));
    game.frames(200);
    let part = (us(50) * grinder.get() as u32).div_duration_f64(BUDGET * 200);
    assert_within(0.08..=0.2, part, "the grinder");
}

#[test]
fn a_step_beyond_the_budget_in_a_group_with_a_minimum_waits_no_longer_for_a_short_slice() {
    let steps_with = |slice| {
        let mut game = Game::new();
        let group = game.group();
        group.set_min_share(0.1);
        let steps = game.grinder(&group.spawner().with_time_slice(slice), ms(3));
        game.grinder(&game.spawner(), us(300));
        game.frames(200);
        steps.get()
    };
    let (short, usual) = (steps_with(us(1)), steps_with(us(250)));
    assert!(short >= 15 && usual >= 15, "{short}, {usual}");
}

#[test]
fn a_task_keeps_its_overdue_step_whenever_its_group_gets_a_share() {
    let steps_by_frame = |shared_from: usize| {
        let mut game = Game::with(|builder| builder.overdue_after(0));
        let group = game.group();
        let steps = game.grinder(&group.spawner(), us(300));
        game.frame();
        _ = [Priority::High, Priority::Low].map(|rival| game.grinder(&game.at(rival), us(300)));
        let frame = |index| {
            if index == shared_from {
                group.set_min_share(0.1);
            }
            game.frame_with(us(0));
            steps.take()
        };
        Vec::from_iter((0..30).map(frame))
    };
    for shared_from in 0..12 {
        assert_eq!(steps_by_frame(shared_from), steps_by_frame(usize::MAX), "{shared_from}");
    }
}

#[test]
fn a_critical_grinder_does_not_cost_a_new_task_its_overdue_step() {
    let mut game = Game::new();
    let group = game.at(Priority::High).group();
    group.set_min_share(0.1);
    game.grinder(&group.spawner(), us(1_500));
    game.grinder(&game.at(Priority::Critical), us(100));
    game.frames(3);
    (0..40).for_each(|_| _ = game.frame_with(us(0)));
    let task = game.at(Priority::High).spawn(async {});
    (0..30).for_each(|_| _ = game.frame_with(us(0)));
    assert!(task.is_finished());
}

#[test]
fn minimums_that_take_the_whole_tick_lose_only_the_usual_overdue_steps_to_others() {
    let mut game = Game::new();
    // The first would fit most gaps, but is expected to cost as much as the others from its line.
    let specs = [(Priority::Normal, 0.0, 66), (Priority::Low, 0.8, 84), (Priority::Low, 0.3, 100)];
    let [(outsider, _), ..] = &specs.map(|(priority, share, step)| {
        let group = game.at(priority).group();
        group.set_min_share(share);
        (game.grinder(&group.spawner(), us(step)), group)
    });
    game.frames(180);
    assert_within(18.0..=22.0, outsider.get() as f64, "the steps outside the shares");
}

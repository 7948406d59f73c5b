//! A step waits only where waiting can buy it room.

use std::future::pending;
use std::time::Duration;

use framewise::{Broadcast, Phase, Priority, sleep, spawn_blocking};
use futures::StreamExt;

use crate::longest_freeze;
use crate::support::*;

#[test]
fn steps_beyond_the_budget_run_as_often_as_it_allows_on_average() {
    for (cost, limit) in [(us(2_100), 240), (ms(10), 1_100)] {
        let mut game = Game::new();
        let (updates, uploads) = (game.per_frame(&game.at(Priority::High), us(5)), game.group());
        for _ in 0..200 {
            let clock = game.clock.clone();
            uploads.spawn_detached(async move {
                spawn_blocking(|| ()).await;
                clock.advance(cost);
            });
        }
        let frames = game.frames_until(limit, || uploads.is_empty());
        assert!(updates.get() * 100 >= frames * 95, "{cost:?}: {updates:?} in {frames} frames");
        assert!(cost * 200 <= BUDGET * (frames as u32 + 6), "{cost:?}: only {frames} frames");
    }
}

#[test]
fn such_a_step_goes_after_its_own_priority_and_only_in_a_frame_with_little_else() {
    for (system, priority, steps) in [
        (990, Priority::Normal, 47..=53),
        (1_000, Priority::Normal, 10..=12),
        (10, Priority::Low, 10..=12),
    ] {
        let mut game = Game::new();
        let updates = game.per_frame(&game.spawner(), us(system));
        let large = game.grinder(&game.at(priority), us(2_020));
        game.frames(20);
        updates.take();
        large.take();
        game.frames(100);
        assert!(steps.contains(&large.get()), "{system}, {priority:?}: {large:?}");
        assert!(updates.get() == 100 || large.get() <= 12, "{system}, {priority:?}: {updates:?}");
    }
}

#[test]
fn such_a_step_runs_in_every_frame_when_it_is_alone_whatever_it_waits_for() {
    for priority in [Priority::Normal, Priority::Low] {
        let (mut game, steps) = (Game::new(), Counter::default());
        let (clock, count) = (game.clock.clone(), steps.clone());
        let _task = game.at(priority).spawn(async move {
            loop {
                sleep(ms(1)).await;
                clock.advance(ms(10));
                count.add();
            }
        });
        game.frames(101);
        assert_eq!(steps.get(), 100, "{priority:?}");
    }
}

#[test]
fn a_short_tick_does_not_start_a_step_that_a_frame_has_room_for() {
    let betweens: [fn(&mut Game); 3] = [
        |_| {},
        |game| drop(game.executor.run_phase(&Phase::new(), game.clock.now() + us(500))),
        |game| assert!(game.executor.flush_until(game.clock.now() + us(500))),
    ];
    for between in betweens {
        let (mut game, event, handled) = (Game::new(), Broadcast::new(), Counter::default());
        let (mut events, clock, count) = (event.subscribe(), game.clock.clone(), handled.clone());
        let _task = game.spawn(async move {
            while events.next().await.is_some() {
                clock.advance(us(1_500));
                count.add();
            }
        });
        for round in 0..30 {
            game.frames(3);
            between(&mut game);
            event.emit(());
            let report = game.executor.resume_until(game.clock.now() + us(300));
            assert!(report.overrun.is_zero() || round == 0, "round {round}");
        }
        assert_eq!(handled.get(), 29);
    }
}

#[test]
fn with_a_budget_that_swings_a_step_waits_for_a_frame_with_room() {
    let (mut game, mut rng) = (Game::new(), fastrand::Rng::with_seed(3));
    let steps = game.grinder(&game.spawner(), us(1_500));
    let reports = Vec::from_iter((0..2_000).map(|_| game.frame_with(us(rng.u64(200..4_000)))));
    assert!(late(&reports) <= 0.002, "{}", late(&reports));
    assert!(steps.get() >= 1_700, "{steps:?}");
}

#[test]
fn once_the_budget_has_fallen_for_good_a_lone_step_runs_in_every_frame_again() {
    let mut game = Game::new();
    let steps = game.grinder(&game.spawner(), us(1_500));
    game.frames(20);
    (0..16).for_each(|_| drop(game.frame_with(ms(1))));
    steps.take();
    (0..20).for_each(|_| drop(game.frame_with(ms(1))));
    assert_eq!(steps.get(), 20);
}

#[test]
fn a_step_that_fits_only_a_tick_with_no_overhead_is_not_kept_waiting() {
    let mut game = Game::new();
    let steps = game.grinder(&game.spawner(), BUDGET);
    // Waking this takes a moment of each frame, though no step runs.
    struct Slow(framewise::ManualClock);
    impl std::task::Wake for Slow {
        fn wake(self: std::sync::Arc<Self>) {
            self.0.advance(us(3));
        }
    }
    let waker = std::task::Waker::from(std::sync::Arc::new(Slow(game.clock.clone())));
    let _timers = game.at(Priority::High).spawn(async move {
        let mut timers = Vec::from_iter((1..40).map(|frame| Box::pin(sleep(PERIOD * frame))));
        for timer in &mut timers {
            assert!(timer.as_mut().poll(&mut std::task::Context::from_waker(&waker)).is_pending());
        }
        pending::<()>().await;
    });
    game.frames(5);
    assert_eq!(longest_freeze(&mut game, 30, &steps, || {}), 0);
}

#[test]
fn one_hiccup_does_not_freeze_a_group_with_a_maximum_share() {
    for (share, hiccup) in [(0.1, ms(40)), (0.25, ms(10)), (0.1, ms(5_000))] {
        let mut game = Game::new();
        let (group, clock) = (game.group(), game.clock.clone());
        group.set_max_share(share);
        let updates = game.per_frame(&group.spawner(), us(5));
        group.spawn_detached(async move {
            sleep(ms(500)).await;
            clock.advance(hiccup);
        });
        let freeze = longest_freeze(&mut game, 300, &updates, || {});
        assert!(freeze <= 20, "{share}, {hiccup:?}: {freeze} frames");
    }
}

#[test]
fn steps_that_are_always_long_pay_a_maximum_share_in_full() {
    for (share, step) in [(0.1, ms(3)), (0.25, ms(10)), (0.1, ms(40))] {
        let mut game = Game::new();
        let group = game.group();
        group.set_max_share(share);
        game.grinder(&group.spawner(), step);
        game.frames(4_000);
        let most: Duration = (BUDGET * 4_000).mul_f64(share) + step * 2;
        assert!((most - step * 3..=most).contains(&group.busy()), "{step:?}: {:?}", group.busy());
    }
}

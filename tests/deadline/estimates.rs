//! The executor learns what steps cost, holds back what will not fit, and fills the gap.

use std::cell::Cell;
use std::rc::Rc;
use std::time::Duration;

use framewise::{
    FrameReport, ManualClock, Priority, current_frame, interval, time_left, yield_frame,
    yield_if_needed, yield_now,
};
use futures::{StreamExt, channel::mpsc};

use crate::support::*;

const COSTS: [u64; 10] = [5, 10, 20, 40, 70, 110, 170, 250, 370, 500];

/// Ten grinders whose steps cost `COSTS` times what `factor` draws. Skips the first twenty frames.
fn ten_grinders(factor: fn(&mut fastrand::Rng) -> f64) -> Vec<FrameReport> {
    let mut game = Game::new();
    for cost in COSTS {
        let mut random = fastrand::Rng::with_seed(cost);
        game.varying_grinder(&game.spawner(), move || us(cost).mul_f64(factor(&mut random)));
    }
    game.frames(620).split_off(20)
}

#[test]
fn steady_steps_fill_the_budget_and_are_never_late() {
    let reports = ten_grinders(|_| 1.0);
    assert_eq!(late(&reports), 0.0);
    assert!(used(&reports) >= 0.95, "{}", used(&reports));
}

#[test]
fn steps_with_jitter_are_hardly_ever_late() {
    let reports = ten_grinders(|random| 0.75 + random.f64() / 2.0);
    assert!(late(&reports) <= 0.01, "{}", late(&reports));
    assert!(used(&reports) >= 0.93, "{}", used(&reports));
}

#[test]
fn steps_with_a_long_tail_are_seldom_late() {
    let reports = ten_grinders(|random| -(1.0 - random.f64()).ln());
    assert!(late(&reports) <= 0.10, "{}", late(&reports));
    assert!(used(&reports) >= 0.85, "{}", used(&reports));
}

/// Checks ten systems that each have one 0.9 ms step at the same moment, once a second.
fn check_bursts<F: Future<Output = ()> + 'static>(system: impl Fn(Box<dyn Fn()>) -> F) {
    let (mut game, steps) = (Game::new(), Log::default());
    for _ in 0..10 {
        let (clock, steps) = (game.clock.clone(), steps.clone());
        game.spawn(system(Box::new(move || {
            clock.advance(us(900));
            steps.push(current_frame().index);
        })))
        .detach();
    }
    let reports = game.frames(400);
    assert!(reports.iter().all(|report| report.overrun <= us(900)));
    let steps = steps.take();
    assert_eq!(steps.len(), 60);
    assert_eq!(late(&reports[steps[20] as usize - 1..]), 0.0);
    assert!(steps.chunks(10).skip(2).all(|burst| burst[9] - burst[0] < 6), "{steps:?}");
}

#[test]
fn systems_that_wake_together_are_spread_over_frames() {
    check_bursts(|step| async move {
        let mut seconds = interval(ms(1_000));
        while seconds.next().await.is_some() {
            step();
        }
    });
}

#[test]
fn a_rare_heavy_step_of_a_per_frame_loop_is_learned() {
    check_bursts(|step| async move {
        let mut next = ms(1_000);
        loop {
            yield_frame().await;
            if current_frame().time >= next {
                next += ms(1_000);
                step();
            }
        }
    });
}

#[test]
fn new_tasks_borrow_the_history_of_their_line_and_start_in_order() {
    let (mut game, order) = (Game::new(), Log::default());
    for index in 0..500 {
        let (clock, order) = (game.clock.clone(), order.clone());
        let task = async move {
            clock.advance(us(300));
            order.push(index);
        };
        game.spawn(task).detach();
    }
    let reports = game.frames(90);
    assert_eq!(order.take(), Vec::from_iter(0..500));
    assert_eq!(late(&reports[1..]), 0.0);
    assert_eq!((reports[0].polls, reports[0].deferred), (6, 494));
}

#[test]
fn a_mix_of_tiny_and_large_steps_keeps_the_deadline() {
    let patterns: [fn(u64, &mut fastrand::Rng) -> bool; 3] =
        [|step, _| step % 2 == 0, |_, random| random.bool(), |step, _| step % 100 == 99];
    for is_large in patterns {
        let (mut game, mut step, mut random) = (Game::new(), 0, fastrand::Rng::with_seed(5));
        game.varying_grinder(&game.spawner(), move || {
            step += 1;
            us(if is_large(step, &mut random) { 900 } else { 10 })
        });
        let reports = game.frames(320).split_off(20);
        assert!(late(&reports) <= 0.05, "{}", late(&reports));
        assert!(used(&reports) >= 0.5, "{}", used(&reports));
    }
}

#[test]
fn hiccups_are_forgotten() {
    for hiccups in [&[0][..], &[1], &[2], &[1_000], &[1_000, 1_001]] {
        let (mut game, mut step, seen) = (Game::new(), 0, Counter::default());
        let count = seen.clone();
        game.per_frame(&game.at(Priority::High), us(10));
        game.varying_grinder(&game.spawner(), move || {
            step += 1;
            hiccups.contains(&(step - 1)).then(|| count.add()).map_or(us(10), |()| ms(50))
        });
        while seen.get() < hiccups.len() {
            game.frame();
        }
        let reports = game.frames(40).split_off(19);
        assert!(reports.iter().all(|report| report.elapsed >= BUDGET * 9 / 10), "{hiccups:?}");
    }
}

#[test]
fn stalls_of_any_size_cost_little_throughput() {
    for stalls in [[4_800, 4_800], [1_300, 4_800], [1_800, 1_800], [900, 900]] {
        let (mut game, mut step) = (Game::new(), 0);
        game.per_frame(&game.at(Priority::Critical), us(70));
        let steps = game.varying_grinder(&game.spawner(), move || {
            step += 1;
            us([50, 100].iter().position(|&at| at == step).map_or(150, |index| stalls[index]))
        });
        game.frames(100);
        assert!(steps.get() >= 900, "{stalls:?}: {steps:?} of 1,200");
    }
}

#[test]
fn no_room_is_kept_for_a_recurring_step_that_could_never_fit() {
    let (mut game, mut step) = (Game::new(), 0);
    game.varying_grinder(&game.spawner(), move || {
        step += 1;
        us(if step % 500 == 0 { 5_000 } else { 20 })
    });
    let reports = game.frames(200);
    assert!(used(&reports) >= 0.95, "{}", used(&reports));
}

#[test]
fn a_small_step_fills_the_gap_behind_any_number_of_large_ones() {
    for large in [100, 1_000] {
        let mut game = Game::new();
        for _ in 0..large {
            game.grinder(&game.spawner(), us(1_200));
        }
        game.grinder(&game.spawner(), us(10));
        let reports = game.frames(200);
        assert_eq!(late(&reports), 0.0);
        assert!(used(&reports) >= 0.9, "{}", used(&reports));
    }
}

#[test]
fn a_coarse_clock_costs_at_most_one_of_its_steps() {
    let (mut game, real) = (Game::new(), Rc::new(Cell::new(0)));
    let time = real.clone();
    game.varying_grinder(&game.spawner(), move || {
        time.set(time.get() + 10);
        us(if time.get() % 100 == 0 { 100 } else { 0 })
    });
    for frame in 0..100 {
        // Frames begin anywhere within one of the clock's steps.
        let start = frame % 10 * 10;
        real.set(start);
        game.frame();
        assert!((1_600..=2_100).contains(&(real.get() - start)), "{}", real.get() - start);
    }
}

#[test]
fn cheap_steps_that_turn_expensive_overrun_by_one_at_most() {
    let (mut game, mut step) = (Game::new(), 0);
    game.varying_grinder(&game.spawner(), move || {
        step += 1;
        if step < 5_000 { Duration::from_nanos(20) } else { us(700) }
    });
    let reports = game.frames(5);
    assert!(reports[0].overrun < us(700));
    assert_eq!(late(&reports[1..]), 0.0);
}

#[test]
fn tiny_steps_stop_at_the_deadline_and_outlive_an_old_peak() {
    let (mut game, mut step) = (Game::new(), 0);
    game.varying_grinder(&game.spawner(), move || {
        step += 1;
        if step < 5 { us(400) } else { Duration::from_nanos(500) }
    });
    let reports = game.frames(40);
    assert_eq!(late(&reports), 0.0);
    assert!(reports[39].elapsed >= BUDGET - us(1));
}

#[test]
fn each_await_of_a_task_has_its_own_cost() {
    let (mut game, small_steps) = (Game::new(), Counter::default());
    let (clock, count) = (game.clock.clone(), small_steps.clone());
    let task = async move {
        loop {
            yield_if_needed().await;
            clock.advance(us(1_500));
            for _ in 0..40 {
                yield_if_needed().await;
                clock.advance(us(10));
                count.add();
            }
        }
    };
    game.spawn(task).detach();
    game.frames(5);
    small_steps.take();
    assert_eq!(late(&game.frames(10)), 0.0);
    assert_eq!(small_steps.get(), 400, "the small steps follow the large one in its frame");
}

#[test]
fn systems_that_share_a_helper_are_told_apart_by_their_spawn_line() {
    async fn one_step(clock: ManualClock, cost: Duration, done: Counter) {
        yield_now().await;
        clock.advance(cost);
        done.add();
    }
    let (mut game, small) = (Game::new(), Counter::default());
    for _ in 0..10 {
        game.spawn(one_step(game.clock.clone(), us(1_500), Counter::default())).detach();
    }
    for _ in 0..10 {
        game.spawn(one_step(game.clock.clone(), us(10), small.clone())).detach();
    }
    assert_eq!(game.frame().elapsed, us(1_600));
    assert_eq!(small.get(), 10);
}

#[test]
fn work_after_another_crates_await_is_learned_too() {
    let mut game = Game::new();
    let senders = [(); 10].map(|()| {
        let ((sender, mut messages), clock) = (mpsc::unbounded::<()>(), game.clock.clone());
        let task = async move {
            while messages.next().await.is_some() {
                clock.advance(us(900));
            }
        };
        game.spawn(task).detach();
        sender
    });
    game.frame();
    for round in 0..5 {
        senders.iter().for_each(|sender| sender.unbounded_send(()).unwrap());
        let reports = game.frames(6);
        assert!(round < 2 || late(&reports) == 0.0, "round {round}");
        assert_eq!(reports[5].deferred, 0);
    }
}

#[test]
fn time_left_counts_down_to_the_deadline() {
    let mut game = Game::new();
    let clock = game.clock.clone();
    let mut task = game.spawn(async move {
        let mut seen = vec![time_left()];
        for _ in 0..2 {
            clock.advance(us(1_500));
            seen.push(time_left());
        }
        yield_frame().await;
        seen.push(time_left());
        seen
    });
    game.frame();
    game.frame_with(Duration::MAX);
    assert_eq!(task.try_take().unwrap().unwrap(), [BUDGET, us(500), Duration::ZERO, Duration::MAX]);
}

#[test]
fn tasks_of_one_line_are_told_apart_at_each_of_their_awaits() {
    let mut game = Game::new();
    for cost in COSTS {
        let clock = game.clock.clone();
        let task = async move {
            loop {
                clock.advance(us(cost));
                yield_if_needed().await;
                clock.advance(us(cost));
                yield_if_needed().await;
                clock.advance(us(cost / 2));
                yield_if_needed().await;
            }
        };
        game.spawn(task).detach();
    }
    let reports = game.frames(220).split_off(20);
    assert_eq!(late(&reports), 0.0);
    assert!(used(&reports) >= 0.95, "{}", used(&reports));
}

/// Frames of a loop of tiny turns, of which one in each `apart` takes 400 µs.
fn tiny_turns_with_outliers(apart: Duration) -> Vec<FrameReport> {
    let (mut game, step) = (Game::new(), Duration::from_nanos(500));
    let (clock, turns) = (game.clock.clone(), apart.div_duration_f64(step) as u32);
    let _task = game.spawn(async move {
        for turn in 1.. {
            clock.advance(if turn % turns == 0 { us(400) } else { step });
            yield_now().await;
        }
    });
    game.frames(60).split_off(20)
}

#[test]
fn outliers_among_tiny_turns_are_planned_for_only_if_they_are_common() {
    assert_eq!(used(&tiny_turns_with_outliers(us(21_100))), 1.0);
    assert_eq!(late(&tiny_turns_with_outliers(us(310))), 0.0);
}

#[test]
fn a_small_step_that_is_sometimes_larger_is_planned_for() {
    let mut game = Game::new();
    let clock = game.clock.clone();
    let _task = game.spawn(async move {
        for turn in 1.. {
            clock.advance(Duration::from_nanos(if turn % 41 == 0 { 7_300 } else { 2_100 }));
            yield_now().await;
        }
    });

    let reports = game.frames(100);
    assert_eq!(late(&reports), 0.0);
    assert!(used(&reports) >= 0.99, "{}", used(&reports));
}

/// Spawns a loop whose first steps have these costs, and all later ones the last. All are of one kind.
fn changing(game: &Game, priority: Priority, micros: &'static [u64]) -> Counter {
    let (clock, steps) = (game.clock.clone(), Counter::default());
    let count = steps.clone();
    let work = async move {
        loop {
            yield_if_needed().await;
            clock.advance(us(micros[count.get().min(micros.len() - 1)]));
            count.add();
        }
    };
    game.at(priority).spawn(work).detach();
    steps
}

/// The steps that a task takes in the five frames after it has had its `first` ones.
fn steps_after(game: &mut Game, steps: &Counter, first: usize) -> usize {
    game.frames_until(100, || steps.get() >= first);
    let before = steps.get();
    game.frames(5);
    steps.get() - before
}

#[test]
fn one_large_step_does_not_keep_a_young_class_out_of_gaps_for_long() {
    let mut game = Game::new();
    game.per_frame(&game.at(Priority::High), us(100));
    changing(&game, Priority::Low, &[400]);
    changing(&game, Priority::Normal, &[100, 753]);
    let small = changing(&game, Priority::Low, &[100]);
    assert!(steps_after(&mut game, &small, 4) >= 10);
}

#[test]
fn a_task_that_has_become_small_soon_uses_the_gaps_beside_large_ones_from_its_line() {
    let mut game = Game::new();
    game.per_frame(&game.at(Priority::High), us(1_080));
    let small = changing(&game, Priority::Normal, &[500, 500, 500, 500, 500, 50]);
    changing(&game, Priority::Normal, &[1_100]);
    assert!(steps_after(&mut game, &small, 6) >= 50);
}

#[test]
fn a_task_whose_last_two_steps_were_alike_does_not_fear_the_large_ones_from_its_line() {
    let mut game = Game::new();
    game.per_frame(&game.at(Priority::High), us(1_020));
    changing(&game, Priority::Normal, &[1_001]);
    let small = changing(&game, Priority::Normal, &[400, 250]);
    assert_eq!(steps_after(&mut game, &small, 3), 15);
}

//! A budget that follows the rest of the frame.

mod support;

use std::f64::consts::TAU;
use std::time::Duration;

use framewise::Pacer;
use support::{Game, ms, us};

const PERIOD: Duration = Duration::from_nanos(1_000_000_000 / 144);

/// Plays frames whose other work takes the given parts of the period. Returns the number that the
/// budget made late, and the part of the spare time that was used.
fn play(pacer: &mut Pacer, loads: impl IntoIterator<Item = f64>) -> (usize, f64) {
    let (mut missed, mut used, mut spare) = (0, Duration::ZERO, Duration::ZERO);
    for load in loads {
        let (budget, rest) = (pacer.budget(), PERIOD.mul_f64(load));
        let free = PERIOD.saturating_sub(rest);
        missed += usize::from(rest < PERIOD && budget > free);
        (used, spare) = (used + budget.min(free), spare + free);
        pacer.record(rest);
    }
    (missed, used.div_duration_f64(spare))
}

fn settled(load: f64) -> Pacer {
    let mut pacer = Pacer::new(PERIOD);
    play(&mut pacer, [load; 2_000]);
    pacer
}

/// The part of the period that the next frame may use.
fn part(pacer: &Pacer) -> f64 {
    pacer.budget().div_duration_f64(PERIOD)
}

/// A load that swings between 40% and 80% every `cycle` frames, plus up to 10% of noise.
fn drifting(seed: u64, cycle: f64) -> impl Iterator<Item = f64> {
    let mut random = fastrand::Rng::with_seed(seed);
    let phase = random.f64();
    (0..10_000)
        .map(move |n| 0.6 + 0.2 * (TAU * (phase + f64::from(n) / cycle)).sin() + 0.1 * random.f64())
}

#[test]
fn a_drifting_noisy_load_misses_almost_no_frame_and_uses_most_of_the_spare_time() {
    for seed in 0..10 {
        for cycle in [300.0, 1_000.0, 5_000.0] {
            let (missed, used) = play(&mut Pacer::new(PERIOD), drifting(seed, cycle));
            assert!(missed <= 10 && used >= 2.0 / 3.0, "{missed}, {used}: seed {seed}, {cycle}");
        }
    }
}

#[test]
fn rare_hitches_cost_little_of_the_spare_time() {
    for seed in 0..10 {
        let mut random = fastrand::Rng::with_seed(seed);
        let loads = drifting(seed, 1_000.0)
            .map(|load| if random.u32(..200) == 0 { 1.0 + 20.0 * random.f64() } else { load });
        let (missed, used) = play(&mut Pacer::new(PERIOD), loads);
        assert!(missed <= 10 && used >= 2.0 / 3.0, "{missed}, {used}: seed {seed}");
    }
}

#[test]
fn an_executor_that_follows_it_keeps_the_period() {
    let (mut game, mut pacer, mut missed) = (Game::new(), Pacer::new(PERIOD), 0);
    let steps = game.grinder(&game.spawner(), us(50));
    let mut spare = Duration::ZERO;
    for rest in drifting(1, 700.0).take(3_000).map(|load| PERIOD.mul_f64(load)) {
        let tick = game.run_for(pacer.budget()).elapsed;
        pacer.record(rest);
        missed += usize::from(tick + rest > PERIOD);
        spare += PERIOD - rest;
        game.clock.advance(rest.max(PERIOD - tick));
    }
    assert!(missed <= 3, "{missed}");
    assert!(us(50) * steps.get() as u32 >= spare * 2 / 3);
}

#[test]
fn a_steady_load_leaves_little_unused() {
    for load in [0.0, 0.5, 0.9] {
        let kept = 1.0 - load - part(&settled(load));
        assert!((0.01..0.04).contains(&kept), "{kept} beside {load}");
    }
}

#[test]
fn one_hitch_lowers_the_budget_for_one_frame() {
    for hitch in [0.7, 0.99, 1.0, 500.0] {
        let mut pacer = settled(0.4);
        let before = part(&pacer);
        play(&mut pacer, [hitch]);
        assert!(part(&pacer) <= (1.0 - hitch).max(1.0 / 16.0));
        play(&mut pacer, [0.4]);
        assert!(part(&pacer) >= before, "{hitch}");
    }
}

#[test]
fn a_jump_in_load_misses_one_frame_and_a_drop_is_followed_soon() {
    let mut pacer = settled(0.2);
    let before = part(&pacer);
    assert_eq!(play(&mut pacer, [0.8; 100]).0, 1);
    play(&mut pacer, [0.2; 16]);
    assert!(part(&pacer) >= before);
}

#[test]
fn a_heavy_frame_that_keeps_coming_is_planned_for_until_it_stops() {
    for every in [2, 5, 10, 16, 17, 60] {
        let mut pacer = settled(0.3);
        let before = part(&pacer);
        let loads = (0..2_000).map(|n| if n % every == 0 { 0.7 } else { 0.3 });
        assert_eq!(play(&mut pacer, loads).0, 2, "every {every}");
        play(&mut pacer, [0.3; 65]);
        assert!(part(&pacer) >= before, "every {every}");
    }
}

#[test]
fn frames_that_no_budget_could_save_do_not_starve_the_others() {
    let loads = (0..1_000).map(|n| if n % 10 == 0 { 3.0 } else { 0.3 });
    assert!(play(&mut settled(0.3), loads).1 > 0.8);
}

#[test]
fn small_scripts_run_in_every_frame_however_full_the_frames_are() {
    let loads: [fn(usize) -> Duration; 2] =
        [|_| ms(17), |frame| if frame % 60 == 59 { us(16_200) } else { ms(5) }];
    for load in loads {
        let (mut game, mut pacer) = (Game::new(), Pacer::new(Duration::from_secs(1) / 60));
        let scripts: Vec<_> = (0..100).map(|_| game.per_frame(&game.spawner(), us(2))).collect();
        for frame in 0..600 {
            game.run_for(pacer.budget());
            game.clock.advance(load(frame));
            pacer.record(load(frame));
        }
        assert!(scripts.iter().all(|steps| steps.get() == 600));
    }
}

#[test]
fn a_spike_that_leaves_no_room_for_the_minimum_is_not_planned_for() {
    for (min, spike) in [(PERIOD / 16, 0.94), (PERIOD / 16, 0.99), (PERIOD / 4, 0.8)] {
        let mut pacer = settled(0.3).with_bounds(min, PERIOD);
        let before = pacer.budget();
        for _ in 0..10 {
            play(&mut pacer, [spike]);
            assert_eq!(pacer.budget(), min);
            play(&mut pacer, [0.3]);
            assert!(pacer.budget() >= before, "{spike} with a minimum of {min:?}");
            play(&mut pacer, [0.3; 58]);
        }
    }
}

#[test]
fn the_default_minimum_is_a_sixteenth_and_zero_can_be_asked_for() {
    let pacers = [Pacer::new(ms(16)), Pacer::new(ms(16)).with_bounds(ms(0), ms(16))];
    let budgets = pacers.map(|mut pacer| {
        pacer.record(ms(17));
        pacer.budget()
    });
    assert_eq!(budgets, [ms(1), ms(0)]);
}

#[test]
fn the_budget_starts_at_an_eighth_and_stays_within_its_bounds() {
    assert_eq!(Pacer::new(ms(16)).budget(), ms(2));
    assert_eq!(Pacer::new(ms(16)).with_bounds(ms(1), ms(1)).budget(), ms(1));
    let mut pacer = Pacer::new(ms(16)).with_bounds(ms(3), ms(5));
    assert_eq!(pacer.budget(), ms(3));
    for (rest, budget) in [(ms(0), ms(5)), (ms(15), ms(3)), (Duration::MAX, ms(3))] {
        pacer.record(rest);
        assert_eq!(pacer.budget(), budget);
    }
}

#[test]
fn extreme_periods_and_costs_do_not_overflow() {
    for period in [Duration::from_nanos(1), Duration::MAX] {
        let mut pacer = Pacer::new(period);
        for rest in [Duration::ZERO, period / 8, period - period / 9, Duration::MAX] {
            pacer.record(rest);
            assert!(pacer.budget() <= period.saturating_sub(rest).max(period / 16));
        }
    }
}

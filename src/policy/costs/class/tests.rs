use super::*;

const BUDGET: Nanos = 2_000_000;
const TERMS: Terms = Terms { scale: BUDGET, miss_rate: 0.01 };

/// A class that has seen so many steps of each cost, in µs.
fn after(steps: &[(u32, usize)]) -> Class {
    let mut class = Class::default();
    steps.iter().for_each(|&(cost, count)| (0..count).for_each(|_| step(&mut class, cost)));
    class
}

fn step(class: &mut Class, micros: u32) {
    class.room(TERMS);
    class.record(micros * 1_000, 1, 0.0);
}

/// The room in µs for a mix of costs that come in no particular order.
fn room_for(mix: &[(u32, u32)], miss_rate: f64) -> Nanos {
    let mut class = Class::default();
    mix.iter().for_each(|&(micros, count)| class.costs.add(micros * 1_000, count));
    class.room(Terms { miss_rate, ..TERMS }) / 1_000
}

/// How many steps of `small` µs it takes until no more is allowed for one.
fn steps_to_believe(class: &mut Class, small: u32) -> Option<usize> {
    (1..100_000).find(|_| {
        step(class, small);
        class.room(TERMS) == Nanos::from(small) * 1_000
    })
}

#[test]
fn a_steady_cost_is_expected_exactly_from_its_first_step() {
    for (cost, count) in [(1_600, 1), (1_600, 2), (7, 100_000), (9_000, 500)] {
        assert_eq!(after(&[(cost, count)]).room(TERMS), Nanos::from(cost) * 1_000);
    }
}

#[test]
fn one_hiccup_is_ignored_unless_it_is_nearly_free_and_two_are_planned_for() {
    let mixes = [(900, 1), (900, 2), (115, 1), (116, 1)].map(|large| [large, (100, 100)]);
    assert_eq!(mixes.map(|mix| room_for(&mix, 0.01)), [100, 900, 115, 100]);
}

#[test]
fn one_large_cost_is_no_hiccup_where_the_others_vary_widely() {
    let mixes = [550, 551].map(|large| [(large, 1), (400, 2), (100, 20)]);
    assert_eq!(mixes.map(|mix| room_for(&mix, 0.01)), [550, 400]);
}

#[test]
fn the_time_beyond_the_room_is_under_a_third_of_the_miss_rate() {
    // Of 100 ms, 1 ms lies beyond 400 µs and 2.6 ms beyond 200 µs.
    let mix = [(900, 2), (400, 6), (200, 4), (50, 1_900)];
    let rooms = [0.0, 0.029, 0.031, 0.077, 0.079].map(|rate| room_for(&mix, rate));
    assert_eq!(rooms, [900, 900, 400, 400, 200]);
}

#[test]
fn costs_that_are_spread_over_a_bucket_do_not_all_count_as_its_largest() {
    let mix = [(1_000, 10), (920, 90)];
    assert_eq!([0.0, 0.03, 0.06].map(|rate| room_for(&mix, rate)), [1_000, 979, 958]);
}

#[test]
fn costs_that_pile_up_at_a_cap_count_as_the_cap() {
    assert_eq!(room_for(&[(1_000, 150), (920, 10), (180, 10_000)], 0.002), 1_000);
}

#[test]
fn a_rare_outlier_gets_half_the_budget_and_none_if_it_cannot_fit() {
    let rooms = |large| [20, 21].map(|count| room_for(&[(large, count), (10, 80)], 0.01));
    assert_eq!([rooms(1_600), rooms(3_000)], [[1_000, 1_600], [10, 1_000]]);
    assert_eq!([50, 51].map(|count| room_for(&[(3_000, count), (10, 50)], 0.01)), [1_000, 3_000]);
}

#[test]
fn costs_that_have_fallen_are_believed_after_a_few_steps() {
    for (before, now) in [(2_500, 2), (1_800, 900), (2_000, 1_850)] {
        assert_eq!(steps_to_believe(&mut after(&[(before, 60)]), now), Some(8), "{before}, {now}");
    }
}

#[test]
fn outliers_are_forgotten_once_six_should_have_come() {
    let mut class = after(&[(100, 49), (900, 1), (100, 49), (900, 1)]);
    assert_eq!(steps_to_believe(&mut class, 100), Some(304));
}

#[test]
fn a_class_that_was_fooled_by_a_lull_waits_longer_next_time() {
    let mut class = after(&[(900, 20), (100, 8), (900, 200)]);
    assert_eq!(steps_to_believe(&mut class, 100), Some(24));
}

#[test]
fn outliers_that_come_back_stay_expected() {
    let mut class = Class::default();
    for number in 0..100_000 {
        step(&mut class, if number % 400 == 399 { 900 } else { 10 });
        assert!(number < 800 || class.room(TERMS) == 900_000, "step {number}");
    }
}

#[test]
fn old_costs_fade_with_work() {
    let class = after(&[(1_000, 10_000)]);
    assert!((400..=900).contains(&class.costs.count()), "{}", class.costs.count());
}

#[test]
fn a_young_class_fears_more_the_more_its_costs_differ() {
    let feared = |steps| after(steps).worst_case() / 1_000;
    assert_eq!(
        [feared(&[(100, 1)]), feared(&[(100, 2)]), feared(&[(100, 1), (50, 1)])],
        [500, 100, 300]
    );
}

#[test]
fn a_young_class_fears_one_large_cost_until_three_others_outvote_it() {
    let feared = |large, small| after(&[(700, large), (100, small)]).worst_case() / 1_000;
    assert_eq!([feared(1, 2), feared(1, 3), feared(2, 6)], [3_100, 100, 3_100]);
}

use std::panic::Location;

use super::*;

const SCALE: Nanos = 2_000_000;

fn one_site() -> (Sites, SiteKey) {
    let mut sites = Sites::default();
    sites.set_scale(SCALE);
    let origin = sites.origin(Location::caller(), TypeId::of::<()>());
    (sites, origin)
}

/// Learns from a step as a turn does.
fn take(sites: &mut Sites, step: Step, recent: &mut Recent, cost: Nanos) {
    if cost < TINY {
        sites.record_tiny(step, recent, cost);
    } else {
        sites.record(step, recent, cost, (1, cost));
    }
}

#[test]
fn a_label_that_takes_over_a_site_is_found_there_again() {
    let ((mut sites, origin), at) = (one_site(), Location::caller());
    let labels = Vec::from_iter((0..=MOST_LABELLED).map(|it| Label::new(it.to_string())));
    let mut find = |label| sites.find(origin, at, Some(label), origin);
    let keys = Vec::from_iter(labels.iter().map(&mut find));
    assert_eq!(keys[MOST_LABELLED], keys[0]);
    assert_eq!([find(&labels[7]), find(&labels[MOST_LABELLED])], [keys[7], keys[0]]);
}

#[test]
fn the_cost_table_counts_every_tiny_step() {
    let ((mut sites, site), mut recent) = (one_site(), Recent::default());
    let step = Step::new(site, Entry::Await);
    for cost in [100; 100].into_iter().chain([900, 100].repeat(450)) {
        take(&mut sites, step, &mut recent, cost);
    }
    take(&mut sites, step, &mut recent, 100);
    let mut rows = Vec::new();
    sites.survey(|_, _, counts, (_, allowed)| rows.push((counts.steps, counts.total, allowed)));
    assert_eq!(rows, [(1_001, 460_100, 900)]);
}

#[test]
fn a_step_of_size_zero_does_not_count_as_one_with_no_size() {
    let ((mut sites, site), mut recent) = (one_site(), Recent::default());
    let [empty, large] = [0, 1_000].map(|size| Step::new(site, Entry::Await).sized(size));
    for _ in 0..40 {
        take(&mut sites, empty, &mut recent, 2_000);
        take(&mut sites, large, &mut recent, 500_000);
    }
    assert!(empty.is_sized());
    assert_eq!([empty, large].map(|step| sites.expected(step, &recent)), [2_000, 500_000]);
}

#[test]
fn a_task_s_last_step_is_a_hint_only_for_a_new_await_and_for_half_the_budget() {
    let ((mut sites, site), mut recent) = (one_site(), Recent::default());
    take(&mut sites, Step::new(site, Entry::Start), &mut recent, 3 * SCALE);
    let expected =
        [Entry::Await, Entry::Drop].map(|it| sites.expected(Step::new(site, it), &recent));
    assert_eq!(expected, [SCALE / 2, 0]);
}

#[test]
fn the_large_steps_of_others_cost_a_young_class_half_the_budget_at_most() {
    let ((mut sites, site), mut recent) = (one_site(), Recent::default());
    let [small, large] = [1, 1_000].map(|size| Step::new(site, Entry::Await).sized(size));
    (0..10).for_each(|_| take(&mut sites, large, &mut recent, 1_800_000));
    take(&mut sites, small, &mut recent, 400_000);
    assert_eq!(sites.expected(small, &recent), SCALE / 2);
}

#[test]
fn a_batch_keeps_its_largest_step() {
    let (mut batch, recent) = (Batch::open(0, 0, SCALE), Recent::default());
    assert!([100, 900, 100].into_iter().all(|cost| batch.add(&recent, cost)));
    assert_eq!((batch.count, batch.total, batch.largest), (3, 1_100, 900));
}

use std::any::TypeId;
use std::panic::Location;

use super::*;
use crate::policy::{Sites, TINY};

const BUDGET: Nanos = 2_000;
const OVERDUE: Trial = Trial { room: 100, excused: true };

/// One task, and three sites at which other tasks' steps have cost `shared`.
struct Rig {
    history: History,
    sites: Sites,
    keys: [SiteKey; 3],
}

const A: usize = 0;
const B: usize = 1;
const C: usize = 2;

impl Rig {
    fn new(shared: Option<Nanos>) -> Self {
        let mut sites = Sites::default();
        let origin = sites.origin(Location::caller(), TypeId::of::<()>());
        let keys = [Location::caller(), Location::caller(), Location::caller()]
            .map(|at| sites.awaited(origin, at));
        for (key, cost) in keys.repeat(2).into_iter().zip(shared.into_iter().cycle()) {
            sites[key].record(0, cost);
        }
        Self { history: History::EMPTY, sites, keys }
    }

    fn record(&mut self, site: usize, cost: Nanos, times: u8) {
        let key = self.keys[site];
        (0..times).for_each(|_| self.history.record(key, &mut self.sites[key], 0, cost));
    }

    fn expected(&self, site: usize) -> Nanos {
        let key = self.keys[site];
        self.history.expected(key, || &self.sites[key], BUDGET).padded
    }

    fn is_tiny_at(&self, site: usize) -> bool {
        self.history.is_tiny_at(self.keys[site])
    }
}

#[test]
fn a_task_borrows_its_lines_history_until_it_has_its_own() {
    let mut task = Rig::new(Some(500));
    assert_eq!(task.expected(A), 500);
    task.record(A, 5, 1);
    assert_eq!(task.expected(A), 500);
    task.record(A, 5, 1);
    assert_eq!([task.expected(A), task.expected(B)], [5, 500]);
}

#[test]
fn an_unknown_line_is_guessed_from_the_task_up_to_half_the_budget() {
    for (cost, guess) in [(300, 300), (1_500, 1_000)] {
        let mut task = Rig::new(None);
        task.record(A, cost, 2);
        assert_eq!(task.expected(B), guess);
    }
}

#[test]
fn a_first_step_is_a_hint_until_a_similar_step_replaces_it() {
    for (shared, hinted) in [(None, 680), (Some(900), 900)] {
        let mut task = Rig::new(shared);
        task.history.first_step(640);
        task.record(A, 339, 1);
        assert_eq!(task.expected(B), hinted);
        task.record(B, 340, 2);
        assert_eq!(task.expected(B), 340);
    }
}

#[test]
fn steps_are_known_to_be_tiny_only_at_the_confirmed_current_site() {
    for (cost, tiny) in [(TINY - 1, true), (TINY, false)] {
        let mut task = Rig::new(None);
        task.record(A, cost, 1);
        assert!(!task.is_tiny_at(A));
        task.record(A, cost, 1);
        assert_eq!([task.is_tiny_at(A), task.is_tiny_at(B)], [tiny, false]);
        task.record(B, 1, 1);
        assert!(!task.is_tiny_at(A), "a step here has to be counted, to clear the miss");
    }
}

#[test]
fn the_costliest_site_is_kept_while_the_task_returns_to_it() {
    let mut task = Rig::new(Some(50));
    for _ in 0..5 {
        task.record(A, 900, 1);
        task.record(B, 10, PATIENCE - 1);
    }
    assert_eq!(task.expected(A), 900);
    task.record(B, 10, 2);
    assert_eq!(task.expected(B), 10);
    task.record(C, 20, 2);
    assert_eq!(task.expected(C), 20, "twice the cost takes over");
}

#[test]
fn the_kept_site_bounds_the_others_that_the_task_has_passed() {
    let mut task = Rig::new(Some(500));
    task.history.first_step(100);
    task.record(C, 1, 1);
    task.record(A, 80, 1);
    task.record(B, 100, 2);
    assert_eq!(task.expected(B), 500, "one step is no bound");
    task.record(A, 80, 1);
    assert_eq!([A, B, C].map(|site| task.expected(site)), [80, 160, 500]);
}

#[test]
fn a_cost_seen_once_counts_for_a_task_whose_own_steps_are_as_large() {
    for (once, expected) in [(400, 400), (401, 50)] {
        let mut task = Rig::new(Some(50));
        task.record(A, 400, 2);
        task.record(B, once, 1);
        task.sites[task.keys[B]].record(0, once);
        assert_eq!(task.expected(B), expected);
    }
}

#[test]
fn a_revised_site_is_believed_until_a_task_proves_it_wrong() {
    for (cost, believed) in [(20, 20), (1_500, 1_500)] {
        let mut task = Rig::new(Some(1_500));
        task.record(A, 1_500, 2);
        let (key, before) = (task.keys[A], task.sites[task.keys[A]].revision());
        (0..2).for_each(|_| task.sites[key].doubt(OVERDUE, 10));
        assert_eq!(task.expected(A), 10);
        task.record(A, cost, 1);
        assert_eq!(task.expected(A), believed);
        assert_eq!(task.sites[key].revised_since(before), Some(believed));
    }
}

#[test]
fn a_task_revises_its_own_estimate_after_two_needless_waits() {
    let mut task = Rig::new(Some(1_500));
    task.record(A, 1_500, 2);
    for (site, expected) in [(B, 1_500), (A, 1_500), (A, 10)] {
        task.history.doubt(task.keys[site], OVERDUE, 10);
        assert_eq!(task.expected(A), expected);
    }
}

#[test]
fn a_tiny_step_elsewhere_is_news_until_the_task_and_the_site_both_know_it() {
    for (shared, is_known) in [(5, true), (TINY, false)] {
        let mut task = Rig::new(Some(shared));
        let knows = |task: &Rig, site: usize| {
            task.history.knows_tiny(task.keys[site], || &task.sites[task.keys[site]])
        };
        task.record(A, 5, 2);
        assert_eq!([knows(&task, A), knows(&task, B)], [true, false]);
        task.record(B, 5, 1);
        task.record(A, 5, 1);
        assert_eq!([knows(&task, B), knows(&task, C)], [is_known, false]);
        task.record(A, TINY, 2);
        assert_eq!([knows(&task, A), knows(&task, B)], [false, false]);
    }
}

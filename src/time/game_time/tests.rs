use std::task::Waker;
use std::thread;

use super::*;
use crate::base::Priority;
use crate::time::timers::{Expiry, Timer};

const DEPTH: usize = 100_000;

fn on_a_small_stack(test: fn()) {
    thread::Builder::new().stack_size(1 << 17).spawn(test).unwrap().join().unwrap();
}

/// The clocks below `root`, each the parent of the next.
fn chain(root: &Rc<GameTime>) -> impl Iterator<Item = Rc<GameTime>> {
    let child = |parent: &Rc<GameTime>| Some(GameTime::new(Some(parent.clone())));
    iter::successors(child(root), child).take(DEPTH)
}

fn armed(clock: &Rc<GameTime>, delay: Nanos, priority: Priority) -> Timer {
    let mut timer = Timer::new(clock.clone(), delay);
    timer.arm(priority, Waker::noop());
    timer
}

/// Returns how many timers fired, and how many entries were only moved.
fn expire_all(root: &Rc<GameTime>, priority: Priority) -> (usize, usize) {
    let (mut fired, mut moved) = (0, 0);
    loop {
        match root.expire_one(priority) {
            Expiry::Wake(_) => fired += 1,
            Expiry::Moved => moved += 1,
            Expiry::NothingDue => return (fired, moved),
        }
    }
}

#[test]
fn a_timer_at_the_bottom_of_a_deep_tree_fires_on_time() {
    on_a_small_stack(|| {
        let root = GameTime::new(None);
        let bottom = chain(&root).last().unwrap();
        let timer = armed(&bottom, 100, Priority::Low);
        drop(bottom);
        root.advance(99);
        assert_eq!((expire_all(&root, Priority::Low), timer.overdue_by()), ((0, 0), None));
        root.advance(1);
        assert_eq!((expire_all(&root, Priority::Low), timer.overdue_by()), ((1, 0), Some(0)));
        drop(timer);
        assert_eq!(Rc::strong_count(&root), 1);
    });
}

#[test]
fn dropping_an_armed_timer_frees_the_deep_tree_that_only_it_holds() {
    on_a_small_stack(|| {
        let root = GameTime::new(None);
        let timer = armed(&chain(&root).last().unwrap(), 100, Priority::Normal);
        assert_eq!(root.next_due(Priority::Normal), Some(100));
        let weak = Rc::downgrade(&root);
        drop((root, timer));
        assert_eq!(weak.strong_count(), 0);
    });
}

#[test]
fn an_early_entry_is_put_right_in_one_move_however_many_clocks_are_scaled() {
    on_a_small_stack(|| {
        let root = GameTime::new(None);
        let rates = chain(&root).zip([2.0, 0.5].into_iter().cycle());
        let (bottom, _) = rates.inspect(|(clock, rate)| clock.set_rate(*rate)).last().unwrap();
        let _timer = armed(&bottom, 1_000_000, Priority::Normal);
        root.advance(999_999);
        assert_eq!(expire_all(&root, Priority::Normal), (0, 1));
        root.advance(1);
        assert_eq!(expire_all(&root, Priority::Normal), (1, 0));
    });
}

#[test]
fn reading_one_clock_brings_those_above_it_up_to_date_for_the_frame() {
    let root = GameTime::new(None);
    let clocks: Vec<_> = chain(&root).collect();
    clocks[10].set_rate(0.5);
    root.advance(30);
    root.advance(10);
    assert!(clocks.iter().all(|clock| clock.is_stale()));
    let Reading { index, time, delta } = clocks[DEPTH - 1].read();
    assert_eq!((index, time, delta), (2, 20, 5));
    assert!(!clocks.iter().any(|clock| clock.is_stale()));
}

#[test]
fn two_roots_keep_their_own_frames_and_timers() {
    let roots = [GameTime::new(None), GameTime::new(None)];
    let children = roots.clone().map(|root| GameTime::new(Some(root)));
    let _timers = children.each_ref().map(|child| armed(child, 10, Priority::High));
    roots[0].advance(10);
    assert_eq!(children.each_ref().map(|child| child.now()), [10, 0]);
    assert_eq!(roots.each_ref().map(|root| root.has_due(Priority::High)), [true, false]);
}

#[test]
fn each_priority_has_its_own_timers() {
    let root = GameTime::new(None);
    let child = GameTime::new(Some(root.clone()));
    let _timers = Priority::ALL.map(|priority| armed(&child, 1 + priority as Nanos, priority));
    assert_eq!(Priority::ALL.map(|priority| root.next_due(priority)), [1, 2, 3, 4].map(Some));
}

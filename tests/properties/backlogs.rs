//! A task that asks for a small, steady part of each frame gets it, whatever it waits on, beside any
//! backlog of its own priority.

use std::cell::RefCell;
use std::future::pending;
use std::panic::Location;
use std::rc::Rc;
use std::time::Duration;

use fastrand::Rng;
use framewise::{
    Broadcast, Group, Label, ManualClock, Priority, Semaphore, Spawner, current_frame, frames,
    interval, paced, sleep, timeout, wait_until, yield_frame, yield_if_needed, yield_now,
};
use futures::channel::mpsc::{UnboundedSender, unbounded};
use futures::{FutureExt, StreamExt};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;

use crate::laws::Law;
use crate::support::*;
use crate::workers::on_shelf;
use crate::{ensure, for_all};

/// A workload plays about as many steps as this many random programs.
const WEIGHT: u32 = 10;

const FRAMES: usize = 80;
/// The most frames in a row that the task may miss, and the most that it may miss in all.
const LONGEST_FREEZE: usize = 2;
const MOST_MISSED: usize = FRAMES / 10;
/// Where systems nearly fill the budget, a backlog's overdue steps take the rest of their frames.
const OVERDUE_STEPS: usize = FRAMES.div_ceil(9);

/// What comes before each step.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Wait {
    Frame,
    Frames,
    Condition,
    Sleep,
    Interval,
    Timeout,
    Channel,
    PacedChannel,
    Broadcast,
    Subscription,
    Job,
    /// These begin with a wait for the frame.
    Child,
    GroupOfOne,
    Permit,
    /// These do not wait for anything, so they are only for backlogs.
    YieldIfNeeded,
    YieldNow,
}

/// The waits that end once a frame.
const STEADY: [Wait; 14] = {
    use Wait::*;
    [
        Frame,
        Frames,
        Condition,
        Sleep,
        Interval,
        Timeout,
        Channel,
        PacedChannel,
        Broadcast,
        Subscription,
        Job,
        Child,
        GroupOfOne,
        Permit,
    ]
};

/// What the tasks of a backlog do.
#[derive(Clone, Copy, Debug)]
enum Work {
    Loop(Wait),
    /// One step, and then a new task takes its place.
    OneShot,
    /// They are all cancelled at once, and their destructors take the time.
    Cancelled,
}

#[derive(Clone, Copy, Debug)]
struct Backlog {
    work: Work,
    tasks: usize,
    law: Law,
    /// The frame before which it is spawned.
    arrives: usize,
}

#[derive(Clone, Copy, Debug)]
struct Script {
    wait: Wait,
    micros: u64,
    arrives: usize,
    /// It is spawned from the first backlog's line, and only a label tells it apart.
    is_labelled: bool,
}

/// What tasks wait on. The game sends an event and a message to each before every frame.
#[derive(Clone)]
struct World {
    clock: ManualClock,
    events: Broadcast<()>,
    mailboxes: Rc<RefCell<Vec<UnboundedSender<()>>>>,
}

impl World {
    fn send(&self) {
        self.events.emit(());
        self.mailboxes.borrow().iter().for_each(|mailbox| _ = mailbox.unbounded_send(()));
    }

    async fn repeat(self, wait: Wait, spawner: Spawner, mut step: impl FnMut() -> Duration) {
        let (mailbox, mut messages) = unbounded();
        if matches!(wait, Wait::Channel | Wait::PacedChannel) {
            self.mailboxes.borrow_mut().push(mailbox);
        }
        let mut events = (wait == Wait::Subscription).then(|| self.events.subscribe());
        let (mut each_frame, mut beat, permits) = (frames(), interval(PERIOD), Semaphore::new(1));
        loop {
            if matches!(wait, Wait::Frame | Wait::Child | Wait::GroupOfOne | Wait::Permit) {
                yield_frame().await;
            }
            match wait {
                Wait::Frame => {}
                Wait::Frames => _ = each_frame.next().await,
                Wait::Condition => {
                    let seen = current_frame().index;
                    wait_until(|| current_frame().index > seen).await;
                }
                Wait::Sleep => sleep(PERIOD / 2).await,
                Wait::Interval => _ = beat.next().await,
                Wait::Timeout => _ = timeout(PERIOD / 2, pending::<()>()).await,
                Wait::Channel => _ = messages.next().await,
                Wait::PacedChannel => _ = paced(&mut messages).next().await,
                Wait::Broadcast => _ = self.events.wait().await,
                Wait::Subscription => _ = events.as_mut().unwrap().next().await,
                Wait::Job => spawner.spawn_blocking(|| ()).await,
                Wait::Child => spawner.spawn(async {}).await.unwrap(),
                Wait::GroupOfOne => {
                    let group = spawner.group();
                    group.spawn_detached(async {});
                    group.join().await;
                }
                Wait::Permit => {
                    let permit = permits.acquire().await;
                    spawner.spawn(async move { drop(permit) }).detach();
                    drop(permits.acquire().await);
                }
                Wait::YieldIfNeeded => yield_if_needed().await,
                Wait::YieldNow => yield_now().await,
            }
            // One step deals with all that have come, or a channel's steps would grow as it waits.
            while messages.next().now_or_never().flatten().is_some() {}
            self.clock.advance(step());
        }
    }

    /// Every loop is spawned here, so that all are one type of future.
    fn spawn_loop(&self, spawner: Spawner, wait: Wait, step: Box<dyn FnMut() -> Duration>) {
        spawner.spawn(self.clone().repeat(wait, spawner.clone(), step)).detach();
    }

    /// Does a backlog's part before a frame.
    fn supply(&self, backlog: &Backlog, group: &Group, frame: usize, seeds: &mut Rng) {
        let Some(age) = frame.checked_sub(backlog.arrives) else { return };
        if matches!(backlog.work, Work::Cancelled) && age > 0 {
            return group.cancel();
        }
        for _ in group.len()..backlog.tasks {
            let (clock, law, mut rng) = (self.clock.clone(), backlog.law, seeds.fork());
            let mut step = move || law.draw(&mut rng).min(BUDGET / 4);
            match backlog.work {
                Work::Loop(wait) if age == 0 => {
                    self.spawn_loop(group.spawner(), wait, Box::new(step));
                }
                Work::Loop(_) => {}
                Work::OneShot => group.spawn_detached(async move { clock.advance(step()) }),
                Work::Cancelled => {
                    let local = OnDrop(move || clock.advance(step()));
                    group.spawn_detached(async move { (pending::<()>().await, local).0 });
                }
            }
        }
    }
}

/// Whether the script took a step, for each frame from its first.
fn play(priority: Priority, script: &Script, backlogs: &[Backlog]) -> Vec<bool> {
    let lines = [
        Location::caller(), // Each of these is its own line.
        Location::caller(),
        Location::caller(),
        Location::caller(),
    ];
    let ((mut game, pool), steps, mut seeds) = (on_shelf(), Counter::default(), Rng::with_seed(1));
    let world =
        World { clock: game.clock.clone(), events: Broadcast::new(), mailboxes: Rc::default() };
    let [own_line, lines @ ..] = lines.map(|line| game.at(priority).with_location(line));
    let groups = lines.each_ref().map(Spawner::group);
    let spawner =
        if script.is_labelled { lines[0].with_label(&Label::new("door")) } else { own_line };

    let mut play_frame = |frame| {
        for (backlog, group) in backlogs.iter().zip(&groups) {
            world.supply(backlog, group, frame, &mut seeds);
        }
        if frame == script.arrives {
            let (steps, cost) = (steps.clone(), us(script.micros));
            world.spawn_loop(spawner.clone(), script.wait, Box::new(move || (steps.add(), cost).1));
        }
        world.send();
        pool.take().into_iter().for_each(|job| job());
        game.frame();
        steps.take() > 0
    };
    // In the frame of its arrival, it only begins to wait.
    let first = script.arrives + 1;
    Vec::from_iter((0..first + FRAMES).map(&mut play_frame)).split_off(first)
}

fn backlog() -> impl Strategy<Value = Backlog> {
    let work = prop_oneof![
        8 => select(&STEADY[..]).prop_map(Work::Loop),
        2 => select(&[Wait::YieldIfNeeded, Wait::YieldNow][..]).prop_map(Work::Loop),
        2 => Just(Work::OneShot),
        1 => Just(Work::Cancelled),
    ];
    let law = prop_oneof![
        (40..400_u64).prop_map(|cost| Law::Uniform(cost, cost)),
        (40..200_u64).prop_map(Law::Exponential),
    ];
    (work, 1..400_usize, law, 0..20_usize).prop_map(|(work, tasks, law, arrives)| Backlog {
        work,
        tasks,
        law,
        arrives,
    })
}

/// Loops that leave only a little of each frame.
fn systems() -> impl Strategy<Value = Backlog> {
    (prop_oneof![Just(Wait::Frame), select(&STEADY[..])], 40..400_u64, 1_700..2_000_u64).prop_map(
        |(wait, cost, all)| Backlog {
            work: Work::Loop(wait),
            tasks: (all / cost) as usize,
            law: Law::Uniform(cost, cost),
            arrives: 0,
        },
    )
}

#[test]
fn a_small_steady_task_keeps_its_frames_beside_any_backlog() {
    keeps_its_frames_beside(vec(backlog(), 1..4), MOST_MISSED);
}

#[test]
fn a_small_steady_task_keeps_its_frames_beside_a_backlog_and_systems_that_just_fit() {
    let beyond_a_frame = backlog().prop_map(|it| Backlog { tasks: it.tasks + 100, ..it });
    let backlogs = (vec(beyond_a_frame, 1..3), systems());
    keeps_its_frames_beside(
        backlogs.prop_map(|(others, systems)| [others, vec![systems]].concat()),
        OVERDUE_STEPS,
    );
}

#[test]
fn a_small_steady_task_keeps_its_frames_where_it_and_a_backlogs_step_do_not_both_fit() {
    let loops = |wait, tasks, cost| Backlog {
        work: Work::Loop(wait),
        tasks,
        law: Law::Uniform(cost, cost),
        arrives: 0,
    };
    let script = Script { wait: Wait::Subscription, micros: 93, arrives: 1, is_labelled: false };
    let one = [loops(Wait::Job, 384, 64), loops(Wait::Frame, 5, 369)];
    let two =
        [loops(Wait::Sleep, 99, 40), loops(Wait::Sleep, 99, 379), loops(Wait::Frame, 12, 132)];
    for (backlogs, script) in
        [(&one[..], script), (&two, Script { wait: Wait::Sleep, micros: 47, ..script })]
    {
        assert_eq!(is_steady(&play(Priority::Normal, &script, backlogs), OVERDUE_STEPS), Ok(()));
    }
}

fn is_steady(has_run: &[bool], most_missed: usize) -> Result<(), String> {
    let freezes = Vec::from_iter(has_run.split(|&it| it).map(<[_]>::len).filter(|&it| it > 0));
    let is_steady = freezes.iter().all(|&frames| frames <= LONGEST_FREEZE)
        && freezes.iter().sum::<usize>() <= most_missed;
    ensure!(is_steady, "in {FRAMES} frames it froze for {freezes:?}");
    Ok(())
}

fn keeps_its_frames_beside(backlogs: impl Strategy<Value = Vec<Backlog>>, most_missed: usize) {
    let script = (select(&STEADY[..]), 1..=100_u64, 0..20_usize, any::<bool>()).prop_map(
        |(wait, micros, arrives, is_labelled)| Script { wait, micros, arrives, is_labelled },
    );
    let priority = select(&[Priority::Normal, Priority::High, Priority::Low][..]);
    for_all((priority, script, backlogs), WEIGHT, |(priority, script, backlogs)| {
        is_steady(&play(*priority, script, backlogs), most_missed)
    });
}

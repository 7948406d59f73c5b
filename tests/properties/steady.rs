//! Random steady workloads, for the rules that only a long run of frames can show.

use std::cell::RefCell;
use std::future::pending;
use std::rc::Rc;
use std::time::Duration;

use framewise::{Broadcast, Priority, sleep, spawn_blocking, yield_frame, yield_if_needed};
use futures::channel::oneshot;
use futures::{FutureExt, StreamExt};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;

use crate::model::Rank;
use crate::support::*;
use crate::{ensure, for_all};

/// A workload plays about as many steps as this many random programs.
const WEIGHT: u32 = 15;

/// Round numbers, which fill a budget exactly, and odd ones, which leave gaps.
fn cost(most: u64) -> impl Strategy<Value = u64> {
    let round = select(&[20, 50, 100, 250, 400, 500, 1_000][..]);
    prop_oneof![round.prop_map(move |cost| most.min(cost)), 20..=most]
}

fn rank() -> impl Strategy<Value = Rank> {
    select(&[Rank::Low, Rank::Normal, Rank::High][..])
}

#[test]
fn lower_priorities_get_the_overdue_steps_and_no_more() {
    const FRAMES: usize = 180;
    let workload = (vec(rank(), 2..12), cost(1_000), 1..9_usize);
    for_all(workload, WEIGHT, |(ranks, step, overdue_after)| {
        let mut game = Game::with(|builder| builder.overdue_after(*overdue_after as u32));
        // Steps of one size leave no gap that another could use.
        let steps = Vec::from_iter(
            ranks.iter().map(|&p| (p, game.grinder(&game.at(p.priority()), us(*step)))),
        );
        game.frames(FRAMES);
        let highest = ranks.iter().max();
        for lower in ranks.iter().filter(|&rank| Some(rank) < highest) {
            let taken: usize = steps.iter().filter(|(p, _)| p == lower).map(|(_, n)| n.get()).sum();
            // Three priorities may take the overdue step in rotation.
            let expected = FRAMES / (overdue_after + 3) - 1..=FRAMES / overdue_after;
            ensure!(expected.contains(&taken), "{lower:?} took {taken} steps, not {expected:?}");
        }
        Ok(())
    });
}

#[test]
fn grinders_of_one_priority_get_about_equal_time_on_time() {
    let workload = (vec(cost(1_900), 2..12), rank(), select(&[0, 20, 90][..]));
    for_all(workload, WEIGHT, |(costs, rank, system)| {
        let mut game = Game::new();
        game.per_frame(&game.at(Priority::Critical), us(*system));
        let spawner = game.at(rank.priority());
        let steps = Vec::from_iter(costs.iter().map(|&cost| game.grinder(&spawner, us(cost))));
        game.frames(40);
        steps.iter().for_each(|steps| _ = steps.take());
        let late = late(&game.frames(400));
        let times = Vec::from_iter(costs.iter().zip(&steps).map(|(c, n)| c * n.get() as u64));
        // A task's part is an equal one, or else what is left when the larger steps have had theirs.
        for (cost, time) in costs.iter().zip(&times) {
            let smaller = costs.iter().zip(&times).filter(|(other, _)| *other <= cost);
            let least = smaller.map(|(_, time)| *time).min().unwrap_or(0);
            ensure!(*time <= 2 * least, "steps of {cost} won too much of {times:?}");
        }
        let equal = 400 * (2_000 - system) / costs.len() as u64;
        ensure!(times.iter().all(|&time| time >= equal / 3), "{times:?}, against {equal} each");
        ensure!(late <= 0.01, "{late} of the frames were late");
        Ok(())
    });
}

#[test]
fn groups_get_their_minimums_and_no_more_than_their_maximums() {
    const FRAMES: u32 = 200;
    const TOLERANCE: f64 = 0.04;
    let minimum = select(&[0.0, 0.0, 0.1, 0.3, 0.5, 0.8][..]);
    let maximum = select(&[1.0, 1.0, 0.05, 0.25, 0.6][..]);
    let groups = vec((minimum, maximum, rank(), 1..6_usize, cost(100)), 1..5);
    let workload = (groups, proptest::option::of(rank()));
    for_all(workload, WEIGHT, |(specs, rival)| {
        let mut game = Game::new();
        let groups = Vec::from_iter(specs.iter().map(|&(minimum, maximum, rank, tasks, step)| {
            let group = game.group();
            let child = group.spawner().with_priority(rank.priority()).group();
            group.set_min_share(minimum);
            group.set_max_share(maximum);
            (0..tasks).for_each(|_| drop(game.grinder(&child.spawner(), us(step))));
            (group, child)
        }));
        rival.iter().for_each(|&rank| drop(game.grinder(&game.at(rank.priority()), us(50))));
        let reports = game.frames(FRAMES as usize);

        let asked: f64 = specs.iter().map(|spec| spec.0).sum();
        for (&(minimum, maximum, ..), (group, _)) in specs.iter().zip(&groups) {
            let share = group.busy().div_duration_f64(BUDGET * FRAMES);
            let floor = f64::min(minimum / asked.max(1.0), maximum);
            let expected = floor - TOLERANCE..=maximum + TOLERANCE;
            ensure!(expected.contains(&share), "a share of {share:.3}, not {expected:.3?}");
        }
        let wanted =
            specs.iter().map(|spec| spec.1).chain(rival.map(|_| 1.0)).sum::<f64>().min(1.0);
        let used = used(&reports);
        ensure!(used >= wanted * 0.9 - TOLERANCE, "{used:.3} of the time was used, not {wanted}");
        // A task's cost has to be seen once.
        let late = reports.iter().filter(|report| !report.overrun.is_zero()).count();
        ensure!(late <= game.tasks().len(), "{late} frames were late");
        Ok(())
    });
}

/// Something that makes work for the executor itself, and none to speak of for a task.
#[derive(Clone, Copy, Debug)]
enum Source {
    DetachedJobs,
    AwaitedJobs,
    Wakes,
    Timers,
    Broadcasts,
    Cancels,
    CancelledGroups,
}

#[test]
fn the_executors_own_backlog_stays_bounded_beside_grinders() {
    use Source::*;
    let all = [DetachedJobs, AwaitedJobs, Wakes, Timers, Broadcasts, Cancels, CancelledGroups];
    let sources = vec((select(all.to_vec()), rank(), 1..80_usize), 1..4);
    let grinder = (rank(), cost(500), select(&[0, 250, 5_000][..]));
    for_all((sources, vec(grinder, 1..4)), WEIGHT, |(sources, grinders)| {
        let mut game = Game::with(|builder| builder.external_pool(|work| work()));
        for &(rank, step, slice) in grinders {
            game.grinder(&game.at(rank.priority()).with_time_slice(us(slice)), us(step));
        }
        let busiest = grinders.iter().map(|grinder| grinder.0).max().unwrap_or(Rank::Low);
        let (events, mut senders) = (Broadcast::new(), Vec::<oneshot::Sender<()>>::new());
        let each_frame: usize = sources.iter().map(|source| source.2).sum();
        for frame in 0..120 {
            events.emit(());
            senders.clear();
            for &(source, rank, count) in sources {
                // A task below the grinders would rightly wait, however little it has to do.
                let (any, served) =
                    (game.at(rank.priority()), game.at(rank.max(busiest).priority()));
                let group = any.group();
                for _ in 0..count {
                    match source {
                        DetachedJobs => any.spawn_blocking(|| ()).detach(),
                        AwaitedJobs => served.spawn(async { spawn_blocking(|| ()).await }).detach(),
                        Wakes => {
                            let (sender, receiver) = oneshot::channel();
                            senders.push(sender);
                            served.spawn(receiver).detach();
                        }
                        Timers => served.spawn(sleep(PERIOD)).detach(),
                        Broadcasts => served.spawn(events.subscribe().take(2).count()).detach(),
                        Cancels => drop(any.spawn(pending::<()>())),
                        CancelledGroups => group.spawn_detached(pending().boxed_local()),
                    }
                }
            }
            let backlog = game.frame().deferred.max(game.tasks().len());
            ensure!(backlog <= 30 * each_frame + 10, "{backlog} are left in frame {frame}");
        }
        Ok(())
    });
}

/// A loop whose steps cost `before` so many times, and then `after`.
#[derive(Clone, Copy, Debug)]
struct Worker {
    rank: Rank,
    once_a_frame: bool,
    before: (u64, usize),
    after: u64,
}

impl Worker {
    /// Whether its costs are within an octave of `other`'s, or have risen from there or below.
    fn has_been_like(&self, other: &Self) -> bool {
        let first = if self.before.1 > 0 { self.before.0.min(self.after) } else { self.after };
        first < 2 * other.after
    }
}

#[test]
fn frames_do_not_stay_idle_beside_work_whose_recent_steps_would_have_fitted() {
    /// How many of a task's steps count as recent, and how many idle frames in a row as long.
    const RECENT: usize = 8;
    const LONG: usize = 20;
    const MEMORY: Duration = ms(64);
    let worker = (rank(), any::<bool>(), (cost(4_000), 0..6_usize), cost(1_900)).prop_map(
        |(rank, once_a_frame, before, after)| Worker { rank, once_a_frame, before, after },
    );
    for_all((vec(worker, 1..6), cost(1_000)), WEIGHT, |(workers, system)| {
        let mut game = Game::new();
        game.per_frame(&game.at(Priority::High), us(*system));
        let mut records = Vec::from_iter(workers.iter().map(|&worker| {
            let (clock, steps) = (game.clock.clone(), Counter::default());
            let recent = Rc::new(RefCell::new(Vec::<Duration>::new()));
            let record = (recent.clone(), steps.clone(), 0);
            let work = async move {
                for step in 0.. {
                    if worker.once_a_frame {
                        yield_frame().await
                    } else {
                        yield_if_needed().await
                    }
                    let cost =
                        us(if step < worker.before.1 { worker.before.0 } else { worker.after });
                    clock.advance(cost);
                    steps.add();
                    recent.borrow_mut().push(cost);
                }
            };
            game.at(worker.rank.priority()).spawn(work).detach();
            record
        }));
        for frame in 0..400 {
            let left = BUDGET.saturating_sub(game.frame().elapsed);
            let largest = Vec::from_iter(records.iter().map(|(recent, ..)| {
                recent.borrow().iter().rev().take(RECENT).copied().max().unwrap_or_default()
            }));
            for (worker, (recent, steps, idle)) in workers.iter().zip(&mut records) {
                let (stepped, all) = (steps.take() > 0, recent.borrow());
                // A task that is getting on only loses a gap. So it may plan for a long step for longer,
                // and for those of the tasks that it shares an estimate with.
                let count =
                    if stepped { MEMORY.div_duration_f64(us(worker.after)) as usize } else { 0 };
                let own = all.iter().rev().take(count.max(RECENT)).copied();
                let alike = workers
                    .iter()
                    .zip(&largest)
                    .filter(|(other, _)| stepped && other.has_been_like(worker));
                let most = own.chain(alike.map(|(_, &cost)| cost)).max();
                // An estimate has a margin where costs vary.
                // And it is that of the task's type until the task has taken two steps itself.
                let fits = all.len() >= 2 && most.is_some_and(|most| most * 9 / 8 < left);
                *idle = if fits && !(stepped && worker.once_a_frame) { *idle + 1 } else { 0 };
                ensure!(*idle <= LONG, "{worker:?} waits in frame {frame}, with {left:?} to spare");
            }
        }
        Ok(())
    });
}

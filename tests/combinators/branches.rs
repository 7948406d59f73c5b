//! Many branches in one task, over each kind of await.

use std::future::ready;
use std::pin::pin;
use std::time::Duration;

use framewise::*;
use futures::future::{self, join_all};
use futures::stream::{self, FuturesUnordered, StreamExt};

use crate::support::*;

const STEP: Duration = us(700);

#[derive(Clone, Copy, Debug)]
enum Wait {
    Frame,
    IfNeeded,
    Now,
    Sleep,
    Interval,
    Frames,
    Until,
    Paced,
    Timeout,
    Task,
    Job,
    Join,
}

const WAITS: [Wait; 12] = {
    use Wait::*;
    [Frame, IfNeeded, Now, Sleep, Interval, Frames, Until, Paced, Timeout, Task, Job, Join]
};

async fn branch(wait: Wait, clock: ManualClock, steps: Counter) {
    let (mut pulses, mut each_frame, mut items) =
        (interval(ms(1)), frames(), paced(stream::repeat(())));
    loop {
        match wait {
            Wait::Frame => yield_frame().await,
            Wait::IfNeeded => yield_if_needed().await,
            Wait::Now => yield_now().await,
            Wait::Sleep => sleep(ms(1)).await,
            Wait::Interval => drop(pulses.next().await),
            Wait::Frames => drop(each_frame.next().await),
            Wait::Until => wait_until(|| true).await,
            Wait::Paced => drop(items.next().await),
            Wait::Timeout => timeout(ms(1), ready(())).await.unwrap(),
            Wait::Task => spawn(async {}).await.unwrap(),
            Wait::Job => spawn_blocking(|| ()).await,
            Wait::Join => Spawner::current().group().join().await,
        }
        clock.advance(STEP);
        steps.add();
    }
}

fn spawn_branches(game: &Game, waits: impl Iterator<Item = Wait>, unordered: bool) -> Vec<Counter> {
    let (counters, branches): (Vec<_>, Vec<_>) = waits
        .map(|wait| {
            let steps = Counter::default();
            (steps.clone(), branch(wait, game.clock.clone(), steps))
        })
        .unzip();
    let task = async move {
        if unordered {
            FuturesUnordered::from_iter(branches).count().await;
        } else {
            join_all(branches).await;
        }
    };
    game.spawn(task).detach();
    counters
}

#[test]
fn endless_branches_keep_the_deadline_and_all_advance() {
    for (wait, count, unordered) in WAITS.into_iter().flat_map(|wait| {
        [3, 30, 31, 1_000]
            .into_iter()
            .flat_map(move |count| [(wait, count, false), (wait, count, true)])
    }) {
        let mut game = Game::new();
        let steps = spawn_branches(&game, std::iter::repeat_n(wait, count), unordered);
        let case = format!("{count} x {wait:?}, unordered: {unordered}");
        // Two steps fit a frame, so this is time for three rounds.
        let reports = game.frames(count * 3 / 2 + 10);
        assert!(reports.iter().all(|report| report.overrun <= STEP), "{case}");
        assert!(reports[5..].iter().all(|report| report.overrun.is_zero()), "{case}");
        assert!(steps.iter().all(|steps| steps.get() >= 2), "{case}: {steps:?}");
    }
}

#[test]
fn branches_of_different_kinds_take_turns() {
    for unordered in [false, true] {
        let mut game = Game::new();
        let steps = spawn_branches(&game, WAITS.into_iter(), unordered);
        assert!(game.frames(120).iter().all(|report| report.overrun <= STEP));
        assert!(steps.iter().all(|steps| steps.get() >= 8), "{steps:?}");
    }
}

#[test]
fn branches_advance_one_step_at_a_time_past_the_deadline() {
    for (wait, unordered) in WAITS.into_iter().flat_map(|wait| [(wait, false), (wait, true)]) {
        let mut game = Game::with(|builder| builder.overdue_after(1));
        let steps = spawn_branches(&game, std::iter::repeat_n(wait, 5), unordered);
        assert!((0..200).all(|_| game.frame_with(Duration::ZERO).elapsed <= STEP), "{wait:?}");
        assert!(steps.iter().all(|steps| steps.get() >= 2), "{wait:?} {unordered}: {steps:?}");
    }
}

#[test]
fn the_branch_refused_longest_goes_first() {
    let (mut game, order) = (Game::new(), Log::default());
    let (clock, log) = (game.clock.clone(), order.clone());
    let _task = game.spawn(async move {
        let (clock, log) = (&clock, &log);
        join_all((0..5).map(|index| async move {
            loop {
                clock.advance(us(300));
                yield_if_needed().await;
                log.push(index);
            }
        }))
        .await
    });
    game.frames(10);
    let order = order.take();
    assert!(
        order.len() > 50 && order.iter().copied().eq((0..5).cycle().take(order.len())),
        "{order:?}"
    );
}

#[test]
fn a_refused_wait_that_is_never_polled_again_blocks_nothing() {
    let mut game = Game::new();
    let clock = game.clock.clone();
    let task = game.spawn(async move {
        clock.advance(us(300));
        let mut forgotten = pin!(yield_if_needed());
        assert!(futures::poll!(&mut forgotten).is_pending());
        yield_if_needed().await;
        forgotten.await;
    });
    game.frame();
    assert!(task.is_finished() && game.failures.len() == 0);
}

#[test]
fn idle_paced_streams_do_not_keep_their_task_busy() {
    for slice in [Duration::ZERO, us(250)] {
        let mut game = Game::new();
        let clock = game.clock.clone();
        let _task = game.spawner().with_time_slice(slice).spawn(async move {
            let idle = || async { paced(stream::pending::<()>()).next().await };
            let busy = async {
                clock.advance(us(300));
                yield_if_needed().await;
            };
            future::join4(idle(), busy, idle(), idle()).await
        });
        assert_eq!(game.frame().deferred, 0);
        assert_eq!(game.frame().polls, 0);
    }
}

#[test]
fn past_the_deadline_a_flood_of_ready_branches_is_left_unpolled() {
    let (mut game, polls) = (Game::new(), Counter::default());
    let (clock, count) = (game.clock.clone(), polls.clone());
    let _task = game.spawn(async move {
        let branches = FuturesUnordered::from_iter((0..10_000).map(|_| async {
            count.add();
            yield_if_needed().await;
            clock.advance(ms(3));
        }));
        branches.count().await
    });
    game.frame();
    assert!(polls.get() < 10, "{polls:?}");
}

#[test]
fn a_refused_wait_that_outlives_its_task_is_taken_over() {
    use futures::FutureExt;
    let mut game = Game::new();
    let (clock, shared) = (game.clock.clone(), yield_if_needed().shared());
    let first = shared.clone();
    let _first = game.spawn(async move {
        clock.advance(us(300));
        first.now_or_never()
    });
    let second = game.spawn(shared);
    game.frame();
    assert!(second.is_finished());
}

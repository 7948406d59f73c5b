//! Values that are kept for as long as a job really runs.

use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, RwLock, mpsc};

use framewise::Priority::Low;
use framewise::{Semaphore, spawn_blocking, yield_now};

use crate::panics::{Bomb, reported};
use crate::support::{Counter, Game, OnDrop, us};
use crate::workers::{SharedLog, everywhere, let_worker_finish, occupy_worker};

fn counted(drops: &Counter) -> impl Drop + use<> {
    let drops = drops.clone();
    OnDrop(move || drops.add())
}

#[test]
fn a_tile_that_is_replaced_in_every_frame_runs_no_more_jobs_than_there_are_permits() {
    let mut game = Game::with(|builder| builder.worker_threads(6));
    let (permits, starts) = (Semaphore::new(2), Arc::new(AtomicUsize::new(0)));
    let (door, (began, has_begun), mut tile) = (Arc::new(RwLock::new(())), mpsc::channel(), None);
    let shut = door.write().unwrap();
    for frame in 0..6 {
        let (permits, starts, door, began) =
            (permits.clone(), starts.clone(), door.clone(), began.clone());
        game.spawner().replace(&mut tile, async move {
            let permit = permits.acquire().await;
            starts.fetch_add(1, SeqCst);
            let build = move || {
                began.send(()).unwrap();
                drop(door.read());
            };
            spawn_blocking(build).holding(permit).await;
        });
        game.frame();
        if frame < 2 {
            has_begun.recv().unwrap();
        }
    }
    assert_eq!((starts.load(SeqCst), permits.available()), (2, 0));
    drop(shut);
    game.block_on(tile.unwrap()).unwrap();
    game.flush();
    assert_eq!((starts.load(SeqCst), permits.available()), (3, 2));
}

#[test]
fn guards_go_when_the_job_has_ended_and_before_its_result_is_taken() {
    for mut game in everywhere() {
        let drops = Counter::default();
        let job = game.spawn_job(yield_now).holding(counted(&drops)).holding(counted(&drops));
        assert_eq!(drops.get(), 0);
        game.flush();
        assert_eq!((drops.get(), job.is_finished()), (2, true));
    }
}

#[test]
fn a_guard_is_dropped_only_inside_a_tick() {
    let (mut game, drops) = (Game::with(|builder| builder.worker_threads(1)), Counter::default());
    let ended = game.spawn_blocking(|| ());
    game.flush();
    let _replied = game.spawn_blocking(|| ()).holding(counted(&drops));
    let_worker_finish(&game);
    let _ended = ended.holding(counted(&drops));
    let _occupied = occupy_worker(&game);
    drop(game.at(Low).spawn_blocking(|| unreachable!()).holding(counted(&drops)));
    assert_eq!(drops.get(), 0);

    game.grinder(&game.spawner(), us(100));
    game.frame();
    assert_eq!(drops.get(), 3);
}

#[test]
fn at_quitting_a_guard_outlasts_its_save() {
    for game in everywhere() {
        let log = SharedLog::new();
        let unlock = log.clone();
        game.spawn_blocking(log.job("saved"))
            .holding(OnDrop(move || unlock.push("unlocked")))
            .detach();
        drop(game);
        assert_eq!(log.take(), ["saved", "unlocked"]);
    }
}

#[test]
fn a_job_that_panics_lets_go_and_a_guard_that_panics_is_reported() {
    for mut game in everywhere() {
        let drops = Counter::default();
        game.spawn_blocking(|| panic!("job")).holding(counted(&drops)).detach();
        let mut job = game.spawn_blocking(|| 7).holding(Bomb("guard"));
        game.flush();
        assert_eq!((drops.get(), job.try_take()), (1, Some(7)));
        assert_eq!(reported(&game), ["job", "guard"]);
    }
}

//! Which job a worker runs when one from `spawn_job` yields.

use std::sync::mpsc;

use framewise::Priority::{self, High, Low, Normal};
use framewise::{Job, expedite, for_each_paced, paced, yield_if_needed, yield_now, yield_sized};
use futures::{StreamExt, stream};

use crate::support::Game;
use crate::workers::{SharedLog, everywhere, occupy_worker};

type Log = SharedLog<&'static str>;

/// A job's side of steps that the test holds up.
struct Steps {
    name: &'static str,
    log: Log,
    entered: mpsc::Sender<()>,
    leave: mpsc::Receiver<()>,
}

impl Steps {
    fn take(&self) {
        self.log.push(self.name);
        let _ = self.entered.send(());
        let _ = self.leave.recv();
    }

    async fn three(self) {
        for _ in 0..3 {
            self.take();
            yield_if_needed().await;
        }
    }
}

/// The test's side. Dropping it lets all further steps through.
struct Leash(mpsc::Receiver<()>, mpsc::Sender<()>);

impl Leash {
    /// Ends the job's step, and returns when it is inside the next.
    fn step(&self) {
        self.1.send(()).unwrap();
        self.0.recv().unwrap();
    }
}

/// Returns when the job is inside its first step.
fn start(
    game: &Game,
    (name, priority): (&'static str, Priority),
    log: &Log,
    job: impl AsyncFnOnce(Steps) + Send + 'static,
) -> (Job<()>, Leash) {
    let ((entered, has_entered), (release, leave)) = (mpsc::channel(), mpsc::channel());
    let steps = Steps { name, log: log.clone(), entered, leave };
    let job = game.at(priority).spawn_job(async move || job(steps).await);
    has_entered.recv().unwrap();
    (job, Leash(has_entered, release))
}

fn with_one_thread() -> impl Iterator<Item = Game> {
    everywhere().into_iter().skip(1)
}

/// Checks a job of three steps.
fn gives_way_after_each_step(job: impl AsyncFnOnce(Steps) + Copy + Send + 'static) {
    for mut game in with_one_thread() {
        let log = Log::new();
        let (_save, leash) = start(&game, ("save", Low), &log, job);
        for (name, priority) in [("later", Low), ("tile", Normal), ("mesh", High)] {
            game.at(priority).spawn_blocking(log.job(name)).detach();
        }
        leash.step();
        let mesh = log.job("another mesh");
        game.at(High).spawn_job(async || mesh()).detach();
        drop(leash);
        game.flush();
        assert_eq!(log.take(), ["save", "mesh", "tile", "save", "another mesh", "save", "later"]);
    }
}

#[test]
fn higher_priorities_go_first_at_every_kind_of_yield_and_equal_ones_wait() {
    gives_way_after_each_step(Steps::three);
    gives_way_after_each_step(async |steps| {
        for _ in 0..3 {
            steps.take();
            yield_now().await;
        }
    });
    gives_way_after_each_step(async |steps| {
        for size in 0..3 {
            steps.take();
            yield_sized(size).await;
        }
    });
    gives_way_after_each_step(async |steps| for_each_paced(0..3, |_| steps.take()).await);
    gives_way_after_each_step(async |steps| {
        paced(stream::iter(0..3)).for_each(async |_| steps.take()).await;
    });
}

#[test]
fn a_cancelled_job_takes_no_further_step() {
    for mut game in with_one_thread() {
        let log = Log::new();
        drop(start(&game, ("save", Low), &log, Steps::three));
        game.flush();
        assert_eq!(log.take(), ["save"]);
    }
}

#[test]
fn a_job_that_has_begun_gives_way_by_its_present_priority() {
    for (from, to, expected) in [
        (Low, High, ["save", "save", "save", "tile"]),
        (High, Low, ["save", "tile", "save", "save"]),
    ] {
        for mut game in with_one_thread() {
            let log = Log::new();
            let (save, leash) = start(&game, ("save", from), &log, Steps::three);
            let _tile = game.spawn_blocking(log.job("tile"));
            save.set_priority(to);
            drop(leash);
            game.flush();
            assert_eq!(log.take(), expected);
        }
    }
}

#[test]
fn expedite_brings_back_a_job_that_has_given_way() {
    let (mut game, log) = (Game::with(|builder| builder.worker_threads(1)), Log::new());
    let (save, leash) = start(&game, ("save", Low), &log, Steps::three);
    let ((entered, has_entered), (release, leave)) = (mpsc::channel(), mpsc::channel());
    let steps = Steps { name: "tile", log: log.clone(), entered, leave };
    let _tile = game.spawn_job(async || steps.three().await);
    drop(leash);
    has_entered.recv().unwrap();
    let _quit = game.at(High).spawn(expedite(save));
    game.frame();
    drop(release);
    game.flush();
    assert_eq!(log.take(), ["save", "tile", "save", "save", "tile", "tile"]);
}

#[test]
fn a_reserved_worker_goes_on_with_a_job_that_is_lowered_and_takes_no_other() {
    let mut game = Game::with(|builder| builder.worker_threads(2).reserved_workers(1));
    let (log, occupied) = (Log::new(), occupy_worker(&game));
    let (mesh, leash) = start(&game, ("mesh", High), &log, Steps::three);
    let _tile = game.spawn_blocking(log.job("tile"));
    mesh.set_priority(Low);
    leash.step();
    leash.step();
    drop((leash, occupied));
    game.flush();
    assert_eq!(log.take(), ["mesh", "mesh", "mesh", "tile"]);
}

#[test]
fn a_yield_under_another_crates_block_on_cannot_give_way_but_still_ends() {
    for mut game in with_one_thread() {
        let log = Log::new();
        let blocked = async |steps: Steps| futures::executor::block_on(steps.three());
        let (_save, leash) = start(&game, ("save", Low), &log, blocked);
        let _mesh = game.at(High).spawn_blocking(log.job("mesh"));
        drop(leash);
        game.flush();
        assert_eq!(log.take(), ["save", "save", "save", "mesh"]);
    }
}

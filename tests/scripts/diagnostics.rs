//! Each of these waits shows at the user's line: in the task list, in the trace, and in misuse.

use std::future::pending;
use std::panic::Location;

use framewise::{Broadcast, Phase, Priority, Semaphore, Spawner, TaskState, expedite, yield_frame};
use futures::future::LocalBoxFuture;
use futures::{FutureExt, StreamExt};
use serde_json::Value;

use crate::panics::{panic_message, rejects};
use crate::run;
use crate::support::*;

/// Pairs a future with the place of this call.
#[track_caller]
fn here(future: impl Future + 'static) -> (String, LocalBoxFuture<'static, ()>) {
    (below(0), future.map(drop).boxed_local())
}

/// The trace's events of one category.
fn events(game: &Game, category: &str) -> Vec<Value> {
    let mut json = Vec::new();
    game.write_trace(&mut json).unwrap();
    let trace: Value = serde_json::from_slice(&json).unwrap();
    let all = trace["traceEvents"].as_array().unwrap();
    all.iter().filter(|event| event["cat"] == category).cloned().collect()
}

#[test]
fn each_wait_shows_in_the_task_list_and_then_in_the_trace() {
    let (mut game, phase, door, full) =
        (Game::new(), Phase::new(), Broadcast::new(), Semaphore::new(1));
    let permit = full.try_acquire();
    let waits = [
        here(phase.wait()),
        here(door.wait()),
        here(door.subscribe().into_future()),
        here(full.acquire()),
        here(expedite(yield_frame())),
    ];
    let mut lines = waits.map(|(line, wait)| {
        let clock = game.clock.clone();
        game.spawn(wait.map(move |()| clock.advance(us(10)))).detach();
        line
    });
    game.frame();
    let listed = game.tasks().into_iter().map(|task| (task.state(), place(task.waiting_at())));
    assert_eq!(Vec::from_iter(listed), lines.clone().map(|line| (TaskState::Waiting, line)));

    game.start_recording(1 << 16);
    door.emit(());
    drop(permit);
    game.frame();
    run(&mut game, &phase, ms(1));
    let turns = events(&game, "turn");
    let resumed = turns.iter().map(|turn| turn["args"]["resumed_at"].as_str().unwrap());
    let mut resumed = Vec::from_iter(resumed);
    resumed.sort_unstable();
    lines.sort_unstable();
    assert_eq!(resumed, lines);
}

#[test]
fn a_run_of_a_phase_is_a_tick_in_the_trace_and_its_report_names_the_slowest_wait() {
    let (mut game, phase) = (Game::new(), Phase::new());
    let (clock, (line, wait)) = (game.clock.clone(), here(phase.wait()));
    let _task = game.spawn(wait.map(move |()| clock.advance(ms(3))));
    game.frame();
    game.start_recording(1 << 16);
    let report = run(&mut game, &phase, ms(1));
    assert_eq!((report.overrun, place(report.slowest().unwrap().resumed_at())), (ms(2), line));
    let (ticks, deadlines) = (events(&game, "tick"), events(&game, "deadline"));
    assert!(ticks.len() == 1 && ticks[0]["name"].as_str().unwrap().contains("phase"), "{ticks:?}");
    assert_eq!(deadlines[0]["name"], "missed deadline");
}

#[test]
fn each_wait_outside_a_task_says_where_it_belongs() {
    let (phase, door, full) = (Phase::new(), Broadcast::<()>::new(), Semaphore::new(0));
    let words = ["outside a framewise task", "`Executor::spawn`"];
    rejects(&words, || async { phase.wait().await + 1 }.now_or_never());
    rejects(&words, || async { door.wait().await.is_some() }.now_or_never());
    rejects(&words, || async { drop(full.acquire().await) }.now_or_never());
    let (line, message) = (below(0), panic_message(|| door.subscribe().next().now_or_never()));
    assert!(message.contains(&line) && message.contains(words[0]), "{message}");
}

#[test]
fn a_replacement_is_listed_at_the_line_that_asked_for_it() {
    let (mut game, mut slot) = (Game::new(), None);
    game.spawner().replace(&mut slot, pending::<()>());
    let line = below(1);
    game.spawner().replace(&mut slot, pending::<()>());
    game.frame();
    let listed =
        game.tasks().into_iter().map(|task| [task.spawned_at(), task.waiting_at()].map(place));
    assert_eq!(Vec::from_iter(listed), [[line.clone(), line]]);
}

#[test]
fn with_location_gives_its_line_to_tasks_jobs_and_replacements() {
    let (mut game, mut slot, at) = (Game::new(), None, Location::caller());
    let spawner =
        game.spawner().with_location(at).with_priority(Priority::Low).with_name("wrapped");
    spawner.spawn(pending::<()>()).detach();
    spawner.replace(&mut slot, pending::<()>());
    spawner.spawn_blocking(|| panic!("no such file")).detach();
    game.frame();
    let failed = game.failures.take().into_iter().map(|(job, _)| job);
    let lines = game.tasks().into_iter().chain(failed).map(|info| info.spawned_at());
    assert_eq!(Vec::from_iter(lines), [at; 3]);
}

#[test]
fn with_location_does_not_reach_what_the_task_itself_spawns() {
    let (mut game, line) = (Game::new(), below(2));
    let _parent = game.spawner().with_location(Location::caller()).spawn(async {
        Spawner::current().spawn(pending::<()>()).detach();
    });
    game.frame();
    assert_eq!(place(game.tasks()[0].spawned_at()), line);
}

#[test]
fn with_location_keeps_the_estimates_of_a_wrappers_callers_apart() {
    let (mut game, mut reports) = (Game::new(), Vec::new());
    let cheap = Location::caller();
    let costly = Location::caller();
    for frame in 0..400 {
        let extra = (frame % 4 == 0).then_some((costly, us(1_500)));
        for (at, cost) in [(cheap, us(20)); 40].into_iter().chain(extra) {
            let clock = game.clock.clone();
            game.spawner().with_location(at).spawn(async move { clock.advance(cost) }).detach();
        }
        reports.push(game.frame());
    }
    assert!(late(&reports) <= 0.01 && game.tasks().len() <= 100, "{}", late(&reports));
}

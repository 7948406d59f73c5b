//! The `tracing` feature's span for each tick, turn and job.
#![cfg(feature = "tracing")]

mod support;
#[path = "support/workers.rs"]
mod workers;

use std::fmt::{Debug, Write};
use std::thread;

use support::Game;
use tracing::field::Field;
use tracing::span::{Attributes, Id, Record};
use tracing::subscriber::DefaultGuard;
use tracing_subscriber::layer::{Context, Layer, SubscriberExt};
use tracing_subscriber::registry::Registry;
use workers::SharedLog;

/// Logs "> name fields" when a span is entered, "= field" for a field that is recorded later, and
/// "< name" when it is left.
struct Watcher(SharedLog<String>);

impl Layer<Registry> for Watcher {
    fn on_new_span(&self, attributes: &Attributes<'_>, id: &Id, cx: Context<'_, Registry>) {
        assert_eq!(attributes.metadata().target(), "framewise");
        let mut text = attributes.metadata().name().to_owned();
        attributes.record(&mut |field: &Field, value: &dyn Debug| {
            let value = format!("{value:?}");
            let without_column = value.rsplit_once(':').map_or(&*value, |(line, _)| line);
            write!(text, " {field}={without_column}").unwrap();
        });
        cx.span(id).unwrap().extensions_mut().insert(text);
    }

    fn on_record(&self, _: &Id, values: &Record<'_>, _: Context<'_, Registry>) {
        values.record(&mut |field: &Field, value: &dyn Debug| {
            self.0.push(format!("= {field}={value:?}"))
        });
    }

    fn on_enter(&self, id: &Id, cx: Context<'_, Registry>) {
        let worker = thread::current().name().is_some_and(|name| name.starts_with("framewise"));
        let text = cx.span(id).unwrap().extensions().get::<String>().unwrap().clone();
        self.0.push(format!("> {text}{}", if worker { " on a worker" } else { "" }));
    }

    fn on_exit(&self, id: &Id, cx: Context<'_, Registry>) {
        self.0.push(format!("< {}", cx.span(id).unwrap().name()));
    }
}

fn watch() -> (SharedLog<String>, DefaultGuard) {
    let log = SharedLog::new();
    (log.clone(), tracing::subscriber::set_default(Registry::default().with(Watcher(log))))
}

fn next_line(line: u32) -> String {
    format!("spawned_at={}:{}", file!(), line + 1)
}

#[test]
fn each_turn_is_a_span_inside_its_ticks() {
    let (log, _guard) = watch();
    let mut game = Game::new();
    let at = next_line(line!());
    let _task = game.spawner().with_name("sky").spawn(framewise::yield_frame());
    game.frames(2);
    game.flush();

    let turn = format!("> turn {at}");
    let frame = |number| ["> tick", number, &*turn, "= name=\"sky\"", "< turn", "< tick"];
    let flush = ["> tick", "= frame=2", "< tick"];
    assert_eq!(log.take(), [&frame("= frame=1")[..], &frame("= frame=2"), &flush].concat());
}

#[test]
fn a_job_is_a_span_on_its_worker() {
    let (log, _guard) = watch();
    let game = Game::with(|builder| builder.worker_threads(1));
    let at = next_line(line!());
    game.spawner().with_name("mesh").spawn_blocking(log.job("building".to_owned())).detach();
    workers::let_worker_finish(&game);
    let entered = format!("> job {at} on a worker");
    assert_eq!(log.take()[..4], [&*entered, "= name=\"mesh\"", "building", "< job"]);
}

#[test]
fn each_run_of_a_job_is_a_new_span_that_has_no_name_when_it_is_entered() {
    let (log, _guard) = watch();
    let mut game = Game::new();
    let at = next_line(line!());
    let _job = game.spawner().with_name("save").spawn_job(framewise::yield_now);
    game.frame();
    let jobs: Vec<_> = log.take().into_iter().skip_while(|entry| !entry.contains("job")).collect();
    let run = [&*format!("> job {at}"), "= name=\"save\"", "< job"];
    assert_eq!(jobs.windows(3).filter(|entries| **entries == run).count(), 2);
}

#[test]
fn spans_are_left_when_a_task_or_a_job_panics() {
    let (log, _guard) = watch();
    let mut game = Game::new();
    game.spawn(async { panic!("task") }).detach();
    game.spawn_blocking(|| panic!("job")).detach();
    assert_eq!(game.frame().failures, 2);
    let shape: Vec<_> = log.take().iter().map(|entry| entry[..5].to_owned()).collect();
    assert_eq!(
        shape,
        ["> tic", "= fra", "> tur", "< tur", "> tur", "> job", "< job", "< tur", "< tic"]
    );
}

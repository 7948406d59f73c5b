//! What a tick says about itself.

use framewise::{yield_frame, yield_if_needed};

use crate::support::{Game, ms, us};
use crate::{below, place};

#[test]
fn an_idle_frame_has_no_slowest_turn() {
    let report = Game::new().frame();
    assert!(report.slowest().is_none());
    assert_eq!((report.frame, report.polls, report.deferred, report.failures), (1, 0, 0, 0));
    assert_eq!(report.to_string(), "frame 1: 0.00ns, on time, 0 deferred");
}

#[test]
fn the_slowest_turn_names_its_task_and_the_await_before_its_longest_step() {
    let mut game = Game::new();
    game.per_frame(&game.spawner(), us(100));
    let (clock, spawner) = (game.clock.clone(), game.spawner().with_name("paths"));
    let (spawned, slow) = (below(1), below(4));
    let _task = spawner.with_time_slice(ms(2)).spawn(async move {
        yield_frame().await;
        clock.advance(us(10));
        yield_if_needed().await;
        clock.advance(us(700));
        yield_if_needed().await;
        clock.advance(us(20));
    });
    game.per_frame(&game.spawner(), us(200));

    assert_eq!(game.frame().slowest().unwrap().duration(), us(200));
    let report = game.frame();
    let slowest = report.slowest().unwrap();
    assert_eq!((slowest.name(), slowest.duration()), (Some("paths"), us(730)));
    assert_eq!((place(slowest.spawned_at()), place(slowest.resumed_at())), (spawned, slow));
    assert_eq!((report.elapsed, report.polls), (us(1_030), 3));
    assert_eq!(game.frame().slowest().unwrap().duration(), us(200), "each tick has its own");
}

#[test]
fn one_line_tells_the_whole_story_of_a_late_frame() {
    let mut game = Game::new();
    let (clock, spawned, resumed) = (game.clock.clone(), below(1), below(2));
    let _task = game.spawner().with_name("paths").spawn(async move {
        yield_frame().await;
        clock.advance(ms(5));
    });
    game.frame();
    let _left_over = [game.spawn(async {}), game.spawn(async {})];
    let line = game.frame().to_string();
    let slowest = format!("\"paths\" (spawned at {spawned}) took 5.00ms after {resumed}");
    assert_eq!(line, format!("frame 2: 5.00ms, 3.00ms over, 2 deferred; slowest: {slowest}"));
}

#[test]
fn a_job_that_runs_in_a_tick_can_be_the_slowest_turn() {
    let mut game = Game::new();
    let (clock, spawned) = (game.clock.clone(), below(1));
    let _job = game.spawn_blocking(move || clock.advance(ms(1)));
    let report = game.frame();
    let slowest = report.slowest().unwrap();
    assert_eq!((slowest.name(), slowest.duration()), (None, ms(1)));
    assert_eq!([place(slowest.spawned_at()), place(slowest.resumed_at())], [&*spawned; 2]);
}

#[test]
fn a_name_can_neither_break_the_line_nor_steer_a_terminal() {
    const NAME: &str = "a\nb\r\x1b[2J\u{2028}\u{85}世界";
    let mut game = Game::new();
    let _task = game.spawner().with_name(NAME).spawn(yield_frame());
    let (report, task) = (game.frame(), game.tasks().remove(0));
    assert_eq!((report.slowest().unwrap().name(), task.name()), (Some(NAME), Some(NAME)));
    for line in [report.to_string(), task.to_string()] {
        assert!(!line.contains(|c: char| c.is_control() || c == '\u{2028}'), "{line:?}");
        assert!(line.contains("世界"));
    }
}

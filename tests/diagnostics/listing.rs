//! `Executor::tasks` lists every live task.

use std::future::pending;

use framewise::{Priority, TaskState, sleep, yield_frame};

use crate::below;
use crate::support::{Game, ms, us};

#[test]
fn each_live_task_is_listed_in_spawn_order_with_its_state() {
    let mut game = Game::new();
    let (paused, doomed) = (game.group(), game.group());
    let _finished = game.spawner().with_name("finished").spawn(async {});
    let _waiting = game.spawner().with_name("waiting").spawn(pending::<()>());
    let _paused = paused.spawner().with_name("paused").spawn(pending::<()>());
    let _doomed = doomed.spawner().with_name("doomed").spawn(pending::<()>());
    game.frame();
    paused.pause();
    doomed.cancel();
    let _ready = game.spawner().with_name("ready").spawn(async {});
    drop(game.spawner().with_name("dropped").spawn(async {}));
    let _not_a_task = game.spawn_blocking(|| ());

    let tasks = game.tasks();
    let states: Vec<_> = tasks.iter().map(|task| (task.name().unwrap(), task.state())).collect();
    let expected = [
        ("waiting", TaskState::Waiting),
        ("paused", TaskState::Paused),
        ("doomed", TaskState::Cancelled),
        ("ready", TaskState::Ready),
        ("dropped", TaskState::Cancelled),
    ];
    assert_eq!(states, expected);
    game.frame();
    assert_eq!(game.tasks().len(), 2);
}

#[test]
fn a_task_that_the_deadline_stopped_is_ready() {
    let mut game = Game::new();
    game.grinder(&game.spawner(), us(100));
    game.frames(3);
    let task = game.tasks().remove(0);
    assert_eq!((task.state(), task.busy()), (TaskState::Ready, ms(6)));
}

#[test]
fn a_task_shows_its_priority_time_and_turns_in_one_line() {
    let mut game = Game::new();
    let (clock, spawned, waiting) = (game.clock.clone(), below(1), below(6));
    let _task = game.at(Priority::Low).with_name("sky").spawn(async move {
        for _ in 0..2 {
            clock.advance(us(300));
            yield_frame().await;
        }
        sleep(ms(1_000)).await;
    });
    game.frames(10);
    let task = game.tasks().remove(0);
    assert_eq!((task.priority(), task.busy(), task.polls()), (Priority::Low, us(600), 3));
    let doing = format!("Waiting at {waiting}, Low priority, busy 600.00µs, polls 3");
    assert_eq!(task.to_string(), format!("\"sky\" (spawned at {spawned}): {doing}"));
}

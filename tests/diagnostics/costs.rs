//! The cost table tells a programmer which line to split.

use framewise::{Priority, yield_frame, yield_if_needed};

use crate::support::*;

/// The cells of the row whose place begins with `place`: steps, total, expected, held and late.
#[track_caller]
fn row(game: &Game, place: &str) -> Vec<String> {
    let table = game.cost_table().to_string();
    let row = table.lines().find_map(|row| row.split_once(place));
    let (cells, _) = row.unwrap_or_else(|| panic!("no row for {place} in\n{table}"));
    cells.split_whitespace().map(str::to_owned).collect()
}

#[test]
fn each_await_has_a_row_with_its_own_steps_and_the_costliest_is_first() {
    let mut game = Game::new();
    let (clock, [spawn, small, large]) = (game.clock.clone(), [below(1), below(4), below(6)]);
    let _task = game.spawn(async move {
        clock.advance(us(7));
        for _ in 0..10 {
            yield_frame().await;
            clock.advance(us(20));
            yield_if_needed().await;
            clock.advance(us(300));
        }
    });
    game.frames(12);
    assert_eq!(row(&game, &format!("after {small},")), ["10", "200.00µs", "20.00µs", "0", "0"]);
    assert_eq!(row(&game, &format!("after {large},")), ["10", "3.00ms", "300.00µs", "0", "0"]);
    assert_eq!(row(&game, &format!("the start of a task from {spawn}"))[..2], ["1", "7.00µs"]);
    let table = game.cost_table().to_string();
    assert!(table.lines().nth(1).is_some_and(|first| first.contains(&large)), "{table}");
}

#[test]
fn a_step_that_is_larger_than_the_budget_shows_as_held_and_as_the_cause_of_each_late_frame() {
    let mut game = Game::new();
    game.per_frame(&game.at(Priority::High), us(100));
    let (clock, large) = (game.clock.clone(), below(3));
    let _task = game.spawn(async move {
        for _ in 0..3 {
            yield_if_needed().await;
            clock.advance(ms(3));
        }
    });
    let reports = game.frames(200);
    assert_eq!(reports.iter().filter(|report| !report.overrun.is_zero()).count(), 3);

    let cells = row(&game, &format!("after {large},"));
    assert_eq!([&cells[0], &cells[1], &cells[4]], ["3", "9.00ms", "3"]);
    assert_ne!(cells[3], "0", "it was held back");
    let others = game.cost_table().to_string();
    let mut others = others.lines().skip(1).filter(|row| !row.contains(&large));
    assert!(others.all(|row| row.split_whitespace().nth(4) == Some("0")), "no other was late");
}

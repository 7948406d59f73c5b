//! Scripts that are one future type from one line are told apart by their labels.

use std::time::Duration;

use framewise::{Label, Spawner, Task, set_label, yield_frame, yield_if_needed};

use crate::support::*;

fn handler(game: &Game, spawner: &Spawner, cost: Duration) -> Task<()> {
    let clock = game.clock.clone();
    spawner.spawn(async move { clock.advance(cost) })
}

#[test]
fn one_mods_slow_handlers_do_not_freeze_anothers() {
    for (is_labelled, limit) in [(false, 20), (true, 4)] {
        let mut game = Game::new();
        game.per_frame(&game.spawner(), us(1));
        let [slow, quick] = ["slow.lua:3", "quick.lua:7"].map(|place| match is_labelled {
            true => game.spawner().with_label(&Label::new(place)),
            false => game.spawner(),
        });
        for _ in 0..100 {
            (0..20).for_each(|_| handler(&game, &quick, us(10)).detach());
            game.frame();
        }
        (0..10).for_each(|_| handler(&game, &slow, us(2_500)).detach());
        let cheap = handler(&game, &quick, us(10));
        let lines = Vec::from_iter(game.frames(limit).iter().map(ToString::to_string));
        assert!(cheap.is_finished(), "labelled: {is_labelled}");
        let names_it = |line: &String| line.contains("took 2.50ms after slow.lua:3");
        assert!(!is_labelled || lines.iter().all(names_it), "{lines:#?}");
        assert!(lines.iter().all(|line| !line.contains("quick.lua")), "{lines:#?}");
    }
}

/// A script with a small step and a large one, at the same await.
async fn script(game_clock: framewise::ManualClock, small_steps: Counter) {
    let lines = [("door.lua:4", 1_500, 1), ("door.lua:9", 10, 40)];
    loop {
        for (place, cost, times) in lines {
            for _ in 0..times {
                // Equal text makes an equal label.
                set_label(&Label::new(place.to_owned()));
                yield_if_needed().await;
                game_clock.advance(us(cost));
                (cost == 10).then(|| small_steps.add());
            }
        }
    }
}

#[test]
fn each_label_of_a_task_has_its_own_cost_and_every_report_shows_it() {
    let (mut game, small_steps) = (Game::new(), Counter::default());
    game.start_recording(1 << 16);
    let _task = game.spawn(script(game.clock.clone(), small_steps.clone()));
    game.frames(5);
    small_steps.take();
    let reports = game.frames(10);
    assert_eq!((late(&reports), small_steps.get()), (0.0, 400));

    let large = Label::new("door.lua:4");
    assert_eq!(reports[9].slowest().unwrap().label(), Some(&large));
    assert_eq!(game.tasks()[0].label(), Some(&large));
    assert!(game.tasks()[0].to_string().contains("at door.lua:4"));
    let table = game.cost_table().to_string();
    let row =
        |label| table.lines().find(|row| row.contains(label)).unwrap_or_else(|| panic!("{table}"));
    assert!(row("after door.lua:4").contains(" 1.50ms "), "{table}");
    assert!(row("after door.lua:9").contains(" 10.00µs "), "{table}");
    let mut trace = Vec::new();
    game.write_trace(&mut trace).unwrap();
    assert!(String::from_utf8(trace).unwrap().contains(r#""label":"door.lua:4""#));
}

#[test]
fn a_frames_report_names_a_labelled_task_without_the_line_that_spawned_it() {
    let mut game = Game::new();
    game.per_frame(&game.spawner(), us(5));
    game.grinder(&game.spawner().with_name("door").with_label(&Label::new("door.lua:4")), ms(3));
    let lines = Vec::from_iter(game.frames(30).iter().map(ToString::to_string));
    for part in [
        r#"slowest: "door" took 3.00ms after door.lua:4"#,
        r#"held back: "door" expects 3.00ms after door.lua:4"#,
    ] {
        assert!(lines.iter().any(|line| line.contains(part)), "{lines:#?}");
    }
}

#[test]
fn a_label_stays_text_in_logs_and_traces() {
    let (mut game, text) = (Game::new(), "a\"b\n</script>\u{1b}[2J");
    game.start_recording(1 << 16);
    let _task = game.spawner().with_label(&Label::new(text)).spawn(yield_frame());
    let report = game.frame().to_string();
    for line in [report, game.tasks()[0].to_string()] {
        assert!(line.contains(r#"a"b\n</script>\u{1b}[2J"#), "{line}");
    }
    assert_eq!(game.cost_table().to_string().lines().count(), 2);
    let mut trace = Vec::new();
    game.write_trace(&mut trace).unwrap();
    assert!(!trace.contains(&b'<'));
    let trace: serde_json::Value = serde_json::from_slice(&trace).unwrap();
    assert!(trace["traceEvents"].as_array().unwrap().iter().any(|it| it["args"]["label"] == text));
    assert_eq!(Label::new(text).to_string(), text);
}

#[test]
fn a_label_for_each_instance_does_not_push_out_those_that_are_in_use() {
    let (mut game, small_steps) = (Game::new(), Counter::default());
    let _task = game.spawn(script(game.clock.clone(), small_steps));
    game.frames(5);
    for frame in 0..100 {
        for bullet in 0..100 {
            let label = Label::new(format!("bullet {frame}.{bullet}"));
            game.spawner().with_label(&label).spawn(async {}).detach();
        }
        assert!(game.frame().overrun.is_zero(), "frame {frame}");
    }
    let table = game.cost_table().to_string();
    assert!(table.lines().count() < 2_100);
    let row = table.lines().find(|row| row.contains("after door.lua:4")).unwrap();
    assert_eq!(row.split_whitespace().next(), Some("105"));
}

#[test]
fn the_cost_table_gives_the_typical_cost_beside_what_is_allowed() {
    let (mut game, mut step) = (Game::new(), 0);
    game.varying_grinder(&game.spawner(), move || {
        step += 1;
        us(if step % 10 == 0 { 500 } else { 20 })
    });
    game.frames(100);
    assert!(game.cost_table().to_string().contains(" 20.00µs..500.00µs "), "{}", game.cost_table());
}

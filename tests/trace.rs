//! The recorder, and the Chrome trace that it writes.

mod support;

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::future::poll_fn;
use std::io;
use std::sync::{Arc, Barrier};
use std::task::Poll;

use framewise::{Executor, yield_frame};
use serde_json::Value;
use support::{Game, ms, us};

thread_local!(static HEAP: Cell<isize> = const { Cell::new(0) });

/// Counts the bytes that each thread holds, so that tests do not disturb each other.
struct Counting;

// SAFETY: every call goes on to the system's allocator unchanged.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        HEAP.set(HEAP.get() + layout.size() as isize);
        // SAFETY: the caller's promises are passed on.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        HEAP.set(HEAP.get() - layout.size() as isize);
        // SAFETY: the caller's promises are passed on.
        unsafe { System.dealloc(pointer, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Counting = Counting;

fn json(executor: &Executor) -> Vec<u8> {
    let mut json = Vec::new();
    executor.write_trace(&mut json).unwrap();
    json
}

/// The events whose `field` is `value`.
fn events(executor: &Executor, field: &str, value: &str) -> Vec<Value> {
    let trace: Value = serde_json::from_slice(&json(executor)).unwrap();
    let all = trace["traceEvents"].as_array().unwrap();
    all.iter().filter(|event| event[field] == value).cloned().collect()
}

/// The name, start and duration of each event of a category, in microseconds.
fn slices(executor: &Executor, category: &str) -> Vec<(String, u64, u64)> {
    let micros = |value: &Value| value.as_f64().unwrap_or(0.0) as u64;
    let slice =
        |e: Value| (e["name"].as_str().unwrap().into(), micros(&e["ts"]), micros(&e["dur"]));
    events(executor, "cat", category).into_iter().map(slice).collect()
}

fn frame_numbers(executor: &Executor) -> Vec<u64> {
    let ticks = events(executor, "cat", "tick");
    ticks.iter().map(|tick| tick["args"]["frame"].as_u64().unwrap()).collect()
}

#[test]
fn it_shows_frames_their_deadlines_and_each_turn() {
    let mut game = Game::new();
    game.start_recording(1 << 16);
    game.per_frame(&game.spawner().with_name("sky"), us(100));
    let (clock, unnamed) = (game.clock.clone(), format!("{}:{}", file!(), line!() + 1));
    let _spike = game.spawn(async move {
        yield_frame().await;
        clock.advance(ms(3));
    });
    game.frames(2);

    let slice = |name: &str, start, length| (name.to_owned(), start, length);
    assert_eq!(slices(&game, "tick"), [slice("frame 1", 0, 100), slice("frame 2", 16_000, 3_100)]);
    let deadlines = [slice("deadline", 2_000, 0), slice("missed deadline", 18_000, 0)];
    assert_eq!(slices(&game, "deadline"), deadlines);
    let turns = [
        slice("sky", 0, 100),
        slice(&unnamed, 100, 0),
        slice("sky", 16_000, 100),
        slice(&unnamed, 16_100, 3_000),
    ];
    assert_eq!(slices(&game, "turn"), turns);
}

#[test]
fn every_kind_of_tick_is_shown_and_only_real_deadlines() {
    let mut game = Game::new();
    game.start_recording(1 << 16);
    game.run_for(std::time::Duration::MAX);
    game.executor.resume_until(game.clock.now() + ms(1));
    game.flush();
    let names: Vec<_> = slices(&game, "tick").into_iter().map(|(name, ..)| name).collect();
    assert_eq!(names, ["frame 1", "frame 1 resumed", "flush"]);
    assert_eq!(slices(&game, "deadline").len(), 1);
}

#[test]
fn it_can_be_switched_on_and_off() {
    let mut game = Game::new();
    game.frame();
    assert!(frame_numbers(&game).is_empty());
    game.start_recording(1 << 16);
    game.frames(2);
    game.stop_recording();
    game.frame();
    assert_eq!(frame_numbers(&game), [2, 3]);
    game.start_recording(1 << 16);
    game.frame();
    assert_eq!(frame_numbers(&game), [5]);
}

#[test]
fn it_keeps_the_most_recent_whole_frames_in_the_memory_that_it_was_given() {
    const MEMORY: usize = 16 << 10;
    let mut game = Game::new();
    (0..7).for_each(|_| drop(game.per_frame(&game.spawner().with_name("system"), us(10))));
    game.frames(10);
    let before = HEAP.get();
    game.start_recording(MEMORY);
    for _ in 0..5_000 {
        game.frame();
        assert!(HEAP.get() - before <= MEMORY as isize);
    }

    let frames = frame_numbers(&game);
    assert!(frames.len() >= 20);
    assert_eq!(frames, (5_011 - frames.len() as u64..=5_010).collect::<Vec<_>>());
    assert_eq!(slices(&game, "turn").len(), 7 * frames.len());
}

#[test]
fn too_little_memory_for_a_frame_still_gives_valid_json() {
    for memory in [0, 1, 200] {
        let mut game = Game::new();
        (0..50).for_each(|_| drop(game.per_frame(&game.spawner(), us(10))));
        game.start_recording(memory);
        game.frames(3);
        assert_eq!(frame_numbers(&game), [3]);
    }
}

#[test]
fn any_name_stays_text() {
    let controls: String = ('\0'..='\u{a0}').collect();
    let names =
        [r#"a "b" \n \"#, r#""},{"ph":"X"#, "</script><!--", "世界🌍\u{2028}\u{feff}", &controls];
    let mut game = Game::with(|builder| builder.worker_threads(1));
    game.start_recording(1 << 16);
    for name in names {
        let spawner = game.spawner().with_name(name.to_owned());
        spawner.spawn(async {}).detach();
        spawner.spawn_blocking(|| ()).detach();
    }
    game.flush();
    for category in ["turn", "job"] {
        let found: Vec<_> = slices(&game, category).into_iter().map(|(name, ..)| name).collect();
        assert_eq!(found, names);
    }
}

#[test]
fn a_failed_write_returns_its_error_and_loses_nothing() {
    let mut game = Game::new();
    game.start_recording(1 << 16);
    game.per_frame(&game.spawner(), us(10));
    game.frames(100);
    let whole = json(&game);
    for room in [0, 1, whole.len() / 2, whole.len() - 1] {
        let error = game.write_trace(&mut vec![0; room][..]).unwrap_err();
        assert_eq!(error.kind(), io::ErrorKind::WriteZero);
        assert!(json(&game) == whole);
    }
    game.frame();
    assert_eq!(frame_numbers(&game).len(), 101, "it is still recording");
}

#[test]
fn jobs_are_on_their_workers_tracks() {
    let mut game = Game::with(|builder| builder.worker_threads(2));
    game.start_recording(1 << 16);
    let both = Arc::new(Barrier::new(2));
    let jobs = ["left", "right"].map(|name| {
        let both = both.clone();
        let job = game.spawner().with_name(name).spawn_blocking(move || {
            both.wait();
            std::thread::current().name().unwrap().to_owned()
        });
        (name, job)
    });
    game.flush();

    let tracks = events(&game, "name", "thread_name");
    for (name, mut job) in jobs {
        let [slice] = &events(&game, "name", name)[..] else { panic!("{name} is not there once") };
        let track = tracks.iter().find(|track| track["tid"] == slice["tid"]).unwrap();
        assert_eq!(track["args"]["name"], job.try_take().unwrap());
    }
}

#[test]
fn a_job_is_as_long_as_it_ran_with_or_without_workers() {
    for workers in [0, 1] {
        let mut game = Game::with(|builder| builder.worker_threads(workers));
        game.start_recording(1 << 16);
        let clock = game.clock.clone();
        game.spawner().with_name("mesh").spawn_blocking(move || clock.advance(ms(7))).detach();
        game.flush();
        let [slice] = &events(&game, "name", "mesh")[..] else { panic!("it is not there once") };
        assert_eq!(slice["dur"], 7_000.0);
    }
}

#[test]
fn a_job_that_gives_way_is_a_slice_before_and_after_the_other() {
    let mut game = Game::with(|builder| builder.worker_threads(1));
    game.start_recording(1 << 16);
    let (clock, meet) = (game.clock.clone(), Arc::new(Barrier::new(2)));
    let met = meet.clone();
    let _save = game.spawner().with_name("save").spawn_job(async move || {
        // Between these two, the mesh is queued.
        met.wait();
        met.wait();
        for _ in 0..3 {
            clock.advance(ms(1));
            framewise::yield_now().await;
        }
    });
    meet.wait();
    let (clock, urgent) = (game.clock.clone(), game.at(framewise::Priority::High));
    let _mesh = urgent.with_name("mesh").spawn_blocking(move || clock.advance(ms(5)));
    meet.wait();
    game.flush();

    let mut jobs = slices(&game, "job");
    jobs.sort_by_key(|&(_, start, _)| start);
    let expected = [("save", 0, 1_000), ("mesh", 1_000, 5_000), ("save", 6_000, 2_000)];
    assert_eq!(jobs, expected.map(|(name, start, length)| (name.to_owned(), start, length)));
}

#[test]
fn a_job_that_waits_again_and_again_keeps_only_its_latest_slices() {
    let mut game = Game::with(|builder| builder.worker_threads(1));
    game.start_recording(1 << 20);
    let _job = game.spawn_job(async || {
        for _ in 0..1_000 {
            let waker = poll_fn(|cx| Poll::Ready(cx.waker().clone())).await;
            waker.wake();
            futures::pending!();
        }
    });
    game.flush();
    assert_eq!(slices(&game, "job").len(), 256);
}

#[test]
fn a_megabyte_holds_about_twenty_thousand_turns() {
    let mut game = Game::new();
    game.start_recording(1 << 20);
    for _ in 0..100 {
        game.per_frame(&game.spawner(), std::time::Duration::ZERO);
    }
    game.frames(400);
    let mut json = Vec::new();
    game.write_trace(&mut json).unwrap();
    let turns = String::from_utf8(json).unwrap().matches(r#""cat":"turn""#).count();
    assert!((18_000..=23_000).contains(&turns), "{turns}");
}

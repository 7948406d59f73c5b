//! The 60 Hz loop that plays and times a game, whatever schedules its work.

use std::io::{self, IsTerminal};
use std::thread;
use std::time::{Duration, Instant};

use crate::game::{FRAME, Ledger, Level, World};
use crate::report::check_save;

pub trait Scheduler {
    /// Blocks until the tiles around the player are ready.
    fn load(&mut self, world: &mut World);

    /// Does one frame's work. Returns whether it had to leave some for later.
    fn frame(&mut self, world: &mut World, deadline: Instant) -> bool;

    /// Begins a save, and shuts down as soon as a worker is to finish it.
    fn quit(self, world: &mut World);
}

pub struct Timing {
    pub budget: Duration,
    pub frame_times: Vec<Duration>,
    /// Frames that had more work than the budget holds.
    pub busy_frames: usize,
    /// Whether work was still outstanding after the last frame.
    pub fell_behind: bool,
}

impl Timing {
    /// For each late frame, how late it was.
    pub fn overruns(&self) -> Vec<Duration> {
        let late = self.frame_times.iter().filter(|&&time| time > self.budget);
        late.map(|&time| time - self.budget).collect()
    }
}

/// A game that has had all its frames, and has still to quit.
pub struct Played<'a> {
    name: &'static str,
    level: &'a Level,
    timing: Timing,
    world: World,
}

/// What is kept of a game. The world is not, so that each game finds the heap as the last one did.
/// Otherwise later games would fault in more fresh pages, which are slow in a virtual machine.
pub struct Run {
    pub name: &'static str,
    pub timing: Timing,
    pub ledger: Ledger,
    /// A part of the script's demand that was not served.
    pub unserved: Option<&'static str>,
    pub digest: u64,
}

impl Played<'_> {
    pub fn quit(self, scheduler: impl Scheduler) -> Run {
        let Self { name, level, timing, mut world } = self;
        scheduler.quit(&mut world);
        check_save(level, &mut world);
        let (unserved, digest) = (world.outstanding(level), world.digest());
        Run { name, timing, ledger: world.ledger, unserved, digest }
    }
}

pub fn play<'a>(
    name: &'static str,
    scheduler: &mut impl Scheduler,
    level: &'a Level,
    budget: Duration,
) -> Played<'a> {
    let frames = level.script.frames();
    let mut world = World::new(level);
    scheduler.load(&mut world);
    world.ledger.begin_play(world.tiles.values().all(|tile| tile.is_ready()));

    let (mut frame_times, mut busy_frames) = (Vec::new(), 0);
    let mut next_frame = Instant::now();
    for frame in 1..=frames {
        world.player = level.script.player(frame);
        let start = Instant::now();
        let left_over = scheduler.frame(&mut world, start + budget);
        let time = start.elapsed();
        frame_times.push(time);
        busy_frames += usize::from(left_over || time > budget);

        show_progress(name, frame, frames);
        // A real game renders here. As with a display, time lost to a long frame is not made up.
        next_frame = (next_frame + FRAME).max(Instant::now());
        thread::sleep(next_frame.saturating_duration_since(Instant::now()));
    }

    // Worlds can only be compared once all their work is done. These frames are not timed.
    let fell_behind = world.outstanding(level).is_some();
    let give_up = Instant::now() + Duration::from_secs(60) + FRAME * frames as u32;
    while world.outstanding(level).is_some()
        && world.ledger.faults.is_empty()
        && Instant::now() < give_up
    {
        scheduler.frame(&mut world, Instant::now() + FRAME);
        thread::sleep(Duration::from_millis(1));
    }
    Played { name, level, timing: Timing { budget, frame_times, busy_frames, fell_behind }, world }
}

fn show_progress(name: &str, frame: u64, frames: u64) {
    const WIDTH: u64 = 30;
    let (last, terminal) = (frame == frames, io::stderr().is_terminal());
    if terminal && (last || frame % 10 == 1) {
        let bar = "#".repeat((WIDTH * frame / frames) as usize);
        let end = if last { "\n" } else { "" };
        eprint!("\r{name:<18} [{bar:<0$}] {frame}/{frames}{end}", WIDTH as usize);
    } else if !terminal && (last || frame % 180 == 1) {
        eprintln!("{name}: frame {frame} of {frames}");
    }
}

//! The game on framewise. This file starts the systems and ticks them; each of the others is one.

mod agents;
mod autosave;
mod digging;
mod focus;
mod loading;
mod meshing;
mod pathfinding;
mod projectiles;
mod sky;
mod streaming;

use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;
use std::time::{Duration, Instant};

use framewise::Priority::{Critical, High, Low};
use framewise::{Executor, Loan, SlowPoll, Spawner, Task};

use crate::game::save::{ON_QUIT, Save};
use crate::game::{FRAME, Level, TilePos, World};
use crate::play::Scheduler;

/// What every system is given.
struct Game {
    level: Rc<Level>,
    /// The main loop owns the world, and lends it for each tick.
    world: Loan<World>,
    /// In no group, because a tile's work must outlive the agent that caused it.
    tiles: Spawner,
    tile_tasks: RefCell<HashMap<TilePos, Task<()>>>,
}

impl Game {
    /// A tile has one task. Replacing it cancels the old one and its job, so a stale mesh is never
    /// applied, and there is no version to compare.
    #[track_caller]
    fn set_tile_task(
        &self,
        pos: TilePos,
        name: &'static str,
        work: impl Future<Output = ()> + 'static,
    ) {
        let task = self.tiles.with_name(name).spawn(work);
        self.tile_tasks.borrow_mut().insert(pos, task);
    }
}

pub struct Systems {
    pub executor: Executor,
    /// The longest turn of the timed frames, and its frame.
    pub slowest: Option<(u64, SlowPoll)>,
    game: Rc<Game>,
}

impl Systems {
    pub fn new(level: &Rc<Level>, workers: usize) -> Self {
        let mut executor = Executor::builder().worker_threads(workers).build();
        executor.set_frame_delta(Some(FRAME));
        // With an endless slice, distant tiles take their turn among the searches.
        let tiles = executor.spawner().with_time_slice(Duration::MAX);
        let game = Rc::new(Game {
            level: level.clone(),
            world: Loan::new(),
            tiles,
            tile_tasks: RefCell::default(),
        });

        let system = |name, priority| executor.spawner().with_name(name).with_priority(priority);
        system("agents", Critical).spawn(agents::command(game.clone())).detach();
        system("projectiles", Critical).spawn(projectiles::fly(game.clone())).detach();
        system("streaming", High).spawn(streaming::stream_tiles(game.clone())).detach();
        system("focus", High).spawn(focus::hurry_near_tiles(game.clone())).detach();
        system("sky", Low).spawn(sky::paint(game.clone())).detach();
        system("autosave", Low).spawn(autosave::autosave(game.clone())).detach_and_report();
        Self { executor, slowest: None, game }
    }
}

impl Scheduler for Systems {
    fn load(&mut self, world: &mut World) {
        self.game.world.lend(world, || self.executor.flush());
    }

    fn frame(&mut self, world: &mut World, deadline: Instant) -> bool {
        let report = self.game.world.lend(world, || self.executor.run_until(deadline));

        if report.frame <= self.game.level.script.frames()
            && let Some(turn) = report.slowest()
            && self.slowest.as_ref().is_none_or(|(_, worst)| turn.duration() > worst.duration())
        {
            self.slowest = Some((report.frame, turn.clone()));
        }
        if report.failures > 0 {
            world.ledger.faults.push(format!("a task failed in frame {}", report.frame));
        }
        report.deferred > 0
    }

    fn quit(self, world: &mut World) {
        let (save, path) = (Save::begin(world, ON_QUIT), self.game.level.save_file.clone());
        // Nobody awaits it. It is detached, so dropping the executor sees it through.
        self.executor.spawn_job(async || autosave::finish(save, path).await).detach();
        drop(self.executor);
    }
}

//! What the scripts share, and how they are started. Each of the other files is one script.

mod door;
mod paths;
mod raids;
pub mod streaming;
mod villager;

use std::array;
use std::rc::Rc;
use std::time::Duration;

use framewise::{Broadcast, Executor, Group, Loan, Phase, Priority, Semaphore};

use crate::world::{HOUSES, Physics, Place, VILLAGERS, World};
use paths::Paths;

/// How many meshes may exist between a worker and the graphics card.
pub const MESHES_IN_FLIGHT: usize = 24;

pub struct Game {
    /// The main loop owns the world, and lends it for each tick.
    pub world: Loan<World>,
    /// Lent only while `physics_step` runs, so no script can push a body at the wrong time.
    pub physics: Loan<Physics>,
    pub physics_step: Phase,

    /// The villagers' scripts, and their path searches.
    pub villagers: Group,
    /// The chunks around the player that are still loading.
    pub view: Group,
    /// Doors, raids and the player.
    level: Group,

    door_opened: [Broadcast<()>; HOUSES],
    /// For each villager, where the blasts that hurt it fell.
    hurt: [Broadcast<Place>; VILLAGERS],
    paths: Paths,
    mesh_permits: Semaphore,
}

impl Game {
    pub fn new(executor: &Executor) -> Self {
        let group =
            |name, priority| executor.spawner().with_name(name).with_priority(priority).group();
        let villagers = group("villager", Priority::Normal);
        Self {
            world: Loan::new(),
            physics: Loan::new(),
            physics_step: Phase::new(),
            paths: Paths::new(&villagers),
            villagers,
            view: group("chunk", Priority::High),
            level: group("level", Priority::High),
            door_opened: array::from_fn(|_| Broadcast::new()),
            hurt: array::from_fn(|_| Broadcast::new()),
            mesh_permits: Semaphore::new(MESHES_IN_FLIGHT),
        }
    }

    /// All the time that each group has used.
    pub fn busy(&self) -> [(&'static str, Duration); 3] {
        [("villagers", &self.villagers), ("streaming", &self.view), ("the level", &self.level)]
            .map(|(name, group)| (name, group.busy()))
    }
}

pub fn start(game: &Rc<Game>) {
    for id in 0..VILLAGERS {
        game.villagers.spawn_detached(villager::live(game.clone(), id));
    }
    for house in 0..HOUSES {
        game.level.spawn_detached(door::open_now_and_then(game.clone(), house));
    }
    game.level.spawn_detached(raids::bombard(game.clone()));
    game.level.spawn_detached(streaming::roam(game.clone()));
}

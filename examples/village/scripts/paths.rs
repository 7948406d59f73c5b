//! Path searches, each shared by all the villagers who are going to one house.

use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;
use std::time::Duration;

use framewise::{Group, Priority, Spawner, Task, yield_if_needed};
use futures::FutureExt;
use futures::future::Shared;

use super::Game;
use crate::world::HouseId;
use crate::world::search::{PathMap, Search};

type SharedSearch = Shared<Task<Rc<PathMap>>>;

pub struct Paths {
    /// A search is a task of its own, so it goes on when the villager who first asked runs away.
    spawner: Spawner,
    searches: RefCell<HashMap<HouseId, SharedSearch>>,
}

impl Paths {
    pub fn new(group: &Group) -> Self {
        let spawner = group
            .spawner()
            .with_name("path search")
            .with_priority(Priority::Low) // within the group's share, the villagers come first
            .with_time_slice(Duration::MAX); // half a search is no use: one at a time
        Self { spawner, searches: RefCell::default() }
    }

    /// Joins the search for this house, whether it is finished, running or yet to begin.
    pub fn to(&self, house: HouseId, game: &Rc<Game>) -> SharedSearch {
        let begin = || self.spawner.spawn(search(game.clone(), house)).shared();
        self.searches.borrow_mut().entry(house).or_insert_with(begin).clone()
    }

    /// For when the ground changes. A search is cancelled once no villager is waiting for it.
    pub fn forget(&self) {
        self.searches.take();
    }
}

async fn search(game: Rc<Game>, house: HouseId) -> Rc<PathMap> {
    let mut search = Search::new(house);
    while !search.is_complete() {
        yield_if_needed().await;
        game.world.with(|world| search.advance(&world.village));
    }
    game.world.with(|world| world.stats.searches += 1);
    Rc::new(search.finish())
}

//! The game's systems as callbacks. Each mirrors a file in `systems/`.

use std::time::Duration;

use super::Callbacks;
use super::lanes::Priority::{High, Low, Normal};
use super::lanes::Ticket;
use crate::game::mesh::Mesh;
use crate::game::path::Search;
use crate::game::save::Save;
use crate::game::script::{Order, Script, Walk, beats_by};
use crate::game::sky::Sky;
use crate::game::voxels::{Dig, Voxels};
use crate::game::{FRAMES_PER_SECOND, Level, SAVE_PERIOD, SKY_PERIOD, STREAM_PERIOD};
use crate::game::{TilePos, World};

/// Starts a round of periodic work, unless the previous round is still going.
#[derive(Default)]
pub struct Timer {
    beat: u64,
    busy: bool,
}

impl Timer {
    fn fire(&mut self, script: &Script, frame: u64, period: Duration) -> Option<u64> {
        let beat = beats_by(frame, period).min(script.beats(period));
        (!self.busy && beat > self.beat).then(|| {
            *self = Self { beat, busy: true };
            beat
        })
    }
}

impl Callbacks {
    pub(super) fn fire_timers(&mut self) {
        let (level, frame) = (self.level.clone(), self.frame);
        if let Some(second) = self.streaming.fire(&level.script, frame, STREAM_PERIOD) {
            self.post(&Ticket::new(High), move |game, world| game.stream_tiles(world, second));
        }
        if let Some(beat) = self.sky.fire(&level.script, frame, SKY_PERIOD) {
            let ticket = Ticket::new(Low);
            self.post(&ticket.clone(), move |game, world| {
                game.paint(world, ticket, Sky::new(beat))
            });
        }
        if let Some(number) = self.autosave.fire(&level.script, frame, SAVE_PERIOD) {
            self.post(&Ticket::new(Low), move |game, world| game.begin_save(world, number));
        }
    }

    pub(super) fn command_agents(&mut self, world: &mut World) {
        for &order in self.level.clone().script.orders(self.frame) {
            match order {
                Order::Dig(_, dig) => {
                    self.post(&Ticket::new(High), move |game, world| game.dig(world, dig));
                }
                Order::Walk(walk) => {
                    world.request_path(walk);
                    let ticket = self.searches.entry(walk.agent);
                    let ticket = ticket.or_insert_with(|| Ticket::new(Normal)).clone();
                    self.post(&ticket.clone(), move |game, world| {
                        game.find_path(world, ticket, walk, Search::new(walk.from, walk.to));
                    });
                }
                Order::Die(agent) => {
                    self.searches.remove(&agent).inspect(Ticket::cancel);
                    world.kill(agent);
                }
            }
        }
    }

    pub(super) fn fly_projectiles(&self, world: &mut World) {
        let Level { script, ground, .. } = &*self.level;
        if self.frame <= script.frames() {
            if let Some(from) = script.volley(self.frame) {
                world.projectiles.fire(from, ground);
            }
            world.projectiles.advance(ground);
        }
    }

    fn find_path(&mut self, world: &mut World, ticket: Ticket, walk: Walk, mut search: Search) {
        match search.advance(&self.level.ground) {
            Some(path) => world.follow_path(walk, path),
            None => self.resume(&ticket.clone(), move |game, world| {
                game.find_path(world, ticket, walk, search);
            }),
        }
    }

    pub(super) fn stream_tiles(&mut self, world: &mut World, second: u64) {
        let seed = self.level.seed;
        let centre = self.level.script.player(second * FRAMES_PER_SECOND);
        let (arriving, leaving) = world.move_view(centre);
        for pos in arriving {
            let ticket = self.new_tile_ticket(pos);
            let generate = move || Voxels::generate(seed, pos);
            self.submit(&ticket.clone(), generate, move |game, world, voxels| {
                world.load(pos, voxels);
                game.rebuild_mesh(world, &ticket, pos);
            });
        }
        let ticket = Ticket::new(High);
        for pos in leaving {
            self.post(&ticket, move |game, world| {
                game.tiles.remove(&pos).inspect(Ticket::cancel);
                world.unload(pos);
            });
        }
        self.post(&ticket, |game, _| game.streaming.busy = false);
    }

    fn dig(&mut self, world: &mut World, dig: Dig) {
        if world.dig(dig) {
            let ticket = self.new_tile_ticket(dig.tile);
            self.rebuild_mesh(world, &ticket, dig.tile);
        }
    }

    /// Cancels the tile's earlier work, which keeps stale meshes away.
    fn new_tile_ticket(&mut self, pos: TilePos) -> Ticket {
        let ticket = Ticket::new(Normal);
        self.tiles.insert(pos, ticket.clone()).inspect(Ticket::cancel);
        ticket
    }

    fn rebuild_mesh(&mut self, world: &World, ticket: &Ticket, pos: TilePos) {
        let Some(snapshot) = world.snapshot(pos) else { return };
        let build = move || Mesh::build(snapshot);
        self.submit(ticket, build, move |_, world, mesh| world.apply_mesh(pos, &mesh));
    }

    fn paint(&mut self, world: &mut World, ticket: Ticket, mut sky: Sky) {
        if sky.is_complete() {
            (world.sky, self.sky.busy) = (sky, false);
            return;
        }
        self.resume(&ticket.clone(), move |game, world| {
            sky.paint_row(game.level.seed);
            game.paint(world, ticket, sky);
        });
    }

    pub(super) fn begin_save(&mut self, world: &World, number: u64) {
        self.encode(Ticket::new(Low), Save::begin(world, number), number);
    }

    fn encode(&mut self, ticket: Ticket, mut save: Save, number: u64) {
        if !save.is_encoded() {
            return self.resume(&ticket.clone(), move |game, _| {
                save.encode_tile();
                game.encode(ticket, save, number);
            });
        }
        let path = self.level.save_file.clone();
        let write = move || save.write(&path);
        self.submit(&ticket, write, move |game, world, written| {
            game.autosave.busy = false;
            match written {
                Ok(()) if number == game.autosave.beat => world.saved = number,
                Ok(()) => {}
                Err(error) => world.ledger.faults.push(format!("a save failed: {error}")),
            }
        });
    }
}

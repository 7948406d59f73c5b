//! Everything that changes during a game.

use std::collections::BTreeMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Arc;
use std::time::Instant;

use super::mesh::{Mesh, Snapshot, Vertex};
use super::projectiles::Projectiles;
use super::script::{AgentId, Walk};
use super::sky::Sky;
use super::voxels::{Dig, Voxels};
use super::{
    Column, FRAMES_PER_SECOND, Ledger, Level, SAVE_PERIOD, SKY_PERIOD, STREAM_PERIOD, TilePos,
};

pub struct World {
    pub player: TilePos,
    /// The tiles in view, loaded or on their way.
    pub tiles: BTreeMap<TilePos, Tile>,
    /// Every dig so far. They outlive their tile, and are made again when it loads.
    digs: BTreeMap<TilePos, Vec<Dig>>,
    /// Each agent's latest walk and its path.
    routes: BTreeMap<AgentId, (usize, Vec<Column>)>,
    pub projectiles: Projectiles,
    pub sky: Sky,
    /// The number of the last autosave that was written.
    pub saved: u64,
    pub ledger: Ledger,
}

pub struct Tile {
    voxels: Option<Arc<Voxels>>,
    vertices: Vec<Vertex>,
    dirty_since: Option<Instant>,
}

impl Tile {
    pub fn is_ready(&self) -> bool {
        self.dirty_since.is_none()
    }
}

impl World {
    pub fn new(level: &Level) -> Self {
        Self {
            player: level.script.player(0),
            tiles: BTreeMap::new(),
            digs: BTreeMap::new(),
            routes: BTreeMap::new(),
            projectiles: Projectiles::default(),
            sky: Sky::default(),
            saved: 0,
            ledger: Ledger::new(&level.script),
        }
    }

    /// Makes room for the tiles that have come into view. Returns them, and those that have left it.
    pub fn move_view(&mut self, centre: TilePos) -> (Vec<TilePos>, Vec<TilePos>) {
        let leaving = self.tiles.keys().copied().filter(|&pos| !centre.sees(pos)).collect();
        let mut arriving = centre.view();
        arriving.retain(|pos| !self.tiles.contains_key(pos));
        let dirty_since = Some(Instant::now());
        for &pos in &arriving {
            self.tiles.insert(pos, Tile { voxels: None, vertices: Vec::new(), dirty_since });
        }
        (arriving, leaving)
    }

    pub fn load(&mut self, pos: TilePos, mut voxels: Voxels) {
        self.digs.get(&pos).into_iter().flatten().for_each(|&dig| voxels.dig(dig));
        match self.tiles.get_mut(&pos) {
            Some(tile) => tile.voxels = Some(Arc::new(voxels)),
            None => self.ledger.faults.push(format!("{pos:?} was loaded after it left the view")),
        }
    }

    pub fn unload(&mut self, pos: TilePos) {
        self.tiles.remove(&pos);
    }

    /// Returns whether the tile is loaded, and so needs a new mesh.
    pub fn dig(&mut self, dig: Dig) -> bool {
        self.digs.entry(dig.tile).or_default().push(dig);
        self.ledger.digs += 1;
        let Some(Tile { voxels: Some(voxels), dirty_since, .. }) = self.tiles.get_mut(&dig.tile)
        else {
            return false;
        };
        Arc::make_mut(voxels).dig(dig);
        dirty_since.get_or_insert_with(Instant::now);
        true
    }

    pub fn snapshot(&self, pos: TilePos) -> Option<Snapshot> {
        let voxels = self.tiles.get(&pos)?.voxels.clone()?;
        Some(Snapshot { voxels, version: self.version(pos) })
    }

    fn version(&self, pos: TilePos) -> usize {
        self.digs.get(&pos).map_or(0, Vec::len)
    }

    /// Keeping stale meshes away is the scheduler's job, so one that gets here fails the run.
    pub fn apply_mesh(&mut self, pos: TilePos, mesh: &Mesh) {
        let fresh = mesh.version == self.version(pos);
        let Some(tile) = self.tiles.get_mut(&pos).filter(|_| fresh) else {
            return self.ledger.faults.push(format!("a stale mesh was applied to {pos:?}"));
        };
        mesh.upload(&mut tile.vertices);
        if let Some(since) = tile.dirty_since.take() {
            self.ledger.mesh_applied(since, self.player.is_near(pos));
        }
    }

    pub fn request_path(&mut self, walk: Walk) {
        self.ledger.path_requested(walk);
    }

    pub fn follow_path(&mut self, walk: Walk, path: Vec<Column>) {
        self.ledger.path_found(walk, &path);
        if self.routes.get(&walk.agent).is_none_or(|(latest, _)| *latest < walk.id) {
            self.routes.insert(walk.agent, (walk.id, path));
        }
    }

    pub fn kill(&mut self, agent: AgentId) {
        self.routes.remove(&agent);
        self.ledger.agent_died(agent);
    }

    /// Names a part of the script's demand that has not been served, if there is one.
    pub fn outstanding(&self, Level { script, .. }: &Level) -> Option<&'static str> {
        let view = script.player(script.beats(STREAM_PERIOD) * FRAMES_PER_SECOND).view();
        let ledger = &self.ledger;
        let served = [
            ("tiles", self.tiles.len() == view.len()),
            ("meshes", view.iter().all(|pos| self.tiles.get(pos).is_some_and(Tile::is_ready))),
            ("digs", ledger.digs == script.digs),
            ("paths", ledger.path_waits.len() + ledger.abandoned == script.walks),
            ("projectiles", self.projectiles.frames == script.frames()),
            ("the sky", self.sky.beat == script.beats(SKY_PERIOD)),
            ("autosaves", self.saved == script.beats(SAVE_PERIOD)),
        ];
        served.into_iter().find(|(_, served)| !served).map(|(what, _)| what)
    }

    /// Covers every voxel, vertex, route, projectile and texel.
    pub fn digest(&self) -> u64 {
        let mut hasher = DefaultHasher::new();
        for (pos, tile) in &self.tiles {
            (pos, &tile.voxels, &tile.vertices).hash(&mut hasher);
        }
        (&self.routes, &self.projectiles, &self.sky).hash(&mut hasher);
        hasher.finish()
    }
}

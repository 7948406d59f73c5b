//! What was asked for, what was served, and how long it waited. The game itself never reads this.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use super::Column;
use super::script::{AgentId, Script, Walk};

pub struct Ledger {
    searching: HashMap<usize, (AgentId, Instant)>,
    /// By walk: the length of its path and a checksum, if it was found.
    pub paths: Vec<Option<(usize, i32)>>,
    /// Searches whose agent died first.
    pub abandoned: usize,
    pub digs: usize,
    pub path_waits: Vec<Duration>,
    pub mesh_waits: Vec<Duration>,
    pub near_mesh_waits: Vec<Duration>,
    /// Things that must never happen.
    pub faults: Vec<String>,
}

impl Ledger {
    pub(super) fn new(script: &Script) -> Self {
        Self {
            searching: HashMap::new(),
            paths: vec![None; script.walks],
            abandoned: 0,
            digs: 0,
            path_waits: Vec::new(),
            mesh_waits: Vec::new(),
            near_mesh_waits: Vec::new(),
            faults: Vec::new(),
        }
    }

    pub fn begin_play(&mut self, loaded: bool) {
        if !loaded {
            self.faults.push("play began before the first tiles were ready".into());
        }
        self.mesh_waits.clear();
        self.near_mesh_waits.clear();
    }

    pub(super) fn path_requested(&mut self, walk: Walk) {
        self.searching.insert(walk.id, (walk.agent, Instant::now()));
    }

    pub(super) fn path_found(&mut self, walk: Walk, path: &[Column]) {
        let Some((_, since)) = self.searching.remove(&walk.id) else {
            return self
                .faults
                .push(format!("agent {} got a path it no longer wanted", walk.agent));
        };
        self.path_waits.push(since.elapsed());
        let sum = path.as_flattened().iter().fold(0_i32, |sum, &c| sum.wrapping_mul(31) ^ c);
        self.paths[walk.id] = Some((path.len(), sum));
    }

    pub(super) fn agent_died(&mut self, agent: AgentId) {
        self.abandoned += self.searching.extract_if(|_, (owner, _)| *owner == agent).count();
    }

    pub(super) fn mesh_applied(&mut self, wanted_since: Instant, near_player: bool) {
        let wait = wanted_since.elapsed();
        self.mesh_waits.push(wait);
        if near_player {
            self.near_mesh_waits.push(wait);
        }
    }
}

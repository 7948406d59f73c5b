//! Makes sure that no run looks good by doing less.

use std::fs;

use crate::game::save::{ON_QUIT, Save};
use crate::game::{Level, World};
use crate::play::Run;

/// Checks that the save which was in flight at quitting holds the final world, and deletes it.
pub fn check_save(level: &Level, world: &mut World) {
    let mut expected = Save::begin(world, ON_QUIT);
    while !expected.is_encoded() {
        expected.encode_tile();
    }
    let path = &level.save_file;
    match fs::read(path).and_then(|bytes| fs::remove_file(path).map(|()| bytes)) {
        Ok(bytes) if bytes == expected.bytes() => {}
        Ok(_) => world.ledger.faults.push("the save made on quitting was lost".into()),
        Err(error) => world.ledger.faults.push(format!("cannot check {path:?}: {error}")),
    }
}

/// Compares each run with the script, and with the first run, which abandons nothing.
pub fn check(level: &Level, runs: &[Run]) -> Result<String, String> {
    let (first, digest) = (&runs[0], runs[0].digest);
    for run @ Run { name, ledger, .. } in runs {
        if let Some(fault) = ledger.faults.first() {
            return Err(format!("{name}: {fault}"));
        }
        if let Some(what) = run.unserved {
            return Err(format!("{name} did not finish its work on {what}"));
        }
        let mut paths = ledger.paths.iter().zip(&first.ledger.paths);
        if paths.any(|(path, expected)| path.is_some() && path != expected) {
            return Err(format!("{name} and {} found different paths", first.name));
        }
        if run.digest != digest {
            return Err(format!("{name} and {} ended with different worlds", first.name));
        }
    }
    let script = &level.script;
    Ok(format!(
        "All three served the script ({} path requests, {} digs, {} deaths), applied no stale\n\
         mesh, finished the save in flight at quitting, and ended with the same world ({digest:016x}).",
        script.walks, script.digs, script.deaths,
    ))
}

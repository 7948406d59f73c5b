//! The plugin's public API in a real headless `App`, with Bevy's clock and the executor's moved by hand.

mod access;
#[cfg(feature = "asset")]
mod assets;
mod budget;
mod events;
mod failures;
mod game;
mod groups;
mod jobs;
mod lifetime;
mod messages;
mod paced;
mod phases;
mod reports;
mod scripts;
mod slots;
mod states;
mod waking;

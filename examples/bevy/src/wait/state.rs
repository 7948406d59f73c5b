//! Passing changes of state on to tasks.

use std::any::type_name;
use std::collections::HashMap;

use bevy_ecs::prelude::*;
use bevy_state::state::{State, StateTransitionEvent, States};
use framewise::Broadcast;

use super::message::{Listeners, listeners};
use crate::missing::What;

struct StateListeners<S: States> {
    changes: Broadcast<StateTransitionEvent<S>>,
    /// One for each value that is waited for, so that entering another wakes nobody.
    entries: HashMap<S, Broadcast<()>>,
}

impl<S: States> Default for StateListeners<S> {
    fn default() -> Self {
        Self { changes: Broadcast::new(), entries: HashMap::new() }
    }
}

impl<S: States> Listeners for StateListeners<S> {
    type Message = StateTransitionEvent<S>;

    fn hear(&mut self, change: &Self::Message) {
        if let Some(entry) = change.entered.as_ref().and_then(|state| self.entries.remove(state)) {
            entry.emit(());
        }
        if change.entered != change.exited {
            self.changes.emit(change.clone());
        }
    }
}

pub(super) fn changes<S: States>(
    world: &mut World,
) -> Result<Broadcast<StateTransitionEvent<S>>, What> {
    Ok(listeners::<StateListeners<S>>(world).ok_or(missing::<S>())?.changes.clone())
}

/// What emits when `state` is entered, or `None` if the app is in it now.
pub(super) fn entry<S: States>(world: &mut World, state: S) -> Result<Option<Broadcast<()>>, What> {
    if world.get_resource::<State<S>>().is_some_and(|now| *now == state) {
        return Ok(None);
    }
    let listeners = listeners::<StateListeners<S>>(world).ok_or(missing::<S>())?;
    Ok(Some(listeners.entries.entry(state).or_default().clone()))
}

pub(super) fn missing<S>() -> What {
    What::State(type_name::<S>())
}

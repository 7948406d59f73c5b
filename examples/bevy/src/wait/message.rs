//! Passing Bevy's messages on to tasks.
//!
//! Bevy drops a message after two updates, and a task may run much later. So each type that a task
//! has waited for gets one reader, which never falls behind.

use std::any::type_name;
use std::cell::RefCell;

use bevy_ecs::message::MessageCursor;
use bevy_ecs::prelude::*;
use framewise::Broadcast;

use crate::missing::What;

/// What a relay hands its messages to.
pub(super) trait Listeners: Default + 'static {
    type Message: Message;

    fn hear(&mut self, message: &Self::Message);
}

impl<M: Message + Clone> Listeners for Broadcast<M> {
    type Message = M;

    fn hear(&mut self, message: &M) {
        self.emit(message.clone());
    }
}

/// Non-send data. The cell lets it change while the messages are borrowed from the same world.
struct Relay<L: Listeners>(RefCell<(MessageCursor<L::Message>, L)>);

/// `catch_up` for each relay that exists.
#[derive(Resource, Default)]
pub(super) struct Relays(Vec<fn(&World)>);

pub(crate) fn relay_messages(world: &World) {
    for catch_up in &world.resource::<Relays>().0 {
        catch_up(world);
    }
}

fn catch_up<L: Listeners>(world: &World) {
    let Some(messages) = world.get_resource::<Messages<L::Message>>() else { return };
    let (cursor, listeners) = &mut *world.non_send::<Relay<L>>().0.borrow_mut();
    cursor.read(messages).for_each(|message| listeners.hear(message));
}

/// The listeners, once they have heard all that has been written, so that one who joins now hears
/// nothing older. It is `None` if the app has no such message.
pub(super) fn listeners<L: Listeners>(world: &mut World) -> Option<&mut L> {
    let cursor = world.get_resource::<Messages<L::Message>>()?.get_cursor_current();
    if world.contains_non_send::<Relay<L>>() {
        catch_up::<L>(world);
    } else {
        world.insert_non_send(Relay(RefCell::new((cursor, L::default()))));
        world.resource_mut::<Relays>().0.push(catch_up::<L>);
    }
    Some(&mut world.non_send_mut::<Relay<L>>().into_inner().0.get_mut().1)
}

pub(super) fn source<M: Message + Clone>(world: &mut World) -> Result<Broadcast<M>, What> {
    listeners::<Broadcast<M>>(world).cloned().ok_or(missing::<M>())
}

pub(super) fn missing<M>() -> What {
    What::Message(type_name::<M>())
}

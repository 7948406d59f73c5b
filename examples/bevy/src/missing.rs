//! The error of a script that asks for what is not there.

use std::error::Error;
use std::fmt;
use std::panic::Location;

use bevy_ecs::prelude::*;
use framewise::Loan;

/// A script asked the world for something that is not there. `Display` says what, and at which line.
#[derive(Clone, Copy, Debug)]
pub struct Missing {
    what: What,
    at: &'static Location<'static>,
}

/// The strings are the names of types.
#[derive(Clone, Copy, Debug)]
pub(crate) enum What {
    World,
    Entity(Entity),
    Component(Entity, &'static str),
    Resource(&'static str),
    Message(&'static str),
    State(&'static str),
}

impl Missing {
    #[track_caller]
    pub(crate) fn new(what: What) -> Self {
        Self { what, at: Location::caller() }
    }

    /// Returns whether a whole entity is missing, as after a despawn.
    pub fn is_entity(&self) -> bool {
        matches!(self.what, What::Entity(_))
    }
}

/// Calls `find` with the lent world, and gives any error the caller's line.
#[track_caller]
pub(crate) fn look_up<R>(
    world: &Loan<World>,
    find: impl FnOnce(&mut World) -> Result<R, What>,
) -> Result<R, Missing> {
    let at = Location::caller();
    world.try_with(find).unwrap_or(Err(What::World)).map_err(|what| Missing { what, at })
}

impl fmt::Display for Missing {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}: ", self.at.file(), self.at.line())?;
        match self.what {
            What::World => f.write_str(
                "the world is out of reach; it is lent only while tasks run, and to one closure at \
                 a time, so use one `with` to borrow two things at once",
            ),
            What::Entity(entity) => write!(f, "entity {entity} does not exist"),
            What::Component(entity, name) => write!(f, "entity {entity} has no `{name}`"),
            What::Resource(name) => write!(f, "there is no resource `{name}`"),
            What::Message(name) => {
                write!(f, "the app has no message `{name}`; add it with `App::add_message`")
            }
            What::State(name) => {
                write!(f, "the app has no state `{name}`; add it with `App::init_state`")
            }
        }
    }
}

impl Error for Missing {}

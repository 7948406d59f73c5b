//! Waiting for what happens in the app. Each source feeds a `Broadcast`, which does the waking.

#[cfg(feature = "asset")]
pub(crate) mod asset;
mod event;
mod message;
mod next;
mod state;

use bevy_app::prelude::*;
use bevy_ecs::event::EventPattern;
use bevy_ecs::prelude::*;
use bevy_state::state::{StateTransitionEvent, States};
use framewise::{Loan, PhaseWait, Subscription};

use crate::frame::Phases;
use crate::missing::{Missing, What, look_up};
use crate::sealed::Sealed;

pub(crate) use event::end_events_of;
pub(crate) use message::relay_messages;
pub use next::NextValue;

pub(crate) fn build(app: &mut App) {
    app.init_non_send::<event::Watched>().init_resource::<message::Relays>();
    #[cfg(feature = "asset")]
    asset::build(app);
}

/// Waits for messages, events, states and phases, through the world that a script was given.
///
/// A waiting task gets no turn until its wait is over. Every listener gets its own clone of a value,
/// which is kept for it however late it runs. Nothing needs to be registered first.
///
/// **A wait for a message, an event or a state listens from the call that creates it**, not from its
/// first poll. So a script can create the wait for an answer, then ask, then await. Between two
/// `next_*` calls nobody listens: a loop that must see every value takes a stream.
///
/// ```
/// # use {bevy_ecs::prelude::*, framewise_bevy::prelude::*};
/// use futures::StreamExt;
///
/// #[derive(Message, Clone)]
/// struct Alarm;
/// #[derive(EntityEvent, Clone)]
/// struct Hit {
///     entity: Entity,
///     damage: u32,
/// }
///
/// async fn guard(world: Loan<World>, me: Entity) -> Result {
///     world.next_message::<Alarm>().await?;
///     let mut hits = world.events::<Hit>(me)?;
///     while let Some(hit) = hits.next().await {
///         println!("took {} damage", hit.damage);
///     }
///     Ok(())
/// }
/// ```
///
/// A stream holds every value that it has not given yet, also while its task is paused.
///
/// # Errors
///
/// [`Missing`], if the app has no such message or state, or the entity does not exist.
pub trait WorldWaits: Sealed {
    /// Waits for the first `M` that is written after this call.
    ///
    /// Messages are passed on before each tick and phase. So one that a task writes reaches other
    /// tasks in the next tick.
    #[track_caller]
    fn next_message<M: Message + Clone>(&self) -> NextValue<M>;

    /// Returns a stream of every `M` that is written after this call, in order.
    #[track_caller]
    fn messages<M: Message + Clone>(&self) -> Result<Subscription<M>, Missing>;

    /// Waits for the first `E` that is triggered on `entity`, or propagates to it, after this call.
    /// It gives an error if the entity despawns first.
    ///
    /// `E` is what an observer's `On` takes: an entity event, or a pattern such as `Add<Stunned>`.
    #[track_caller]
    fn next_event<E>(&self, entity: Entity) -> NextValue<E::Event>
    where
        E: EventPattern<Event: EntityEvent + Clone>;

    /// Returns a stream of every event that [`next_event`](Self::next_event) would hear. It ends
    /// when the entity has despawned, after the events that came before.
    #[track_caller]
    fn events<E>(&self, entity: Entity) -> Result<Subscription<E::Event>, Missing>
    where
        E: EventPattern<Event: EntityEvent + Clone>;

    /// Waits until the app is in `state`, which it may be already.
    ///
    /// A short visit counts, so a task that runs late may find that the state has changed again.
    #[track_caller]
    fn until_state<S: States>(&self, state: S) -> NextValue<()>;

    /// Waits for the first change of `S` after this call. Setting it to the value that it has is no
    /// change.
    #[track_caller]
    fn next_state_change<S: States>(&self) -> NextValue<StateTransitionEvent<S>>;

    /// Returns a stream of every change of `S` after this call, in order.
    #[track_caller]
    fn state_changes<S: States>(&self) -> Result<Subscription<StateTransitionEvent<S>>, Missing>;

    /// Waits for the next run of `FixedUpdate`, and goes on inside it, where `Time` is the fixed
    /// clock.
    ///
    /// It gives the number of runs since its first poll. That is 1, unless the task did not fit into
    /// [the phase's share](crate::PhaseShares) of the budget, or was paused.
    ///
    /// ```
    /// # use {bevy_ecs::prelude::*, bevy_time::Time, framewise_bevy::prelude::*};
    /// # #[derive(Component)]
    /// # struct Height(f32);
    /// async fn sink(world: Loan<World>, me: Entity) -> Result {
    ///     loop {
    ///         let steps = world.fixed_update().await;
    ///         let seconds = world.resource(Time::<()>::delta_secs)? * steps as f32;
    ///         world.get_mut(me, |height: &mut Height| height.0 -= seconds)?;
    ///     }
    /// }
    /// ```
    ///
    /// # Panics
    ///
    /// Where [`Loan::with`] would.
    #[track_caller]
    fn fixed_update(&self) -> PhaseWait;

    /// Like [`fixed_update`](Self::fixed_update), for `PostUpdate`.
    #[track_caller]
    fn post_update(&self) -> PhaseWait;
}

// The calls of `wait` and `subscribe` stay outside closures, so that they see the game's line.
impl WorldWaits for Loan<World> {
    fn next_message<M: Message + Clone>(&self) -> NextValue<M> {
        NextValue::of(look_up(self, message::source), message::missing::<M>())
    }

    fn messages<M: Message + Clone>(&self) -> Result<Subscription<M>, Missing> {
        Ok(look_up(self, message::source)?.subscribe())
    }

    fn next_event<E>(&self, entity: Entity) -> NextValue<E::Event>
    where
        E: EventPattern<Event: EntityEvent + Clone>,
    {
        let source = look_up(self, |world| event::source::<E>(world, entity));
        NextValue::of(source, What::Entity(entity))
    }

    fn events<E>(&self, entity: Entity) -> Result<Subscription<E::Event>, Missing>
    where
        E: EventPattern<Event: EntityEvent + Clone>,
    {
        Ok(look_up(self, |world| event::source::<E>(world, entity))?.subscribe())
    }

    fn until_state<S: States>(&self, state: S) -> NextValue<()> {
        match look_up(self, |world| state::entry(world, state)).transpose() {
            Some(entry) => NextValue::of(entry, state::missing::<S>()),
            None => NextValue::ready(()),
        }
    }

    fn next_state_change<S: States>(&self) -> NextValue<StateTransitionEvent<S>> {
        NextValue::of(look_up(self, state::changes), state::missing::<S>())
    }

    fn state_changes<S: States>(&self) -> Result<Subscription<StateTransitionEvent<S>>, Missing> {
        Ok(look_up(self, state::changes)?.subscribe())
    }

    fn fixed_update(&self) -> PhaseWait {
        let phase = self.with(|world| {
            let mut phases = world.non_send_mut::<Phases>();
            phases.wants_fixed_update = true;
            phases.fixed_update.clone()
        });
        phase.wait()
    }

    fn post_update(&self) -> PhaseWait {
        self.with(|world| world.non_send::<Phases>().post_update.clone()).wait()
    }
}

//! A wait's own place among those who lend and borrow priorities.

use std::rc::Rc;

use super::lending::{PartyKey, Role};
use crate::core::Core;

/// Loans pass through it until it is dropped.
pub(crate) struct Link {
    core: Rc<Core>,
    party: PartyKey,
}

/// While this lives, what the running task waits for is waited for by an `Expedite`.
pub(crate) struct Lent<'a> {
    core: &'a Core,
    before: Option<PartyKey>,
}

impl Link {
    fn new(core: &Rc<Core>, role: Role) -> Self {
        Self { party: core.state().lending.add(role), core: core.clone() }
    }

    /// The link that is `kept` for this executor, which is made on first use.
    fn kept<'a>(kept: &'a mut Option<Self>, core: &Rc<Core>, role: Role) -> &'a Self {
        kept.take_if(|link| !Rc::ptr_eq(&link.core, core));
        kept.get_or_insert_with(|| Self::new(core, role))
    }

    /// Makes the running task lend its priority to an `Expedite`.
    pub(crate) fn lend<'a>(kept: &mut Option<Self>, core: &'a Rc<Core>) -> Lent<'a> {
        let party = Self::kept(kept, core, Role::Expedite).party;
        let state = &mut *core.state();
        let task = state.party_of(state.turn.key());
        state.lending.link(task, party);
        state.await_party(core, party);
        Lent { core, before: state.turn.set_lender(Some(party)) }
    }

    /// A link that only passes on what is lent to it.
    pub(crate) fn relay<'a>(kept: &'a mut Option<Self>, core: &Rc<Core>) -> &'a Self {
        Self::kept(kept, core, Role::Relay)
    }

    /// Notes that the running task waits for this, for as long as another link is `kept`.
    pub(crate) fn awaited_through(&self, kept: &mut Option<Self>) {
        let through = Self::relay(kept, &self.core).party;
        let state = &mut *self.core.state();
        state.lending.link(through, self.party);
        state.await_party(&self.core, through);
    }

    /// Passes what is lent to this on to the running task, for as long as the result is kept.
    pub(crate) fn to_running_task(&self) -> Self {
        let link = Self::new(&self.core, Role::Relay);
        let state = &mut *self.core.state();
        let task = state.party_of(state.turn.key());
        state.lending.link(link.party, task);
        state.lending.link(self.party, link.party);
        state.apply_loans(&self.core);
        link
    }
}

impl Drop for Link {
    fn drop(&mut self) {
        let state = &mut *self.core.state();
        state.lending.remove(self.party);
        state.apply_loans(&self.core);
    }
}

/// Also runs if the future panics.
impl Drop for Lent<'_> {
    fn drop(&mut self) {
        self.core.state().turn.set_lender(self.before);
    }
}

//! Who waits for whom, and which priority `expedite` lends along those lines.
//!
//! A task lends its priority to each `Expedite` that it polls. Every party passes on what is lent to
//! it, to all that it waits for. So plain awaits are recorded too, though alone they lend nothing.
//! Those edges are also how a job's reply, and a flush, find the tasks that wait for a result.

use std::mem;

use crate::base::Priority;
use crate::base::collections::{Arena, Key, Links, List, linked};
use crate::core::jobs::table::JobKey;
use crate::core::tasks::slot::TaskKey;

pub(crate) type PartyKey = Key<Party>;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Role {
    /// With its own priority.
    Task(TaskKey, Priority),
    Job(JobKey),
    Expedite,
    /// A semaphore, one of its permits, or a wait for one. It only passes loans on.
    Relay,
}

impl Role {
    fn task(self) -> Option<TaskKey> {
        let Self::Task(task, _) = self else { return None };
        Some(task)
    }
}

pub(crate) struct Party {
    role: Role,
    lent: Option<Priority>,
    awaits: List<Edge, Outgoing>,
    awaited_by: List<Edge, Incoming>,
    /// It is in `Lending::affected`.
    affected: bool,
}

struct Outgoing;
struct Incoming;

struct Edge {
    from: PartyKey,
    to: PartyKey,
    outgoing: Links<Edge>,
    incoming: Links<Edge>,
}

linked!(Edge, Outgoing, outgoing);
linked!(Edge, Incoming, incoming);

#[derive(Default)]
pub(crate) struct Lending {
    parties: Arena<Party>,
    edges: Arena<Edge>,
    /// The parties whose loans are being worked out again, with what was lent to each before.
    affected: Vec<(PartyKey, Option<Priority>)>,
    to_spread: Vec<PartyKey>,
    changed: Vec<Role>,
    spare: Vec<TaskKey>,
}

impl Lending {
    pub(crate) fn add(&mut self, role: Role) -> PartyKey {
        let (awaits, awaited_by) = Default::default();
        self.parties.insert(Party { role, lent: None, awaits, awaited_by, affected: false })
    }

    /// The higher of `own` and what is lent to `party`.
    pub(crate) fn priority_of(&self, party: Option<PartyKey>, own: Priority) -> Priority {
        party.and_then(|party| self.parties[party].lent).map_or(own, |lent| lent.or_higher(own))
    }

    /// A task or job whose loan has changed since the last call.
    pub(crate) fn pop_changed(&mut self) -> Option<Role> {
        self.changed.pop()
    }

    /// Notes that `from` waits for `to`, until either is removed or `to` is disowned.
    pub(crate) fn link(&mut self, from: PartyKey, to: PartyKey) {
        if self.is_linked(from, to) {
            return;
        }
        let (outgoing, incoming) = Default::default();
        let edge = self.edges.insert(Edge { from, to, outgoing, incoming });
        self.parties[from].awaits.push_back(&mut self.edges, edge);
        self.parties[to].awaited_by.push_back(&mut self.edges, edge);
        if self.offer(edge).is_some() {
            self.affect(to);
            self.settle();
        }
    }

    /// The edge would be in both lists, and either may be long, so this stops with the shorter.
    fn is_linked(&self, from: PartyKey, to: PartyKey) -> bool {
        let outgoing = self.parties[from].awaits.iter(&self.edges);
        let mut pairs = outgoing.zip(self.parties[to].awaited_by.iter(&self.edges));
        pairs.any(|(out, into)| self.edges[out].to == to || self.edges[into].from == from)
    }

    /// The tasks that wait for `party`, themselves or through an `Expedite`.
    pub(crate) fn awaiters(&mut self, party: PartyKey) -> Vec<TaskKey> {
        let mut tasks = mem::take(&mut self.spare);
        let sources = |party: PartyKey| {
            self.parties[party].awaited_by.iter(&self.edges).map(|edge| self.edges[edge].from)
        };
        for from in sources(party) {
            match self.parties[from].role {
                Role::Task(task, _) => tasks.push(task),
                _ => tasks.extend(sources(from).filter_map(|from| self.parties[from].role.task())),
            }
        }
        tasks
    }

    /// Takes back what `awaiters` gave, so that not every job has to allocate.
    pub(crate) fn reuse(&mut self, empty: Vec<TaskKey>) {
        self.spare = empty;
    }

    /// For a party whose handle has gone, so that nothing waits for it any more.
    pub(crate) fn disown(&mut self, party: PartyKey) {
        // Its permits are still waited for.
        self.unlink_awaiters(party, |role| role != Role::Relay);
        if self.parties[party].lent.is_some() {
            self.affect(party);
            self.settle();
        }
    }

    pub(crate) fn set_own_priority(&mut self, party: PartyKey, priority: Priority) {
        if let Role::Task(_, own) = &mut self.parties[party].role {
            *own = priority;
        }
        self.affect_awaited(party, |to| to.role == Role::Expedite);
        self.settle();
    }

    pub(crate) fn remove(&mut self, party: PartyKey) {
        self.unlink_awaiters(party, |_| true);
        self.affect_awaited(party, |to| to.lent.is_some());
        while let Some(edge) = self.parties[party].awaits.front() {
            self.unlink(edge);
        }
        self.parties.remove(party);
        self.settle();
    }

    fn unlink_awaiters(&mut self, party: PartyKey, chosen: impl Fn(Role) -> bool) {
        let mut next = self.parties[party].awaited_by.front();
        while let Some(edge) = next {
            next = List::<_, Incoming>::after(&self.edges, edge);
            if chosen(self.parties[self.edges[edge].from].role) {
                self.unlink(edge);
            }
        }
    }

    fn unlink(&mut self, edge: Key<Edge>) {
        let Edge { from, to, .. } = self.edges[edge];
        self.parties[from].awaits.remove(&mut self.edges, edge);
        self.parties[to].awaited_by.remove(&mut self.edges, edge);
        self.edges.remove(edge);
    }

    /// What is lent along `edge`.
    fn offer(&self, edge: Key<Edge>) -> Option<Priority> {
        let Edge { from, to, .. } = self.edges[edge];
        match (self.parties[from].role, self.parties[to].role) {
            (Role::Task(_, own), Role::Expedite) => {
                Some(self.priority_of(Some(from), own).at_most_high())
            }
            _ => self.parties[from].lent,
        }
    }

    fn affect(&mut self, key: PartyKey) {
        let party = &mut self.parties[key];
        if !mem::replace(&mut party.affected, true) {
            self.affected.push((key, party.lent.take()));
        }
    }

    fn affect_awaited(&mut self, party: PartyKey, chosen: impl Fn(&Party) -> bool) {
        let mut next = self.parties[party].awaits.front();
        while let Some(edge) = next {
            next = List::<_, Outgoing>::after(&self.edges, edge);
            if chosen(&self.parties[self.edges[edge].to]) {
                self.affect(self.edges[edge].to);
            }
        }
    }

    /// Takes back every loan downstream of the affected parties, and lends afresh. Starting from
    /// nothing is what keeps parties that wait for each other from holding each other up for ever.
    fn settle(&mut self) {
        let mut visited = 0;
        while let Some(&(party, _)) = self.affected.get(visited) {
            self.affect_awaited(party, |_| true);
            visited += 1;
        }
        self.to_spread.extend(self.affected.iter().rev().map(|&(party, _)| party));
        while let Some(party) = self.to_spread.pop() {
            let offers = self.parties[party].awaited_by.iter(&self.edges);
            let best = offers.filter_map(|edge| self.offer(edge)).reduce(Priority::or_higher);
            if mem::replace(&mut self.parties[party].lent, best) != best {
                let awaited = self.parties[party].awaits.iter(&self.edges);
                self.to_spread.extend(awaited.map(|edge| self.edges[edge].to));
            }
        }
        for (key, before) in self.affected.drain(..).rev() {
            let party = &mut self.parties[key];
            party.affected = false;
            if party.lent != before {
                self.changed.push(party.role);
            }
        }
    }
}

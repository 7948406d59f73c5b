//! The ready queues: who is next, who is held back, and who has waited too long.

use std::mem;

use super::{Lane, Nanos, Priority};
use crate::collections::{Key, LinkStore, Links, List, Table};

/// Where an item is.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Position {
    Out,
    Ready(Lane),
    /// Passed over for the rest of this tick. It is at the front again in the next.
    Held(Lane),
    /// Joins the lane when the next frame begins.
    NextFrame(Lane),
}

struct Entry<K> {
    links: Links<K>,
    /// Whole lists move at once, without a visit to their items. So `Held` and `NextFrame` are true
    /// only while `stamp` is the current tick or frame, and afterwards mean `Ready`.
    position: Position,
    stamp: u32,
}

impl<K> Default for Entry<K> {
    fn default() -> Self {
        Self { links: Links::default(), position: Position::Out, stamp: 0 }
    }
}

impl<K> LinkStore<K> for Table<K, Entry<K>> {
    #[inline]
    fn links(&mut self, key: Key<K>) -> &mut Links<K> {
        &mut self[key].links
    }
}

struct Queue<K> {
    ready: List<K>,
    held: List<K>,
    next_frame: List<K>,
    /// The item that was at the head when this frame began, for as long as it stays in this queue.
    waiting: Option<Key<K>>,
    /// The whole frames for which it has been there.
    waited: u32,
    /// Whether any item made progress in this frame.
    served: bool,
    /// For a round lane: the time for which it goes ahead of its woken lane.
    head_start: Nanos,
}

impl<K> Default for Queue<K> {
    fn default() -> Self {
        Self {
            ready: List::default(),
            held: List::default(),
            next_frame: List::default(),
            waiting: None,
            waited: 0,
            served: false,
            head_start: 0,
        }
    }
}

pub(crate) struct Queues<K> {
    entries: Table<K, Entry<K>>,
    queues: [Queue<K>; Lane::ALL.len()],
    /// One bit for each lane whose `ready` list is not empty.
    occupied: u8,
    tick: u32,
    frame: u32,
    /// The lane at which the search for overdue work starts.
    rotation: usize,
}

impl<K> Default for Queues<K> {
    fn default() -> Self {
        Self {
            entries: Table::default(),
            queues: Default::default(),
            occupied: 0,
            tick: 0,
            frame: 0,
            rotation: 0,
        }
    }
}

impl<K> Queues<K> {
    /// Must be called before any other use of `key`.
    #[inline]
    pub(crate) fn register(&mut self, key: Key<K>) {
        self.entries.cover(key);
    }

    #[inline]
    pub(crate) fn position(&self, key: Key<K>) -> Position {
        let entry = &self.entries[key];
        match entry.position {
            Position::Held(lane) if entry.stamp != self.tick => Position::Ready(lane),
            Position::NextFrame(lane) if entry.stamp != self.frame => Position::Ready(lane),
            position => position,
        }
    }

    /// Puts an item that is `Out` at the back of `position`.
    #[inline(always)]
    pub(crate) fn push(&mut self, key: Key<K>, position: Position) {
        debug_assert_eq!(self.position(key), Position::Out);
        let (list, stamp) = match position {
            Position::Out => return,
            Position::Ready(lane) => {
                self.occupied |= bit(lane);
                (&mut self.queues[lane as usize].ready, 0)
            }
            Position::Held(lane) => (&mut self.queues[lane as usize].held, self.tick),
            Position::NextFrame(lane) => (&mut self.queues[lane as usize].next_frame, self.frame),
        };
        let entry = &mut self.entries[key];
        (entry.position, entry.stamp) = (position, stamp);
        list.push_back(&mut self.entries, key);
    }

    pub(crate) fn push_front(&mut self, key: Key<K>, lane: Lane) {
        self.entries[key].position = Position::Ready(lane);
        self.queues[lane as usize].ready.push_front(&mut self.entries, key);
        self.occupied |= bit(lane);
    }

    /// Takes an item out, wherever it is, and says where it was.
    pub(crate) fn remove(&mut self, key: Key<K>) -> Position {
        let position = self.position(key);
        match position {
            Position::Out => {}
            Position::Ready(lane) => drop(self.take(key, lane)),
            Position::Held(lane) => {
                let queue = &mut self.queues[lane as usize];
                queue.held.remove(&mut self.entries, key);
                queue.waiting.take_if(|waiting| *waiting == key);
            }
            Position::NextFrame(lane) => {
                self.queues[lane as usize].next_frame.remove(&mut self.entries, key)
            }
        }
        self.entries[key].position = Position::Out;
        position
    }

    /// Takes out an item that is known to be ready in `lane`. Says whether its wait at the head was
    /// being counted.
    #[inline(always)]
    pub(crate) fn take(&mut self, key: Key<K>, lane: Lane) -> bool {
        let queue = &mut self.queues[lane as usize];
        self.entries[key].position = Position::Out;
        queue.ready.remove(&mut self.entries, key);
        if queue.ready.is_empty() {
            self.occupied &= !bit(lane);
        }
        queue.waiting.take_if(|waiting| *waiting == key).is_some()
    }

    /// Goes on counting the wait of an item that was taken, and is back without any progress.
    pub(crate) fn keep_waiting(&mut self, key: Key<K>, lane: Lane) {
        self.queues[lane as usize].waiting = Some(key);
    }

    /// Passes a ready item over for the rest of the tick. It keeps its place.
    pub(crate) fn hold(&mut self, key: Key<K>, lane: Lane) {
        if self.take(key, lane) {
            self.keep_waiting(key, lane);
        }
        self.push(key, Position::Held(lane));
    }

    #[inline]
    pub(crate) fn front(&self, lane: Lane) -> Option<Key<K>> {
        self.queues[lane as usize].ready.front()
    }

    /// The lane to serve next, clean-up aside.
    #[inline]
    pub(crate) fn best_lane(&self) -> Option<Lane> {
        let first = (self.occupied & !bit(Lane::Cleanup)).trailing_zeros() as usize;
        let lane = *Lane::ALL.get(first)?;
        let round = &self.queues[lane.as_round() as usize];
        Some(if round.head_start > 0 && !round.ready.is_empty() { lane.as_round() } else { lane })
    }

    /// Notes that an item from `lane` has made progress.
    #[inline]
    pub(crate) fn served(&mut self, lane: Lane, cost: Nanos) {
        let queue = &mut self.queues[lane as usize];
        queue.served = true;
        queue.head_start = queue.head_start.saturating_sub(cost);
    }

    /// Puts what was held back at the front again.
    pub(crate) fn begin_tick(&mut self) {
        self.tick = self.tick.wrapping_add(1);
        for (lane, queue) in Lane::ALL.into_iter().zip(&mut self.queues) {
            if !queue.held.is_empty() {
                queue.held.append(&mut self.entries, &mut queue.ready);
                mem::swap(&mut queue.held, &mut queue.ready);
                self.occupied |= bit(lane);
            }
        }
    }

    /// Call after `begin_tick`, for a tick that is `budget` long and begins a frame.
    pub(crate) fn begin_frame(&mut self, budget: Nanos) {
        self.frame = self.frame.wrapping_add(1);
        for priority in [Priority::High, Priority::Normal, Priority::Low] {
            // Woken tasks that need more than a whole frame would shut the round lane out for good.
            let woken = &self.queues[Lane::woken(priority) as usize];
            let flooded = woken.served && !woken.ready.is_empty();
            let round = &mut self.queues[Lane::round(priority) as usize];
            round.head_start = if flooded && !round.served { budget / 2 } else { 0 };
        }
        for (lane, queue) in Lane::ALL.into_iter().zip(&mut self.queues) {
            queue.ready.append(&mut self.entries, &mut queue.next_frame);
            let head = queue.ready.front();
            if head.is_some() {
                self.occupied |= bit(lane);
            }
            queue.waited = if head == queue.waiting { queue.waited.saturating_add(1) } else { 0 };
            queue.waiting = head;
            queue.served = false;
        }
    }

    /// The next lane, in rotation, whose head has waited for `frames` frames.
    pub(crate) fn overdue(&mut self, frames: u32) -> Option<Lane> {
        let count = Lane::ALL.len();
        let index = (0..count).map(|step| (self.rotation + step) % count).find(|&index| {
            let queue = &self.queues[index];
            queue.waited >= frames
                && queue.waiting.is_some()
                && queue.waiting == queue.ready.front()
        })?;
        self.rotation = index + 1;
        Some(Lane::ALL[index])
    }

    /// The items that are ready or held.
    pub(crate) fn len(&self) -> usize {
        self.queues.iter().map(|queue| queue.ready.len() + queue.held.len()).sum()
    }

    pub(crate) fn awaits_frame(&self) -> bool {
        self.queues.iter().any(|queue| !queue.next_frame.is_empty())
    }
}

#[inline]
fn bit(lane: Lane) -> u8 {
    1 << lane as u8
}

#[cfg(test)]
mod tests;

//! Which lane has gone without progress for so long that it is owed a step.
//!
//! The wait belongs to the lane, not to a task, so it goes on however tasks come and go. While a
//! task is being passed over, the lane *watches* it, and only that task's step ends the wait. So
//! small steps that fill the gaps do not hide a large one that never fits.

use super::lane::PerLane;
use super::{Lane, LaneSet};
use crate::base::Nanos;
use crate::base::collections::Key;

struct Watch<T> {
    task: Key<T>,
    /// The frame of that task's last step.
    since: u32,
    /// The most time that was left when it was passed over.
    room: Nanos,
}

struct Wait<T> {
    frames: u32,
    /// How long another of the lane's queues had waited when one had the overdue step of this frame.
    carried: u32,
    watch: Option<Watch<T>>,
    /// Its place in the line for the overdue step.
    ticket: Option<u64>,
}

impl<T> Default for Wait<T> {
    fn default() -> Self {
        Self { frames: 0, carried: 0, watch: None, ticket: None }
    }
}

pub(super) struct Starvation<T> {
    waits: PerLane<Wait<T>>,
    /// The lanes whose wait may be other than a new one.
    in_use: LaneSet,
    /// Those in which a step would change nothing, as the last one has ended the wait.
    settled: LaneSet,
    tickets: u64,
}

impl<T> Default for Starvation<T> {
    fn default() -> Self {
        Self {
            waits: PerLane::default(),
            in_use: LaneSet::default(),
            settled: LaneSet::default(),
            tickets: 0,
        }
    }
}

impl<T> Starvation<T> {
    #[inline]
    fn wait(&mut self, lane: Lane) -> &mut Wait<T> {
        self.in_use.insert(lane.waits_as());
        self.settled = LaneSet::default();
        &mut self.waits[lane.waits_as()]
    }

    /// Whether a step in `lane` would change nothing.
    #[inline(always)]
    pub(super) fn is_settled(&self, lane: Lane) -> bool {
        self.settled.contains(lane)
    }

    /// Notes that `task` has made a step.
    #[inline]
    pub(super) fn served(&mut self, lane: Lane, task: Key<T>) {
        let wait = &mut self.waits[lane.waits_as()];
        if wait.watch.as_ref().is_none_or(|watch| watch.task == task) {
            (wait.frames, wait.watch) = (0, None);
            self.settled.insert(lane);
        }
    }

    /// Notes that `task`, whose last step was in frame `since`, has not had its step, with `room`
    /// left in the tick. The lane watches the one that has gone without for longest.
    pub(super) fn passed_over(&mut self, lane: Lane, task: Key<T>, since: u32, room: Nanos) {
        match &mut self.wait(lane).watch {
            Some(watch) if watch.task == task => watch.room = watch.room.max(room),
            Some(watch) if since.wrapping_sub(watch.since).cast_signed() >= 0 => {}
            watch => *watch = Some(Watch { task, since, room }),
        }
    }

    /// The watched task, and the frame of its last step.
    pub(super) fn watched(&self, lane: Lane) -> Option<(Key<T>, u32)> {
        self.waits[lane.waits_as()].watch.as_ref().map(|watch| (watch.task, watch.since))
    }

    /// The most room in which `task` has not fitted, if it is the watched one.
    pub(super) fn room_of(&self, lane: Lane, task: Key<T>) -> Option<Nanos> {
        self.waits[lane.waits_as()].watch.as_ref().filter(|it| it.task == task).map(|it| it.room)
    }

    /// Ends any watch on `task`. The wait goes on.
    pub(super) fn unwatch(&mut self, lane: Lane, task: Key<T>) {
        self.waits[lane.waits_as()].watch.take_if(|watch| watch.task == task);
    }

    /// For a lane that has nothing that could take a step.
    pub(super) fn reset(&mut self, lane: Lane) {
        self.waits[lane.waits_as()] = Wait::default();
    }

    /// Ends the wait of each lane that is not `occupied`. Its priority's wait goes on in another lane,
    /// if one has work.
    #[inline]
    pub(super) fn end_idle(&mut self, occupied: LaneSet) {
        let occupied = occupied.waits_as();
        for lane in self.in_use.without(occupied).iter() {
            let frames = std::mem::take(&mut self.waits[lane.waits_as()]).frames;
            self.in_use.remove(lane);
            if let Some(heir) = occupied.iter().find(|heir| heir.priority() == lane.priority()) {
                let wait = self.wait(heir);
                wait.frames = wait.frames.max(frames);
            }
        }
    }

    /// Counts a frame that begins with work in the `occupied` lanes. Returns those that are waiting.
    pub(super) fn count_frame(&mut self, occupied: LaneSet) -> LaneSet {
        self.end_idle(occupied);
        for lane in occupied.waits_as().iter() {
            let wait = self.wait(lane);
            wait.frames = wait.frames.max(std::mem::take(&mut wait.carried)).saturating_add(1);
        }
        self.in_use
    }

    /// Keeps up to `frames` of the wait for a queue that this frame's overdue step leaves waiting.
    pub(super) fn carry(&mut self, lane: Lane, frames: u32) {
        self.wait(lane).carried = self.waits[lane.waits_as()].frames.min(frames);
    }

    /// Makes `lane` overdue again in the next frame.
    pub(super) fn renew(&mut self, lane: Lane) {
        self.wait(lane).frames = u32::MAX;
    }

    /// The next lane in line, of those that had waited for `frames` frames when this one began. A lane
    /// joins at the back, so a task that moves from lane to lane cannot keep getting ahead.
    pub(super) fn next(&mut self, frames: u32) -> Option<Lane> {
        for lane in self.in_use.iter() {
            let wait = &mut self.waits[lane.waits_as()];
            self.tickets += 1;
            wait.ticket = (wait.frames > frames).then(|| wait.ticket.unwrap_or(self.tickets));
        }
        let in_line =
            self.in_use.iter().filter(|&lane| self.waits[lane.waits_as()].ticket.is_some());
        let lane = in_line.min_by_key(|&lane| self.waits[lane.waits_as()].ticket)?;
        self.tickets += 1;
        self.waits[lane.waits_as()].ticket = Some(self.tickets);
        Some(lane)
    }
}

#[cfg(test)]
mod tests {
    use super::Lane::*;
    use super::*;

    const A: Key<()> = Key::FIRST;

    #[test]
    fn overdue_lanes_take_the_step_in_rotation() {
        let (mut waits, lanes) = (Starvation::<()>::default(), [HighRound, NormalFrame, LowRound]);
        let mut frame = || {
            waits.count_frame(lanes.into_iter().collect());
            waits.next(1)
        };
        assert_eq!(frame(), None);
        assert_eq!([(); 6].map(|()| frame().unwrap()), *lanes.repeat(2));
    }

    #[test]
    fn only_the_task_that_has_gone_without_for_longest_ends_the_wait() {
        let (mut waits, b, c) = (Starvation::default(), A.next(), A.next().next());
        waits.count_frame([LowRound].into_iter().collect());
        for (task, since, room) in [(A, 1, 90), (b, u32::MAX, 10), (c, u32::MAX, 80), (b, 0, 30)] {
            waits.passed_over(LowRound, task, since, room);
        }
        waits.passed_over(LowRound, b, 0, 20);
        assert_eq!(waits.room_of(LowRound, b), Some(30));
        waits.served(LowRound, A);
        assert_eq!(waits.next(0), Some(LowRound));
        waits.served(LowRound, b);
        assert_eq!((waits.next(0), waits.watched(LowRound)), (None, None));
    }

    #[test]
    fn a_lane_that_has_emptied_leaves_its_wait_to_its_own_priority_only() {
        let mut waits = Starvation::<()>::default();
        [HighWoken, NormalFrame].into_iter().for_each(|lane| waits.renew(lane));
        waits.end_idle([NormalRound, LowRound].into_iter().collect());
        assert_eq!([waits.next(8), waits.next(8)], [Some(NormalRound); 2]);
        waits.end_idle(LaneSet::default());
        assert_eq!(waits.next(0), None);
    }

    #[test]
    fn the_wait_outlives_a_task_that_leaves() {
        let mut waits = Starvation::default();
        waits.passed_over(LowRound, A, 0, 0);
        waits.renew(LowRound);
        waits.unwatch(LowRound, A);
        assert_eq!((waits.next(8), waits.watched(LowRound)), (Some(LowRound), None));
        waits.reset(LowRound);
        assert_eq!(waits.next(0), None);
    }
}
